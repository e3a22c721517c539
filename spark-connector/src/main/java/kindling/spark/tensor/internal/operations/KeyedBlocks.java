package kindling.spark.tensor.internal.operations;

import java.util.List;
import kindling.Device;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.grid.GridPartitioner;
import kindling.spark.tensor.internal.lineage.Fusion;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.tensor.Tensor;
import org.apache.spark.Partition;
import org.apache.spark.Partitioner;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.rdd.RDD;
import scala.Option;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.reflect.ClassTag;

/** Blocks with their indices. Only a subclass of RDD can claim a partitioner without a shuffle. */
public final class KeyedBlocks extends RDD<Tuple2<BlockIndex, Tensor>> {
  private static final long serialVersionUID = 1;

  private final RDD<Tuple2<BlockIndex, Tensor>> pairs;
  private final GridPartitioner partitioner;

  private KeyedBlocks(RDD<Tuple2<BlockIndex, Tensor>> pairs, GridPartitioner partitioner) {
    super(pairs, ClassTag.apply(Tuple2.class));
    this.pairs = pairs;
    this.partitioner = partitioner;
  }

  public static JavaPairRDD<BlockIndex, Tensor> of(Lineage x) {
    Grid grid = x.expression.grid;
    RDD<Tuple2<BlockIndex, Tensor>> pairs =
        Fusion.map(
                List.of(x),
                Device.CPU,
                null,
                (number, blocks) -> new Tuple2<>(grid.index(number), blocks[0]))
            .rdd();
    return JavaPairRDD.fromRDD(
        new KeyedBlocks(pairs, new GridPartitioner(grid, x.expression.runs)),
        ClassTag.apply(BlockIndex.class),
        ClassTag.apply(Tensor.class));
  }

  @Override
  public Partition[] getPartitions() {
    return pairs.partitions();
  }

  @Override
  public Option<Partitioner> partitioner() {
    return Option.apply(partitioner);
  }

  @Override
  public Iterator<Tuple2<BlockIndex, Tensor>> compute(Partition partition, TaskContext task) {
    return pairs.iterator(partition, task);
  }
}
