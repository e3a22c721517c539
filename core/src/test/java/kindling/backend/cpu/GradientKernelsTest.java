package kindling.backend.cpu;

import static kindling.tensor.internal.TensorAccess.TENSORS;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import kindling.backend.cpu.threads.Threads;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class GradientKernelsTest {
  @ParameterizedTest
  @ValueSource(ints = {1, 33, 2049, 200_001})
  void theSumIsCheckedUpToItsLastElement(int count) {
    Tensor a = Tensor.randn(Rng.of(1), count + 3).narrow(0, 3, count);
    Tensor b = Tensor.randn(Rng.of(2), count);
    Tensor sum = Tensor.zeros(count);
    assertTrue(TensorMemory.addAndCheck(sum, a, b));
    assertArrayEquals(a.add(b).toFloatArray(), sum.toFloatArray());
    a.narrow(0, count - 1, 1).fillInPlace(3e38);
    b.narrow(0, count - 1, 1).fillInPlace(3e38);
    assertFalse(TensorMemory.addAndCheck(sum, a, b));
  }

  @ParameterizedTest
  @ValueSource(ints = {0, 33, 2049, 200_001})
  void theSquaresAreThoseOfDoublesOnAnyNumberOfThreads(int count) {
    Tensor x = Tensor.randn(Rng.of(1), count);
    double wanted = Arrays.stream(x.toDoubleArray()).map(value -> value * value).sum();
    double alone = Threads.limitedTo(1, () -> GradientKernels.sumOfSquares(TENSORS.data(x)));
    assertEquals(wanted, alone, 1e-6 * wanted);
    assertEquals(alone, Threads.limitedTo(3, () -> GradientKernels.sumOfSquares(TENSORS.data(x))));
  }
}
