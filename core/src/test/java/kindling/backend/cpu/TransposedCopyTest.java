package kindling.backend.cpu;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.backend.Strided;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TransposedCopyTest {
  private static final int BATCH = 9;
  private static final int ROWS = 131;
  private static final int COLUMNS = 70;

  @ParameterizedTest
  @CsvSource({
    "F32, F32",
    "F64, F64",
    "I64, I64",
    "I32, I32",
    "U8, U8",
    "BF16, BF16",
    "F16, F64",
    "U8, F32",
    "F32, I32"
  })
  void everyElementOfAPermutedViewReachesItsPlace(DType from, DType to) {
    long[] stored = LongStream.range(0, 2 * BATCH * ROWS * COLUMNS).map(i -> i % 251).toArray();
    Strided whole = TensorAccess.TENSORS.data(Tensor.of(stored, COLUMNS, BATCH, 2 * ROWS).to(from));
    for (int step : List.of(1, -2)) {
      int first = step > 0 ? 5 : 2 * ROWS - 1;
      Strided view = whole.slice(2, first, ROWS, step).permute(1, 2, 0);
      long[] expected = new long[BATCH * ROWS * COLUMNS];
      for (int i = 0; i < expected.length; i++) {
        int batch = i / (ROWS * COLUMNS);
        int row = i / COLUMNS % ROWS;
        expected[i] = stored[(i % COLUMNS * BATCH + batch) * 2 * ROWS + first + row * step];
      }
      Strided dense = CpuBackend.INSTANCE.allocate(to, view.layout().shape());
      Strided spaced =
          CpuBackend.INSTANCE
              .allocate(to, new long[] {BATCH, ROWS, 2 * COLUMNS})
              .slice(2, 1, COLUMNS, 2);
      for (Strided out : List.of(dense, spaced)) {
        assertTrue(TransposedCopy.copy(Domains.of(from), view, out));
        assertArrayEquals(expected, TensorAccess.TENSORS.tensor(out).toLongArray());
      }
    }
  }
}
