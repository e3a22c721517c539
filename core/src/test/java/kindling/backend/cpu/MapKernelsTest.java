package kindling.backend.cpu;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import kindling.backend.cpu.threads.Threads;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class MapKernelsTest {
  /** There are enough rows for several threads, whose shares start inside a row. */
  @ParameterizedTest
  @ValueSource(ints = {63, 64, 67, 2048, 5001})
  void aRowIsRepeatedOverEveryRowOfAMatrix(int width) {
    Rng rng = Rng.of(width);
    Tensor x = Tensor.randn(rng, 3 * MapKernels.GRAIN / width, width);
    Tensor row = Tensor.randn(rng, 2, width).select(0, 1);
    float[] expected = x.toFloatArray();
    float[] terms = row.toFloatArray();
    for (int i = 0; i < expected.length; i++) {
      expected[i] -= terms[i % width];
    }

    assertArrayEquals(expected, Threads.limitedTo(2, () -> x.sub(row)).toFloatArray());
  }
}
