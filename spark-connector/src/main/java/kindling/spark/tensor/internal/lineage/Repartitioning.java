package kindling.spark.tensor.internal.lineage;

import java.util.List;
import kindling.Device;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.grid.GridPartitioner;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaRDD;
import scala.Tuple2;

/** Moves blocks into other runs. Two tensors' runs differ if the cluster changed between calls. */
public final class Repartitioning {
  private Repartitioning() {}

  public static JavaRDD<Tensor> inRuns(Lineage x, BlockRuns runs) {
    Grid grid = x.expression.grid;
    return Fusion.map(
            List.of(x),
            Device.CPU,
            null,
            (number, blocks) -> new Tuple2<>(grid.index(number), blocks[0]))
        .mapToPair(pair -> pair)
        .repartitionAndSortWithinPartitions(new GridPartitioner(grid, runs))
        .values();
  }
}
