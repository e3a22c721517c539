package kindling.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import kindling.KindlingException;
import org.junit.jupiter.api.Test;

class AutogradTest {
  private final Tensor w = Tensor.of(new float[] {1, 2, 3}).requireGrad();

  @Test
  void backwardAddsToTheStoredGradientAndGradStoresNothing() {
    assertArrayEquals(new float[] {2, 4, 6}, Autograd.grad(w.square().sum(), w).toFloatArray());
    assertFalse(w.hasGrad());
    w.square().sum().backward();
    w.mul(2).backward(Tensor.of(new float[] {1, 0, -1}));
    assertArrayEquals(new float[] {4, 4, 4}, w.grad().toFloatArray());
    w.zeroGrad();
    assertArrayEquals(new float[3], w.grad().toFloatArray());
  }

  @Test
  void returnedGradientsShareNoMemory() {
    Tensor other = Tensor.ones(3).requireGrad();
    Tensor unused = Tensor.ones(2).requireGrad();
    List<Tensor> gradients = Autograd.grad(w.add(other).exp().sum(), List.of(w, other, unused));
    assertFalse(gradients.get(0).sharesMemory(gradients.get(1)));
    assertArrayEquals(new float[2], gradients.get(2).toFloatArray());
  }

  @Test
  void noGradRecordsNothingAndEnds() {
    assertFalse(Autograd.noGrad(() -> w.mul(2)).requiresGrad());
    try (Autograd.NoGrad ignored = Autograd.noGrad()) {
      w.addInPlace(1);
    }
    assertTrue(w.mul(2).requiresGrad());
    assertArrayEquals(new float[] {2, 3, 4}, w.toFloatArray());
    assertThrows(KindlingException.class, () -> w.addInPlace(1));
  }

  @Test
  void changingASavedValueIsCaught() {
    Tensor factor = Tensor.ones(3);
    Tensor loss = w.mul(factor).sum();
    factor.narrow(0, 0, 1).fillInPlace(5);
    assertTrue(
        assertThrows(KindlingException.class, loss::backward)
            .getMessage()
            .contains("changed in place"));
    assertFalse(w.hasGrad());
  }

  @Test
  void aGraphIsFreedUnlessRetained() {
    Tensor loss = w.square().sum();
    loss.backward(GradOptions.defaults().retainGraph(true));
    loss.backward();
    assertArrayEquals(new float[] {4, 8, 12}, w.grad().toFloatArray());
    assertTrue(
        assertThrows(KindlingException.class, loss::backward).getMessage().contains("retainGraph"));
  }

  @Test
  void aChainOfAMillionOperationsDifferentiates() {
    Tensor y = w;
    for (int i = 0; i < 1_000_000; i++) {
      y = y.neg();
    }
    assertArrayEquals(new float[] {1, 1, 1}, Autograd.grad(y.sum(), w).toFloatArray());
  }
}
