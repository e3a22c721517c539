package kindling.spark.tensor;

import java.util.List;

/**
 * How large an RDD's lineage has grown since its sources, which decides where it is cut by a {@link
 * Snapshot}.
 *
 * @param depth the longest chain of operations. Spark serializes and walks a chain by recursion,
 *     and overflows a default stack at about 200.
 * @param repeats how many operations one task runs for a block. An operand that is used twice is
 *     computed twice, so this can double with each operation.
 */
record Extent(int depth, int repeats) {
  static final Extent SOURCE = new Extent(0, 0);

  private static final int MAX_DEPTH = 96;
  private static final int MAX_REPEATS = 1024;

  /** Of an operation on blocks with the same number. */
  static Extent narrow(List<Extent> inputs) {
    return new Extent(1 + deepest(inputs), 1 + inputs.stream().mapToInt(Extent::repeats).sum());
  }

  /** A shuffle takes twice as many RDDs, and its files are read without computing them again. */
  static Extent shuffled(List<Extent> inputs) {
    return new Extent(2 + deepest(inputs), 1);
  }

  private static int deepest(List<Extent> inputs) {
    return inputs.stream().mapToInt(Extent::depth).max().orElse(0);
  }

  /** A tensor that is cheap to store is cut from half the limits on, to spare a large one. */
  boolean needsCut(boolean cheap) {
    int share = cheap ? 2 : 1;
    return depth >= MAX_DEPTH / share || repeats >= MAX_REPEATS / share;
  }
}
