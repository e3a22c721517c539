package kindling.spark.train;

import java.util.Arrays;
import java.util.Collections;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.rdd.RDD;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/**
 * An RDD whose tasks are workers. Task i prefers the place of shard i, and depends on the shards so
 * that Spark lays lost ones out again, but it can open any of them.
 */
final class WorkerRdd extends RDD<Object> {
  private static final long serialVersionUID = 1;

  private final RDD<byte[]> shards;

  /** An RDD does not send its own partitions to executors. */
  private final Partition[] shardPartitions;

  private final int tasks;
  private final Worker.Brief brief;

  WorkerRdd(RDD<byte[]> shards, int tasks, Worker.Brief brief) {
    super(shards, ClassTag.Any());
    this.shards = shards;
    this.shardPartitions = shards.partitions();
    this.tasks = tasks;
    this.brief = brief;
  }

  @Override
  public Partition[] getPartitions() {
    return Arrays.copyOf(shardPartitions, tasks);
  }

  @Override
  public scala.collection.Iterator<Object> compute(Partition partition, TaskContext task) {
    Worker.run(
        brief,
        task,
        shard -> CollectionConverters.asJava(shards.iterator(shardPartitions[shard], task)));
    return CollectionConverters.asScala(Collections.emptyIterator());
  }
}
