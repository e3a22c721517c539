package kindling.spark.train.internal.data;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.IntFunction;
import org.apache.spark.Dependency;
import org.apache.spark.NarrowDependency;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.rdd.UnionRDD;
import org.jspecify.annotations.Nullable;
import scala.collection.immutable.Seq;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/**
 * An RDD of tasks that can each open any shard. It depends on the shards, so that Spark lays lost
 * ones out again. Task i prefers the executor that caches the i-th of the {@link ShardRanges}.
 */
public final class AnyShardRdd<T> extends RDD<T> {
  private static final long serialVersionUID = 1;

  /** What each task does. The shards that it leaves open are closed when it returns. */
  @FunctionalInterface
  public interface Work<T> extends Serializable {
    List<T> run(TaskContext task, IntFunction<Iterator<byte[]>> openShard);
  }

  /** A shard with its partition, since an RDD does not send its own partitions to executors. */
  private record Shard(RDD<byte[]> cached, Partition partition) implements Serializable {}

  private final Shard[] shards;
  private final int tasks;
  private final boolean placing;
  private final Work<T> work;
  private transient @Nullable List<String> executors;

  private AnyShardRdd(RDD<byte[]> all, int tasks, boolean placing, Work<T> work) {
    super(
        all.context(),
        seq(List.<Dependency<?>>of(new OnRange(all, tasks))),
        ClassTag.<T>apply(Object.class));
    List<Shard> found = new ArrayList<>();
    for (RDD<byte[]> cached : parts(all)) {
      Arrays.stream(cached.partitions()).forEach(shard -> found.add(new Shard(cached, shard)));
    }
    this.shards = found.toArray(Shard[]::new);
    this.tasks = tasks;
    this.placing = placing;
    this.work = work;
  }

  /** {@code shards} is the records of one {@link Shards}, or a union of several. */
  public static <T> JavaRDD<T> of(JavaRDD<byte[]> shards, int tasks, Work<T> work) {
    return new AnyShardRdd<>(shards.rdd(), tasks, false, work).toJavaRDD();
  }

  /** For shards that have no place yet: each executor is offered one run of consecutive tasks. */
  public static <T> JavaRDD<T> placing(JavaRDD<byte[]> shards, int tasks, Work<T> work) {
    return new AnyShardRdd<>(shards.rdd(), tasks, true, work).toJavaRDD();
  }

  private static List<RDD<byte[]>> parts(RDD<byte[]> all) {
    return all instanceof UnionRDD<byte[]> union
        ? CollectionConverters.asJava(union.rdds())
        : List.of(all);
  }

  private static <E> Seq<E> seq(List<E> list) {
    return CollectionConverters.asScala(list).toList();
  }

  @Override
  public Partition[] getPartitions() {
    Partition[] partitions = new Partition[tasks];
    Arrays.setAll(partitions, Task::new);
    return partitions;
  }

  /** Spark first asks once the shuffle is written, which gives executors time to register. */
  @Override
  public Seq<String> getPreferredLocations(Partition partition) {
    if (executors == null) {
      executors = placing ? ShardCache.executors(context()) : List.of();
    }
    // With one executor so far, a preference would only keep tasks off those still starting.
    return seq(
        executors.size() < 2
            ? List.of()
            : List.of(executors.get((int) ((long) partition.index() * executors.size() / tasks))));
  }

  @Override
  public scala.collection.Iterator<T> compute(Partition partition, TaskContext task) {
    try (ShardCache cache = new ShardCache(task)) {
      return CollectionConverters.asScala(
          work.run(task, shard -> cache.open(shards[shard].cached(), shards[shard].partition()))
              .iterator());
    }
  }

  private record Task(int index) implements Partition {}

  /**
   * Makes each task depend on the middle shard of its range, so that Spark runs it where that is
   * cached.
   */
  private static final class OnRange extends NarrowDependency<byte[]> {
    private static final long serialVersionUID = 1;

    private final int tasks;
    private final int shards;

    OnRange(RDD<byte[]> all, int tasks) {
      super(all);
      this.tasks = tasks;
      shards = parts(all).get(0).getNumPartitions();
    }

    @Override
    public Seq<Object> getParents(int task) {
      return seq(List.<Object>of((int) ((2L * task + 1) * shards / (2L * tasks))));
    }
  }
}
