package kindling.spark.cli;

import com.esotericsoftware.kryo.DefaultSerializer;
import com.esotericsoftware.kryo.serializers.JavaSerializer;
import java.io.Serializable;
import java.util.function.IntPredicate;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/** Rows of a table, in order: their features, row after row, and their labels. */
@DefaultSerializer(JavaSerializer.class)
@SuppressWarnings("ArrayRecordComponent") // Never compared, and too large to copy.
record Chunk(double[] features, int[] labels, Tally tally) implements Serializable {
  /**
   * What a partition holds up to a chunk's end. A problem travels as a value, because an exception
   * would be retried, and only the driver can tell which one comes first and on which line.
   *
   * @param problem what is wrong with the last of the lines
   */
  @DefaultSerializer(JavaSerializer.class)
  record Tally(String file, long lines, long rows, int largestLabel, @Nullable String problem)
      implements Serializable {}

  int rows() {
    return labels.length;
  }

  /** The position of the first row in its partition. */
  long start() {
    return tally.rows() - rows();
  }

  /** The rows whose index passes a test. The tally still counts them all. */
  Chunk filter(int width, IntPredicate test) {
    int[] kept = IntStream.range(0, rows()).filter(test).toArray();
    double[] keptFeatures = new double[kept.length * width];
    int[] keptLabels = new int[kept.length];
    for (int row = 0; row < kept.length; row++) {
      System.arraycopy(features, kept[row] * width, keptFeatures, row * width, width);
      keptLabels[row] = labels[kept[row]];
    }
    return new Chunk(keptFeatures, keptLabels, tally);
  }
}
