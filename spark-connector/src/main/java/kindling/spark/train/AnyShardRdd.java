package kindling.spark.train;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.IntFunction;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/**
 * An RDD of tasks that can each open any shard. It depends on the shards, so that Spark lays lost
 * ones out again, and task i prefers the place of shard i.
 */
final class AnyShardRdd<T> extends RDD<T> {
  private static final long serialVersionUID = 1;

  /** What each task does. */
  @FunctionalInterface
  interface Work<T> extends Serializable {
    List<T> run(TaskContext task, IntFunction<Iterator<byte[]>> openShard);
  }

  private final RDD<byte[]> shards;

  /** An RDD does not send its own partitions to executors. */
  private final Partition[] shardPartitions;

  private final int tasks;
  private final Work<T> work;

  private AnyShardRdd(RDD<byte[]> shards, int tasks, Work<T> work) {
    super(shards, ClassTag.<T>apply(Object.class));
    this.shards = shards;
    this.shardPartitions = shards.partitions();
    this.tasks = tasks;
    this.work = work;
  }

  static <T> JavaRDD<T> of(JavaRDD<byte[]> shards, int tasks, Work<T> work) {
    return new AnyShardRdd<>(shards.rdd(), tasks, work).toJavaRDD();
  }

  @Override
  public Partition[] getPartitions() {
    return Arrays.copyOf(shardPartitions, tasks);
  }

  @Override
  public scala.collection.Iterator<T> compute(Partition partition, TaskContext task) {
    return CollectionConverters.asScala(
        work.run(
                task,
                shard -> CollectionConverters.asJava(shards.iterator(shardPartitions[shard], task)))
            .iterator());
  }
}
