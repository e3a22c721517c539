package kindling.spark.tensor.internal.selection;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.function.LongToIntFunction;
import java.util.stream.LongStream;
import kindling.spark.tensor.BlockIndex;
import kindling.tensor.Tensor;
import org.apache.spark.broadcast.Broadcast;
import scala.Tuple2;

/**
 * The ranges of keys that one pass looks at, and what a task does with the keys in them. Ranges are
 * ordered by lane and then by key, include both ends, and do not overlap.
 */
final class KeyRanges implements Serializable {
  private static final long serialVersionUID = 1;

  /** A range's tally is its least key, its greatest key, and then the count of each bucket. */
  static final int LEAST = 0;

  static final int GREATEST = 1;
  static final int FIRST_BUCKET = 2;

  private static final int VALUES_AT_ONCE = 1 << 16;

  @FunctionalInterface
  private interface Visitor {
    void visit(int range, long key);
  }

  private final TensorLanes lanes;
  private final OrderedKeys keys;

  /** Three rows: each range's lane, its lowest key, and its highest key. */
  private final Broadcast<long[][]> bounds;

  KeyRanges(TensorLanes lanes, OrderedKeys keys, Broadcast<long[][]> bounds) {
    this.lanes = lanes;
    this.keys = keys;
    this.bounds = bounds;
  }

  /** The number of low bits to drop, so that a range has at most {@code 2^bits} buckets. */
  static int shift(long low, long high, int bits) {
    return Math.max(0, Long.SIZE - Long.numberOfLeadingZeros(high - low) - bits);
  }

  static int tallyLength(int bits) {
    return FIRST_BUCKET + (1 << bits);
  }

  /** Each range's tally, one after another. */
  long[] tally(Iterator<Tuple2<BlockIndex, Tensor>> blocks, int bits) {
    long[] lows = bounds.value()[1];
    long[] highs = bounds.value()[2];
    int length = tallyLength(bits);
    long[] tallies = new long[lows.length * length];
    int[] shifts = new int[lows.length];
    for (int range = 0; range < lows.length; range++) {
      shifts[range] = shift(lows[range], highs[range], bits);
      tallies[range * length + LEAST] = Long.MAX_VALUE;
      tallies[range * length + GREATEST] = Long.MIN_VALUE;
    }
    scan(
        blocks,
        (range, key) -> {
          int at = range * length;
          tallies[at + LEAST] = Math.min(tallies[at + LEAST], key);
          tallies[at + GREATEST] = Math.max(tallies[at + GREATEST], key);
          tallies[at + FIRST_BUCKET + (int) ((key - lows[range]) >>> shifts[range])]++;
        });
    return tallies;
  }

  /** The tallies of two tasks as one. */
  static long[] merge(long[] a, long[] b, int bits) {
    int length = tallyLength(bits);
    long[] merged = new long[a.length];
    Arrays.setAll(merged, i -> a[i] + b[i]);
    for (int at = 0; at < a.length; at += length) {
      merged[at + LEAST] = Math.min(a[at + LEAST], b[at + LEAST]);
      merged[at + GREATEST] = Math.max(a[at + GREATEST], b[at + GREATEST]);
    }
    return merged;
  }

  /** Each key that lies in a range, after that range's number. */
  long[] gather(Iterator<Tuple2<BlockIndex, Tensor>> blocks) {
    LongStream.Builder pairs = LongStream.builder();
    scan(blocks, (range, key) -> pairs.add(range).add(key));
    return pairs.build().toArray();
  }

  private void scan(Iterator<Tuple2<BlockIndex, Tensor>> blocks, Visitor visitor) {
    blocks.forEachRemaining(block -> scan(block._1(), block._2(), visitor));
  }

  private void scan(BlockIndex index, Tensor block, Visitor visitor) {
    long[] lows = bounds.value()[1];
    long[] highs = bounds.value()[2];
    long[] laneOf = bounds.value()[0];
    LongToIntFunction firstRange = lane -> firstAtLeast(laneOf, 0, laneOf.length, lane);
    long[] crossing = lanes.crossing(index);
    int[] starts = LongStream.of(crossing).mapToInt(firstRange).toArray();
    int[] ends = LongStream.of(crossing).map(lane -> lane + 1).mapToInt(firstRange).toArray();
    if (Arrays.equals(starts, ends)) {
      return;
    }
    Tensor columns = lanes.asColumns(block);
    long rows = Math.max(1, VALUES_AT_ONCE / crossing.length);
    for (long row = 0; row < columns.size(0); row += rows) {
      double[] values = columns.slice(0, row, row + rows).toDoubleArray();
      for (int column = 0; column < crossing.length; column++) {
        int start = starts[column];
        int end = ends[column];
        for (int i = column; i < values.length && start < end; i += crossing.length) {
          long key = keys.key(values[i]);
          int range = firstAtLeast(highs, start, end, key);
          if (range < end && lows[range] <= key) {
            visitor.visit(range, key);
          }
        }
      }
    }
  }

  /** Gives {@code end} if all of these ascending values are less. */
  private static int firstAtLeast(long[] values, int start, int end, long wanted) {
    int low = start;
    int high = end;
    while (low < high) {
      int middle = (low + high) >>> 1;
      if (values[middle] < wanted) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }
}
