package kindling.spark.internal.rows;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import kindling.DType;
import kindling.tensor.Tensor;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RowFormatTest {
  private static final int ROWS = 11;

  /** Many rows fit the buffer in which they are joined, or three, or one, or none. */
  @ParameterizedTest
  @ValueSource(ints = {1, 5000, 16_384, 16_385})
  void denseAndSparseRowsOfAnyWidthShareABatch(int width) {
    RowFormat format =
        RowFormat.of(
            List.of(
                new RowFormat.Field("x", "x", DType.F32), new RowFormat.Field("y", "y", DType.I64)),
            new long[][] {{width}, {}});
    float[] expected = new float[ROWS * width];
    byte[][] rows = new byte[ROWS][];
    for (int i = 0; i < ROWS; i++) {
      int row = i;
      rows[row] = RowFormat.encode(4L * width + 24, bytes -> write(row, width, bytes, expected));
    }
    Map<String, Tensor> all = new HashMap<>();
    Map<String, Tensor> second = new HashMap<>();

    format.decode(rows, input -> true, all);
    format.decode(rows, "y"::equals, second);

    assertArrayEquals(expected, all.get("x").toFloatArray());
    assertArrayEquals(Tensor.arange(ROWS).toLongArray(), all.get("y").toLongArray());
    assertEquals(Set.of("y"), second.keySet());
    assertArrayEquals(Tensor.arange(ROWS).toLongArray(), second.get("y").toLongArray());
  }

  private static void write(int row, int width, ByteBuffer bytes, float[] expected) {
    if (row % 5 == 4) {
      bytes.putInt(1).putInt(width - 1).putFloat(-row);
      expected[(row + 1) * width - 1] = -row;
    } else {
      bytes.putInt(RowFormat.DENSE);
      for (int i = row * width; i < (row + 1) * width; i++) {
        expected[i] = i;
        bytes.putFloat(i);
      }
    }
    bytes.putInt(RowFormat.DENSE).putLong(row);
  }
}
