package kindling.optim;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import kindling.DataException;
import kindling.KindlingException;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;

class LbfgsTest {
  private static Tensor rosenbrock(Tensor x) {
    Tensor head = x.slice(0, 0, -1);
    return x.slice(0, 1, x.size(0))
        .sub(head.square())
        .square()
        .mul(100)
        .add(head.sub(1).square())
        .sum();
  }

  @Test
  void itFollowsRosenbrocksValleyInFewEvaluations() {
    Tensor x = Tensor.of(new double[] {-1.2, 1});
    Lbfgs.Result result = Lbfgs.defaults().minimize(List.of(x), () -> rosenbrock(x));
    assertArrayEquals(new double[] {1, 1}, x.toDoubleArray(), 1e-6);
    assertEquals(Lbfgs.Stop.CONVERGED, result.stop());
    // Steepest descent needs thousands.
    assertTrue(result.evaluations() < 70, result.toString());
  }

  @Test
  void itStopsAtItsLimitWithTheParametersAtTheLossThatItReports() {
    Tensor x = Tensor.of(new double[] {-1.2, 1, -1.2, 1});
    Lbfgs.Result result =
        Lbfgs.defaults().history(2).maxIterations(7).minimize(List.of(x), () -> rosenbrock(x));
    assertEquals(
        new Lbfgs.Result(rosenbrock(x).item(), 7, result.evaluations(), Lbfgs.Stop.MAX_ITERATIONS),
        result);
  }

  @Test
  void itGoesOnWhereAFirstStepIsTooShortToChangeAFloatLoss() {
    Tensor x = Tensor.zeros(2);
    Lbfgs.defaults().minimize(List.of(x), () -> x.sub(1e9).square().sum());
    assertArrayEquals(new float[] {1e9f, 1e9f}, x.toFloatArray(), 1e3f);
  }

  @Test
  void itBacksAwayFromWhereTheLossIsUndefined() {
    Tensor x = Tensor.of(new float[] {0.5f});
    Tensor unused = Tensor.ones(2);
    Lbfgs.defaults().minimize(List.of(x, unused), () -> x.mul(10).sub(x.log()).sum());
    assertEquals(0.1, x.item(), 1e-3);
    assertArrayEquals(new float[] {1, 1}, unused.toFloatArray());
  }

  @Test
  void aStartThatIsNotFiniteOrAComputedParameterIsRefused() {
    Tensor x = Tensor.of(new double[] {-1});
    String message =
        assertThrows(
                DataException.class,
                () -> Lbfgs.defaults().minimize(List.of(x), () -> x.log().sum()))
            .getMessage();
    assertTrue(message.contains("the loss is NaN"), message);
    Tensor computed = x.exp();
    assertThrows(
        KindlingException.class, () -> Lbfgs.defaults().minimize(List.of(computed), computed::sum));
  }
}
