package kindling.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import kindling.DType;
import kindling.Device;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Sizes at which the recursive algorithms go several levels deep. */
class LinearAlgebraTest {
  private static final TensorFactory DOUBLES = Tensor.on(Device.CPU, DType.F64);

  @ParameterizedTest
  @ValueSource(ints = {1009, 2048, 2 * 37 * 41})
  void aLongTransformMatchesItsDefinitionAndInverts(int n) {
    Tensor signal = DOUBLES.randn(Rng.of(n), n, 2);
    double[] x = signal.toDoubleArray();
    double[] spectrum = signal.fft().toDoubleArray();
    for (int k = 0; k < n; k += 97) {
      double real = 0;
      for (int j = 0; j < n; j++) {
        double angle = 2 * Math.PI * j * k / n;
        real += x[2 * j] * Math.cos(angle) + x[2 * j + 1] * Math.sin(angle);
      }
      assertEquals(real, spectrum[2 * k], 1e-8);
    }
    assertArrayEquals(x, signal.fft().ifft().toDoubleArray(), 1e-12);
  }

  @Test
  void aCholeskyFactorSolvesItsSystem() {
    Tensor root = DOUBLES.randn(Rng.of(1), 2, 150, 150);
    Tensor a = root.matmul(root.transpose(1, 2)).add(DOUBLES.eye(150));
    Tensor b = DOUBLES.randn(Rng.of(2), 2, 150, 3);
    Tensor lower = a.cholesky();
    Tensor x = lower.transpose(1, 2).solveTriangular(lower.solveTriangular(b, false), true);
    assertArrayEquals(b.toDoubleArray(), a.matmul(x).toDoubleArray(), 1e-10);
  }

  @Test
  void einsumAvoidsAnOuterProductThatWouldNotFit() {
    Tensor ones = DOUBLES.ones(100_000);
    assertEquals(1e10, Tensor.einsum("i,j,i,j", ones, ones, ones, ones).item());
  }
}
