package kindling.spark.tensor;

import java.util.Arrays;
import java.util.stream.IntStream;
import kindling.Device;
import kindling.tensor.Tensor;
import org.apache.spark.Partition;
import org.apache.spark.Partitioner;
import org.apache.spark.SparkContext;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.rdd.RDD;
import scala.Option;
import scala.Tuple2;
import scala.collection.Iterator;
import scala.collection.immutable.List$;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/**
 * The blocks of a tensor from the driver, with a broadcast for each partition. {@code parallelize}
 * would put them in the tasks, whose size Spark limits, and would need a shuffle to be partitioned.
 */
final class BroadcastBlocks extends RDD<Tuple2<BlockIndex, Tensor>> {
  private static final long serialVersionUID = 1;

  private final GridPartitioner partitioner;
  private final transient Part[] parts;

  private record Part(int index, Broadcast<Tensor[]> blocks) implements Partition {}

  private BroadcastBlocks(SparkContext context, GridPartitioner partitioner, Part[] parts) {
    super(context, List$.MODULE$.empty(), ClassTag.apply(Tuple2.class));
    this.partitioner = partitioner;
    this.parts = parts;
  }

  /** Copies the tensor's present values. */
  static JavaPairRDD<BlockIndex, Tensor> of(SparkContext context, Tensor tensor, Grid grid) {
    GridPartitioner partitioner =
        new GridPartitioner(grid, tensor.dtype(), context.defaultParallelism());
    Tensor whole = tensor.detach().to(Device.CPU);
    Part[] parts = new Part[partitioner.numPartitions()];
    for (int partition = 0; partition < parts.length; partition++) {
      Tensor[] blocks =
          Arrays.stream(partitioner.indices(partition))
              .map(index -> grid.region(whole, index).copy().keep())
              .toArray(Tensor[]::new);
      parts[partition] =
          new Part(partition, context.broadcast(blocks, ClassTag.apply(Tensor[].class)));
    }
    return JavaPairRDD.fromRDD(
        new BroadcastBlocks(context, partitioner, parts),
        ClassTag.apply(BlockIndex.class),
        ClassTag.apply(Tensor.class));
  }

  @Override
  public Partition[] getPartitions() {
    return Arrays.copyOf(parts, parts.length, Partition[].class);
  }

  @Override
  public Option<Partitioner> partitioner() {
    return Option.apply(partitioner);
  }

  @Override
  public Iterator<Tuple2<BlockIndex, Tensor>> compute(Partition partition, TaskContext task) {
    BlockIndex[] indices = partitioner.indices(partition.index());
    Tensor[] blocks = ((Part) partition).blocks().value();
    // Tasks share a broadcast's value, so one that writes to its block must not reach it.
    return CollectionConverters.asScala(
        IntStream.range(0, blocks.length)
            .mapToObj(i -> new Tuple2<>(indices[i], blocks[i].copy().keep()))
            .iterator());
  }
}
