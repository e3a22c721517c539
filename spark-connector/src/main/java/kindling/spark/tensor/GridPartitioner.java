package kindling.spark.tensor;

import java.util.stream.LongStream;
import kindling.DType;
import org.apache.spark.Partitioner;
import org.jspecify.annotations.Nullable;

/**
 * Gives each partition a run of consecutive blocks, so that partitions in order hold the rows in
 * order. Tensors under equal partitioners are joined without a shuffle.
 */
final class GridPartitioner extends Partitioner {
  private static final long serialVersionUID = 1;

  private static final long PARTITION_BYTES = 64L << 20;

  private final Grid grid;
  private final long run;
  private final int partitions;

  /** About a partition for each slot, and more where they would be large. */
  GridPartitioner(Grid grid, DType dtype, int slots) {
    long blocks = Math.max(1, grid.blocks());
    long wanted = Math.max(slots, dividedUp(grid.elements(), PARTITION_BYTES / dtype.bytes()));
    this.grid = grid;
    this.run = dividedUp(blocks, Math.max(1, wanted));
    this.partitions = Math.toIntExact(dividedUp(blocks, run));
  }

  private static long dividedUp(long dividend, long divisor) {
    return -Math.floorDiv(-dividend, divisor);
  }

  @Override
  public int numPartitions() {
    return partitions;
  }

  @Override
  public int getPartition(Object key) {
    return (int) (grid.number((BlockIndex) key) / run);
  }

  /** The blocks of a partition, in order. */
  BlockIndex[] indices(int partition) {
    return LongStream.range(partition * run, Math.min(grid.blocks(), (partition + 1) * run))
        .mapToObj(grid::index)
        .toArray(BlockIndex[]::new);
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof GridPartitioner that && that.grid.equals(grid) && that.run == run;
  }

  @Override
  public int hashCode() {
    return 31 * grid.hashCode() + Long.hashCode(run);
  }
}
