package kindling.spark.train.internal.data;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Names;
import kindling.nn.internal.Plan;
import kindling.spark.internal.rows.RowFormat;
import kindling.tensor.MemoryScope;
import kindling.tensor.Tensor;
import kindling.train.internal.Extremes;
import kindling.train.internal.Fingerprint;
import kindling.train.internal.Lanes;
import kindling.train.internal.Objective;

/** Streams one shard, a window of rows at a time, and assembles its batches. */
public final class ShardReader implements AutoCloseable {
  public final Lanes lanes;
  public final int shard;
  public final List<RowFormat> formats;
  private final Supplier<Iterator<byte[]>> open;
  private final int windowRows;
  private final List<byte[]> records = new ArrayList<>();
  private Iterator<byte[]> stream = Collections.emptyIterator();
  private long window = Long.MAX_VALUE;

  public ShardReader(
      Lanes lanes, int shard, List<RowFormat> formats, Supplier<Iterator<byte[]>> open) {
    this.lanes = lanes;
    this.shard = shard;
    this.formats = formats;
    this.open = open;
    windowRows = Lanes.WINDOW * lanes.width(shard);
  }

  /**
   * Reads up to a step's window. Spark's own errors, such as a lost shuffle file, come from here.
   */
  public void moveTo(long step) {
    long wanted = lanes.windowOf(step);
    if (wanted < window) {
      close();
      stream = open.get();
      window = -1;
    }
    for (; window < wanted; window++) {
      records.clear();
      // Asking the stream first lets it see its end, and unlock the cached block.
      while (stream.hasNext() && records.size() < (long) windowRows * formats.size()) {
        records.add(stream.next());
      }
    }
  }

  /** Lets go of the shard's rows, lock and file. A later {@link #moveTo} opens it again. */
  @Override
  public void close() {
    if (stream instanceof ShardCache.Rows rows) {
      rows.close();
    }
    stream = Collections.emptyIterator();
    records.clear();
    window = Long.MAX_VALUE;
  }

  public NamedTensors batch(long step) {
    return NamedTensors.of(decode(numbers(step), input -> true));
  }

  /** Consecutive rows of the current window, numbered within the shard. */
  public NamedTensors rows(long start, long count) {
    return NamedTensors.of(decode(LongStream.range(start, start + count).toArray(), input -> true));
  }

  /** Whether each batch is padded to its own longest row. */
  public boolean pads() {
    return formats.stream().anyMatch(RowFormat::pads);
  }

  /** The size of a row once it is decoded. */
  public long rowBytes() {
    return formats.stream().mapToLong(RowFormat::decodedBytes).sum();
  }

  /** Reads the whole shard, and gives the {@link Extremes} of each of these labels. */
  double[][] scanLabels(List<String> names) {
    Map<String, List<Double>> extremes = new HashMap<>();
    for (long step = 0; step < lanes.stepsPerEpoch() && shard < lanes.shardsIn(step); step++) {
      moveTo(step);
      Map<String, Tensor> labels = decode(numbers(step), name -> !Names.isInput(name));
      for (String name : names) {
        extremes.merge(name, Extremes.of(labels, name), (a, b) -> Extremes.join(Stream.of(a, b)));
      }
    }
    return names.stream()
        .map(
            name ->
                extremes.getOrDefault(name, List.of()).stream()
                    .mapToDouble(Double::doubleValue)
                    .toArray())
        .toArray(double[][]::new);
  }

  /** This shard's {@link Objective#denominators} in one batch after another. */
  double[] denominators(Objective objective, long firstBatch, int batches) {
    int terms = objective.terms().size();
    double[] all = new double[batches * terms];
    for (int i = 0; i < batches; i++) {
      long batch = firstBatch + i;
      if (shard < lanes.shardsIn(batch)) {
        moveTo(batch);
        long[] numbers = numbers(batch);
        try (MemoryScope ignored = MemoryScope.open()) {
          Map<String, Tensor> labels = decode(numbers, name -> !Names.isInput(name));
          System.arraycopy(
              objective.denominators(labels, numbers.length), 0, all, i * terms, terms);
        }
      }
    }
    return all;
  }

  /** Reads the whole shard. */
  Fingerprint fingerprint(Plan plan) {
    Fingerprint total = Fingerprint.NONE;
    for (long step = 0; step < lanes.stepsPerEpoch() && shard < lanes.shardsIn(step); step++) {
      moveTo(step);
      try (MemoryScope ignored = MemoryScope.open()) {
        long[] numbers = numbers(step);
        long[] places = lanes.rowsAt(step, shard);
        // A row's padding depends on the rest of its batch, so such rows are hashed one by one.
        int count = pads() ? 1 : numbers.length;
        for (int at = 0; at < numbers.length; at += count) {
          NamedTensors rows =
              NamedTensors.of(decode(Arrays.copyOfRange(numbers, at, at + count), input -> true));
          total =
              total.plus(Fingerprint.of(plan, rows, Arrays.copyOfRange(places, at, at + count)));
        }
      }
    }
    return total;
  }

  /** A step's rows, numbered within the shard. */
  public long[] numbers(long step) {
    long[] numbers = lanes.positions(step, shard);
    Arrays.setAll(numbers, i -> lanes.indexInShard(numbers[i]));
    return numbers;
  }

  private Map<String, Tensor> decode(long[] numbers, Predicate<String> wanted) {
    Map<String, Tensor> batch = new LinkedHashMap<>();
    byte[][] rows = new byte[numbers.length][];
    for (int part = 0; part < formats.size(); part++) {
      for (int i = 0; i < rows.length; i++) {
        rows[i] = records.get((int) (numbers[i] - window * windowRows) * formats.size() + part);
      }
      formats.get(part).decode(rows, wanted, batch);
    }
    return batch;
  }
}
