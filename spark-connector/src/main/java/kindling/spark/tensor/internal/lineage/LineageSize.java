package kindling.spark.tensor.internal.lineage;

import java.util.List;

/**
 * How large an RDD's lineage has grown, which decides where it is cut by a {@link Snapshot}.
 *
 * @param depth the longest chain of operations. Spark serializes and walks a chain by recursion,
 *     and overflows a default stack at about 200.
 * @param reads how many blocks a task makes or fetches for one of its own. An operand that is used
 *     twice is read twice, so this can double with each operation.
 * @param readBytes the size of those blocks, which the task may hold all at once
 */
public record LineageSize(int depth, int reads, long readBytes) {
  private static final int MAX_DEPTH = 96;
  private static final int MAX_READS = 256;

  /** An expression with fewer reads is not cut for their size, however large its blocks are. */
  private static final int FEW_READS = 16;

  private static final long MAX_READ_BYTES = 128L << 20;

  /** Of blocks that are made or stored, and come from no other RDD of ours. */
  static LineageSize source(long blockBytes) {
    return new LineageSize(0, 1, blockBytes);
  }

  /** Of an operation whose tasks compute their inputs' blocks. */
  static LineageSize pipelined(List<LineageSize> inputs) {
    return new LineageSize(
        1 + deepest(inputs),
        inputs.stream().mapToInt(LineageSize::reads).sum(),
        inputs.stream().mapToLong(LineageSize::readBytes).sum());
  }

  /** A shuffle takes twice as many RDDs, and its tasks read only its files. */
  static LineageSize shuffled(List<LineageSize> inputs, long blockBytes) {
    return new LineageSize(2 + deepest(inputs), 1, blockBytes);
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
        || reads >= MAX_READS
        || (reads >= FEW_READS && readBytes >= MAX_READ_BYTES);
  }
}
