package kindling.spark.tensor.internal.selection;

import static kindling.spark.tensor.internal.selection.KeyRanges.FIRST_BUCKET;
import static kindling.spark.tensor.internal.selection.KeyRanges.GREATEST;
import static kindling.spark.tensor.internal.selection.KeyRanges.LEAST;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.spark.tensor.BlockIndex;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import scala.Tuple2;

/**
 * Finds the values of given ranks in each lane, exactly. A pass counts the keys in the buckets of
 * some ranges, and each bucket that holds a wanted rank becomes a range of the next pass. Once few
 * keys are left in the ranges, the driver fetches and sorts them.
 */
public final class RadixSelection {
  private static final int MAX_BITS = 16;

  /** Lanes are taken in batches that leave each range about this many bits in a pass. */
  private static final int MIN_BITS = 5;

  /** Tallies are shuffled in slices of about this many numbers, so that several tasks add them. */
  private static final int SLICE = 1 << 17;

  /**
   * The {@code count} keys of a lane from {@code low} to {@code high}. The least has the rank
   * {@code before}, and {@code ranks[first]} up to but not including {@code ranks[end]} are among
   * them.
   */
  private record Range(
      int lane, long low, long high, long before, long count, int first, int end) {}

  private final JavaPairRDD<BlockIndex, Tensor> blocks;
  private final TensorLanes lanes;
  private final OrderedKeys keys;
  private final long budget;

  /** Ascending and distinct. */
  private final long[] ranks;

  /** A row for each rank, and a column for each lane. */
  private final double[][] found;

  private RadixSelection(
      JavaPairRDD<BlockIndex, Tensor> blocks,
      TensorLanes lanes,
      DType dtype,
      long[] ranks,
      long budget) {
    this.blocks = blocks;
    this.lanes = lanes;
    this.keys = dtype == DType.F32 ? OrderedKeys.OF_FLOATS : OrderedKeys.OF_DOUBLES;
    this.budget = budget;
    this.ranks = LongStream.of(ranks).sorted().distinct().toArray();
    this.found = new double[this.ranks.length][Math.toIntExact(lanes.count())];
  }

  /** The number of lanes that share their passes. */
  public static long batchSize(int ranks, long budget) {
    return Math.max(1, (budget >> MIN_BITS) / Math.max(1, ranks));
  }

  /**
   * A matrix with a row for each rank and a column for each lane. A lane that holds a NaN gives NaN
   * for every rank.
   *
   * @param dtype F32 or F64
   * @param budget about how many 64-bit numbers a pass may bring to the driver
   */
  public static Tensor select(
      JavaPairRDD<BlockIndex, Tensor> blocks,
      TensorLanes lanes,
      DType dtype,
      long[] ranks,
      long budget) {
    RadixSelection selection = new RadixSelection(blocks, lanes, dtype, ranks, budget);
    long batch = batchSize(ranks.length, budget);
    for (long first = 0; first < lanes.count(); first += batch) {
      selection.selectIn((int) first, (int) Math.min(lanes.count(), first + batch));
    }
    double[] values =
        LongStream.of(ranks)
            .mapToObj(rank -> selection.found[Arrays.binarySearch(selection.ranks, rank)])
            .flatMapToDouble(Arrays::stream)
            .toArray();
    return Tensor.on(Device.CPU, dtype).of(values, ranks.length, lanes.count());
  }

  private void selectIn(int firstLane, int endLane) {
    long low = keys.key(Double.NEGATIVE_INFINITY);
    long high = keys.key(Double.NaN);
    List<Range> open =
        IntStream.range(firstLane, endLane)
            .mapToObj(lane -> new Range(lane, low, high, 0, lanes.length(), 0, ranks.length))
            .toList();
    while (!open.isEmpty()) {
      Broadcast<long[][]> bounds = broadcast(open);
      try {
        if (open.stream().mapToLong(Range::count).sum() <= budget / 2) {
          sortRest(open, bounds);
          return;
        }
        open = narrow(open, bounds);
      } finally {
        bounds.unpersist(false);
      }
    }
  }

  private Broadcast<long[][]> broadcast(List<Range> open) {
    return JavaSparkContext.fromSparkContext(blocks.context())
        .broadcast(
            new long[][] {
              open.stream().mapToLong(Range::lane).toArray(),
              open.stream().mapToLong(Range::low).toArray(),
              open.stream().mapToLong(Range::high).toArray()
            });
  }

  /** Runs a counting pass, and gives the ranges that are still open after it. */
  private List<Range> narrow(List<Range> open, Broadcast<long[][]> bounds) {
    int fitting = Long.SIZE - 1 - Long.numberOfLeadingZeros(budget / open.size());
    int bits = Math.max(1, Math.min(MAX_BITS, fitting));
    int length = KeyRanges.tallyLength(bits);
    int slice = length * Math.max(1, SLICE / length);
    int slices = (open.size() * length - 1) / slice + 1;
    KeyRanges ranges = new KeyRanges(lanes, keys, bounds);
    List<Tuple2<Integer, long[]>> sums =
        blocks
            .mapPartitionsToPair(run -> sliced(ranges.tally(run, bits), slice).iterator())
            .reduceByKey((a, b) -> KeyRanges.merge(a, b, bits), slices)
            .collect();
    long[][] tallies = new long[slices][];
    sums.forEach(sum -> tallies[sum._1()] = sum._2());
    List<Range> next = new ArrayList<>();
    for (int i = 0; i < open.size(); i++) {
      int at = i * length % slice;
      split(
          open.get(i),
          Arrays.copyOfRange(tallies[i * length / slice], at, at + length),
          bits,
          next);
    }
    return next;
  }

  private static List<Tuple2<Integer, long[]>> sliced(long[] all, int slice) {
    List<Tuple2<Integer, long[]>> slices = new ArrayList<>();
    for (int at = 0; at < all.length; at += slice) {
      slices.add(
          new Tuple2<>(
              slices.size(), Arrays.copyOfRange(all, at, Math.min(all.length, at + slice))));
    }
    return slices;
  }

  /** Settles a range's ranks, or adds the buckets that hold them to {@code next}. */
  private void split(Range range, long[] tally, int bits, List<Range> next) {
    requireCount(range, Arrays.stream(tally, FIRST_BUCKET, tally.length).sum());
    if (tally[GREATEST] == keys.key(Double.NaN)) {
      settle(range, tally[GREATEST]);
      return;
    }
    int shift = KeyRanges.shift(range.low(), range.high(), bits);
    long before = range.before();
    for (int bucket = 0, first = range.first(); first < range.end(); bucket++) {
      long count = tally[FIRST_BUCKET + bucket];
      int end = first;
      while (end < range.end() && ranks[end] < before + count) {
        end++;
      }
      if (end > first) {
        long start = range.low() + ((long) bucket << shift);
        // A difference of keys may need all 64 bits.
        boolean last = ((tally[GREATEST] - range.low()) >>> shift) == bucket;
        long high = last ? tally[GREATEST] : start + (1L << shift) - 1;
        Range part =
            new Range(range.lane(), Math.max(start, tally[LEAST]), high, before, count, first, end);
        if (part.low() == part.high()) {
          settle(part, high);
        } else {
          next.add(part);
        }
      }
      first = end;
      before += count;
    }
  }

  private void sortRest(List<Range> open, Broadcast<long[][]> bounds) {
    KeyRanges ranges = new KeyRanges(lanes, keys, bounds);
    List<LongStream.Builder> members = open.stream().map(range -> LongStream.builder()).toList();
    for (long[] pairs :
        blocks.mapPartitions(run -> List.of(ranges.gather(run)).iterator()).collect()) {
      for (int at = 0; at < pairs.length; at += 2) {
        members.get((int) pairs[at]).add(pairs[at + 1]);
      }
    }
    for (int i = 0; i < open.size(); i++) {
      Range range = open.get(i);
      long[] sorted = members.get(i).build().sorted().toArray();
      requireCount(range, sorted.length);
      boolean hasNan = sorted[sorted.length - 1] == keys.key(Double.NaN);
      for (int rank = range.first(); rank < range.end(); rank++) {
        found[rank][range.lane()] =
            hasNan ? Double.NaN : keys.value(sorted[(int) (ranks[rank] - range.before())]);
      }
    }
  }

  private void settle(Range range, long key) {
    for (int rank = range.first(); rank < range.end(); rank++) {
      found[rank][range.lane()] = keys.value(key);
    }
  }

  private static void requireCount(Range range, long count) {
    if (count != range.count()) {
      throw new KindlingException(
          "quantile: the tensor's values changed when Spark computed them again; cache or checkpoint it");
    }
  }
}
