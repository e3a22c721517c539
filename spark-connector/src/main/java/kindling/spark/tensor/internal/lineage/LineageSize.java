package kindling.spark.tensor.internal.lineage;

import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * How large an RDD's lineage has grown, which decides where it is cut by a {@link Snapshot}.
 *
 * @param depth the longest chain of operations. Spark serializes and walks a chain by recursion,
 *     and overflows a default stack at about 200.
 * @param blocks what a task makes, fetches or keeps for one of its own blocks, and may hold all at
 *     once, under a key for each origin
 */
public record LineageSize(int depth, Map<Object, Reads> blocks) {
  /** A number of blocks, and their total size. */
  public record Reads(int count, long bytes) {}

  private static final int MAX_DEPTH = 96;
  private static final int MAX_READS = 256;

  /** An expression with fewer reads is not cut for their size, however large its blocks are. */
  private static final int FEW_READS = 16;

  private static final long MAX_READ_BYTES = 128L << 20;

  /** Of blocks that are made or stored, and come from no other RDD of ours. */
  static LineageSize source(long blockBytes) {
    return new LineageSize(0, Map.of(new Object(), new Reads(1, blockBytes)));
  }

  /** Of the inputs of one program, which reads once what they have in common. */
  static LineageSize together(List<LineageSize> inputs) {
    if (inputs.size() == 1) {
      return inputs.get(0);
    }
    Map<Object, Reads> all = new HashMap<>();
    inputs.forEach(input -> all.putAll(input.blocks()));
    return new LineageSize(deepest(inputs), Map.copyOf(all));
  }

  /** Of an operation whose tasks compute their inputs' blocks. */
  static LineageSize fused(List<LineageSize> inputs) {
    return new LineageSize(1 + deepest(inputs), together(inputs).blocks());
  }

  /** A shuffle takes twice as many RDDs, and its tasks read only its files. */
  static LineageSize shuffled(List<LineageSize> inputs, long blockBytes) {
    return new LineageSize(2 + deepest(inputs), source(blockBytes).blocks());
  }

  /** With a block that stays in memory while the program runs, as a recorded one does. */
  LineageSize keeping(Object origin, long blockBytes) {
    return together(List.of(this, new LineageSize(0, Map.of(origin, new Reads(1, blockBytes)))));
  }

  /** Of a cached tensor. Once it is dropped, it reads its inputs apart from any other program. */
  LineageSize unshared() {
    return new LineageSize(depth, Map.of(new Object(), new Reads(reads(), readBytes())));
  }

  private int reads() {
    return blocks.values().stream().mapToInt(Reads::count).sum();
  }

  public long readBytes() {
    return blocks.values().stream().mapToLong(Reads::bytes).sum();
  }

  private static int deepest(List<LineageSize> inputs) {
    return inputs.stream().mapToInt(LineageSize::depth).max().orElse(0);
  }

  /**
   * A tensor that is cheap to store is cut from half the depth on, so that a large one seldom has
   * to be stored.
   */
  boolean needsCut(boolean cheap) {
    return depth >= (cheap ? MAX_DEPTH / 2 : MAX_DEPTH)
        || reads() >= MAX_READS
        || (reads() >= FEW_READS && readBytes() >= MAX_READ_BYTES);
  }
}
