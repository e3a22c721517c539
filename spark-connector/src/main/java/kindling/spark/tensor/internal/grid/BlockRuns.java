package kindling.spark.tensor.internal.grid;

import java.io.Serializable;
import java.util.stream.IntStream;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/**
 * How {@code count} blocks lie in an RDD: each partition holds a run of them, in order, so a block
 * needs no key, and two tensors with equal runs are zipped with no shuffle.
 *
 * @param run a power of two, which makes a partition a subtree of any pairwise sum over blocks
 */
public record BlockRuns(int count, int run) implements Serializable {
  /** With blocks of the default size, such a run holds 120 MiB. */
  private static final int LONGEST_RUN = 16;

  private static final int MAX_PARTITIONS = 4096;

  /** At least a partition for each slot, where there are enough blocks. */
  public static BlockRuns of(Grid grid, SparkSession spark) {
    int count = Math.toIntExact(grid.blocks());
    int run =
        Integer.highestOneBit(
            Math.max(1, Math.min(LONGEST_RUN, count / spark.sparkContext().defaultParallelism())));
    while (count / run > MAX_PARTITIONS) {
      run *= 2;
    }
    return new BlockRuns(count, run);
  }

  public int partitions() {
    return Math.max(1, (count - 1) / run + 1);
  }

  /** One partition for each run, which holds only its own number. */
  public JavaRDD<Integer> numberedPartitions(SparkSession spark) {
    return JavaSparkContext.fromSparkContext(spark.sparkContext())
        .parallelize(IntStream.range(0, partitions()).boxed().toList(), partitions());
  }

  public int start(int partition) {
    return partition * run;
  }

  public int end(int partition) {
    return Math.min(count, start(partition) + run);
  }
}
