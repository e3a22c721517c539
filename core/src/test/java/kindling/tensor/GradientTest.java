package kindling.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.nn.Loss;
import org.junit.jupiter.api.DynamicTest;
import org.junit.jupiter.api.TestFactory;

/** Gradients against central differences in f64, with a random upstream gradient. */
class GradientTest {
  private static final TensorFactory DOUBLES = Tensor.on(Device.CPU, DType.F64);

  private interface Operation {
    Tensor apply(List<Tensor> x);
  }

  private static DynamicTest check(String name, Operation operation, long[]... shapes) {
    return DynamicTest.dynamicTest(
        name,
        () -> {
          Rng rng = Rng.of(name.hashCode());
          List<Tensor> inputs =
              Arrays.stream(shapes).map(shape -> DOUBLES.randn(rng, shape).requireGrad()).toList();
          Tensor upstream = DOUBLES.randn(rng, operation.apply(inputs).shape());
          List<Tensor> gradients =
              Autograd.grad(operation.apply(inputs), inputs, upstream, GradOptions.defaults());
          for (int i = 0; i < inputs.size(); i++) {
            double[] expected = new double[(int) inputs.get(i).numel()];
            for (int j = 0; j < expected.length; j++) {
              Tensor element = inputs.get(i).detach().flatten().select(0, j);
              element.addInPlace(1e-6);
              double above = operation.apply(inputs).mul(upstream).sum().item();
              element.addInPlace(-2e-6);
              expected[j] = (above - operation.apply(inputs).mul(upstream).sum().item()) / 2e-6;
              element.addInPlace(1e-6);
            }
            assertArrayEquals(shapes[i], gradients.get(i).shape());
            assertArrayEquals(expected, gradients.get(i).toDoubleArray(), 1e-6);
          }
        });
  }

  private static long[] of(long... shape) {
    return shape;
  }

  @TestFactory
  Stream<DynamicTest> gradientsMatchFiniteDifferences() {
    Tensor labels = Tensor.of(new long[] {2, 0, 2, 1});
    return Stream.of(
        check("add", x -> x.get(0).add(x.get(1)), of(2, 1, 3), of(4, 1)),
        check("sub", x -> x.get(0).sub(x.get(1)).neg(), of(2, 3), of()),
        check("mul", x -> x.get(0).mul(x.get(1)).mul(x.get(0)).mul(3), of(2, 3), of(3)),
        check("div", x -> x.get(0).div(x.get(1).square().add(1)).div(2.5), of(2, 3), of(2, 1)),
        check("exp and log", x -> x.get(0).exp().add(1).log().sqrt(), of(7)),
        check("relu and tanh", x -> x.get(0).relu().tanh(), of(3, 5)),
        check(
            "views",
            x ->
                x.get(0)
                    .permute(2, 0, 1)
                    .narrow(0, 1, 2)
                    .reshape(-1, 2)
                    .t()
                    .select(0, 1)
                    .expand(2, -1),
            of(2, 3, 4)),
        check("cat", x -> Tensor.cat(x, -1), of(2, 3), of(2, 1)),
        check("where", x -> Tensor.where(x.get(0).gt(0), x.get(0), x.get(1)), of(2, 3), of(3)),
        check("indexSelect", x -> x.get(0).indexSelect(0, labels), of(3, 2)),
        check("sum", x -> x.get(0).sum(new int[] {0, 2}, false), of(2, 3, 4)),
        check("mean", x -> x.get(0).mean(1, true), of(2, 3, 4)),
        check("amax", x -> x.get(0).amax(0), of(3, 4)),
        check("softmax", x -> x.get(0).softmax(0), of(3, 4)),
        check("matmul", x -> x.get(0).matmul(x.get(1).t()), of(3, 4), of(5, 4)),
        check("batched matmul", x -> x.get(0).matmul(x.get(1)), of(2, 1, 3, 4), of(3, 4, 2)),
        check(
            "vector matmul",
            x -> x.get(1).matmul(x.get(0)).matmul(x.get(1).narrow(0, 0, 2)),
            of(3, 2),
            of(3)),
        check("linear", x -> x.get(0).linear(x.get(1), x.get(2)), of(2, 3, 4), of(5, 4), of(5)),
        check("crossEntropy", x -> Loss.crossEntropy().perExample(x.get(0), labels), of(4, 3)),
        check("mse", x -> Loss.mse().mean(x.get(0), x.get(1)), of(4, 3), of(4, 3)),
        check(
            "second derivative",
            x ->
                Autograd.grad(
                        x.get(0).matmul(x.get(1)).tanh().square().sum(),
                        x,
                        GradOptions.defaults().createGraph(true))
                    .get(0),
            of(2, 3),
            of(3, 2)));
  }
}
