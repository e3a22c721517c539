package kindling.tensor;

import static kindling.tensor.internal.TensorAccess.TENSORS;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.tensor.internal.DropoutMask;
import org.junit.jupiter.api.Test;

/** What the table cannot ask PyTorch: dropout, layouts, and second derivatives in f32. */
class AttentionTest {
  private final Rng rng = Rng.of(5);

  @Test
  void dropoutZeroesSomeWeightsAndScalesUpTheOthers() {
    Tensor zeros = Tensor.zeros(40, 2);
    AttentionOptions options = AttentionOptions.defaults().dropout(0.75, rng);
    // Equal scores, and values that give the weights back.
    Tensor weights = zeros.scaledDotProductAttention(zeros, Tensor.eye(40), options);
    assertEquals(0.75, weights.eq(0).to(DType.F32).mean().item(), 0.05);
    assertEquals(0, weights.maskedSelect(weights.ne(0)).sub(4.0 / 40).abs().amax().item(), 1e-6);
    assertThrows(KindlingException.class, () -> options.dropout(1.5, rng));
  }

  @Test
  void dropoutFactorsReachEveryGradient() {
    TensorFactory doubles = Tensor.on(Device.CPU, DType.F64);
    Tensor factors = doubles.rand(rng, 2, 3, 3);
    Autograd.gradcheck(
        x ->
            TENSORS.attention(
                x.get(0), x.get(1), x.get(2), x.get(3), true, 0.7, DropoutMask.given(factors)),
        List.of(
            doubles.randn(rng, 2, 3, 2),
            doubles.randn(rng, 1, 3, 2),
            doubles.randn(rng, 1, 3, 2),
            doubles.randn(rng, 3, 3)));
  }

  @Test
  void theHeadsOfTheResultAndOfTheGradientsLieSideBySide() {
    Tensor x = Tensor.randn(rng, 2, 5, 3, 4).requireGrad().transpose(1, 2);
    List<Boolean> dense = new ArrayList<>();
    Tensor query = x.narrow(0, 0, 2);
    query.registerHook(
        grad -> {
          dense.add(grad.transpose(1, 2).isContiguous());
          return grad;
        });
    Tensor out = query.scaledDotProductAttention(x, x);
    dense.add(out.transpose(1, 2).isContiguous());
    out.sum().backward();
    assertEquals(List.of(true, true), dense);
  }

  @Test
  void secondDerivativesInF32AreThoseOfTheComposition() {
    Tensor x = Tensor.randn(rng, 2, 4, 4).requireGrad();
    Function<Tensor, float[]> curvature =
        out -> {
          GradOptions recorded = GradOptions.defaults().createGraph(true);
          Tensor slope = Autograd.grad(out.sum(), List.of(x), recorded).get(0);
          return Autograd.grad(slope.square().sum(), x).toFloatArray();
        };
    assertArrayEquals(
        curvature.apply(x.matmul(x.transpose(1, 2)).mul(0.5).softmax(2).matmul(x)),
        curvature.apply(x.scaledDotProductAttention(x, x)),
        1e-4f);
  }
}
