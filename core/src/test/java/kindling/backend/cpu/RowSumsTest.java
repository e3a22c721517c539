package kindling.backend.cpu;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;

import kindling.backend.cpu.threads.Threads;
import kindling.tensor.Tensor;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class RowSumsTest {
  /** Small integers add exactly, in any order. */
  @ParameterizedTest
  @CsvSource({"5000, 3", "2100, 33", "70, 2048", "70, 2049", "23, 6144", "23, 7001", "1, 300007"})
  void eachRowIsSummedWholeHoweverItsBlocksAreSharedOut(int rows, int length) {
    float[] values = new float[(rows + 1) * length];
    float[] expected = new float[rows];
    for (int i = length; i < values.length; i++) {
      values[i] = i % 13 + i / length % 5;
      expected[i / length - 1] += values[i];
    }
    Tensor dense = Tensor.of(values, rows + 1, length).narrow(0, 1, rows);
    Tensor strided = dense.t().contiguous().t();
    for (int threads : new int[] {1, 3}) {
      assertArrayEquals(expected, Threads.limitedTo(threads, () -> dense.sum(1)).toFloatArray());
      assertArrayEquals(expected, Threads.limitedTo(threads, () -> strided.sum(1)).toFloatArray());
    }
  }
}
