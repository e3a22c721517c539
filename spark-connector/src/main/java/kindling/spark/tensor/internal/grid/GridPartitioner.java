package kindling.spark.tensor.internal.grid;

import kindling.spark.tensor.BlockIndex;
import org.apache.spark.Partitioner;
import org.jspecify.annotations.Nullable;

/**
 * Gives each partition a run of consecutive blocks, so that partitions in order hold the rows in
 * order.
 */
public final class GridPartitioner extends Partitioner {
  private static final long serialVersionUID = 1;

  private final Grid grid;
  private final BlockRuns runs;

  public GridPartitioner(Grid grid, BlockRuns runs) {
    this.grid = grid;
    this.runs = runs;
  }

  @Override
  public int numPartitions() {
    return runs.partitions();
  }

  @Override
  public int getPartition(Object key) {
    return (int) (grid.number((BlockIndex) key) / runs.run());
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof GridPartitioner that
        && that.grid.equals(grid)
        && that.runs.equals(runs);
  }

  @Override
  public int hashCode() {
    return 31 * grid.hashCode() + runs.hashCode();
  }
}
