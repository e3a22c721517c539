package kindling.spark.tensor.internal.lineage;

import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import kindling.spark.tensor.internal.LostBlocksException;
import kindling.tensor.Tensor;
import org.apache.spark.Dependency;
import org.apache.spark.Partition;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;
import scala.jdk.javaapi.CollectionConverters;
import scala.reflect.ClassTag;

/**
 * A tensor's blocks in the executors' storage, as an RDD with no parent. Unlike a local checkpoint
 * it can be filled again after a loss, so the RDDs that are built on it stay valid.
 */
final class Snapshot extends RDD<Tensor> {
  private static final long serialVersionUID = 1;

  private static final long BYTES_BETWEEN_COLLECTIONS = 1L << 30;
  private static final AtomicLong STORED = new AtomicLong();

  private final int partitions;
  private transient boolean filled;

  /** Set in a task's own copy, while that task fills its partition. */
  private transient @Nullable Iterator<Tensor> source;

  Snapshot(Expression of) {
    super(
        of.spark.sparkContext(),
        CollectionConverters.asScala(List.<Dependency<?>>of()).toList(),
        ClassTag.apply(Tensor.class));
    partitions = of.runs.partitions();
    setName("snapshot of " + of);
  }

  /**
   * Spark frees an RDD's blocks only when the driver collects its garbage, which a driver with
   * little to do may not for half an hour. So taking a snapshot asks for a collection after each
   * gigabyte stored.
   */
  static void countStored(double bytes, boolean cut) {
    long stored = STORED.addAndGet((long) Math.min(bytes, BYTES_BETWEEN_COLLECTIONS));
    if (cut && stored >= BYTES_BETWEEN_COLLECTIONS) {
      STORED.set(0);
      System.gc();
    }
  }

  /** Stores the partitions that are missing. */
  void fill(JavaRDD<Tensor> blocks) {
    int[] wanted = filled ? missing() : IntStream.range(0, partitions).toArray();
    persist(StorageLevel.MEMORY_AND_DISK());
    blocks
        .mapPartitionsWithIndex(
            (number, computed) -> {
              source = computed;
              iterator(new Part(number), TaskContext.get());
              return Collections.emptyIterator();
            },
            false)
        .collectPartitions(wanted);
    filled = true;
  }

  /** The partitions that no executor has. */
  int[] missing() {
    return new Probe(this).toJavaRDD().collect().stream().mapToInt(number -> number).toArray();
  }

  @Override
  public Partition[] getPartitions() {
    return IntStream.range(0, partitions).mapToObj(Part::new).toArray(Partition[]::new);
  }

  @Override
  public scala.collection.Iterator<Tensor> compute(Partition partition, TaskContext task) {
    if (source == null) {
      throw new LostBlocksException();
    }
    return CollectionConverters.asScala(source);
  }

  private record Part(int index) implements Partition {}

  /** Opens each partition where it is stored, and gives its number if it is lost. */
  private static final class Probe extends RDD<Integer> {
    private static final long serialVersionUID = 1;

    private final Snapshot snapshot;

    Probe(Snapshot snapshot) {
      super(snapshot, ClassTag.<Integer>apply(Object.class));
      this.snapshot = snapshot;
    }

    @Override
    public Partition[] getPartitions() {
      return snapshot.partitions();
    }

    @Override
    public scala.collection.Iterator<Integer> compute(Partition partition, TaskContext task) {
      try {
        snapshot.iterator(partition, task);
        return CollectionConverters.asScala(Collections.<Integer>emptyIterator());
      } catch (LostBlocksException e) {
        return CollectionConverters.asScala(List.of(partition.index()).iterator());
      }
    }
  }
}
