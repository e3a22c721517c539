package kindling.spark.train.internal.data;

import java.io.BufferedInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import kindling.KindlingException;
import org.apache.spark.InterruptibleIterator;
import org.apache.spark.Partition;
import org.apache.spark.SparkContext;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.apache.spark.memory.MemoryManager;
import org.apache.spark.rdd.RDD;
import org.apache.spark.storage.BlockData;
import org.apache.spark.storage.BlockId;
import org.apache.spark.storage.BlockManager;
import org.apache.spark.storage.BlockResult;
import org.apache.spark.storage.RDDBlockId;
import scala.Option;
import scala.jdk.javaapi.CollectionConverters;

/**
 * One task's view of the shards that its executor caches. It is the only class to read Spark's
 * blocks, for which there is no public API. {@code RDD.iterator} will not do: each time, it fetches
 * a remote block anew, or fills the memory with a block from disk to see whether it fits; and it
 * gives no way to let go of a block before its end.
 */
public final class ShardCache implements AutoCloseable {
  private static final int READ_BYTES = 128 << 10;

  private final BlockManager blocks = SparkEnv.get().blockManager();
  private final TaskContext task;
  private final Set<Rows> open = new HashSet<>();
  private final Set<BlockId> offeredMemory = new HashSet<>();

  ShardCache(TaskContext task) {
    this.task = task;
  }

  /** On the driver: the executors that have registered, as an RDD names its preferred places. */
  public static List<String> executors(SparkContext context) {
    BlockManager driver = context.env().blockManager();
    return CollectionConverters.asJava(driver.master().getPeers(driver.blockManagerId())).stream()
        .map(peer -> "executor_" + peer.host() + "_" + peer.executorId())
        .sorted()
        .toList();
  }

  /**
   * Reads a partition of an RDD that is persisted in memory and on disk. If this executor lacks it,
   * it first caches another's copy, or else lays it out. Unpersisting the RDD removes every copy.
   */
  Rows open(RDD<byte[]> shards, Partition shard) {
    BlockId id = new RDDBlockId(shards.id(), shard.index());
    Optional<Rows> cached = local(id, shards);
    if (cached.isPresent()) {
      return cached.get();
    }
    // Lazy, so that nothing is fetched if another task here has begun to store the block.
    scala.collection.Iterator<byte[]> rows =
        scala.collection.Iterator.<byte[]>empty().concat(() -> obtain(id, shards, shard));
    blocks.putIterator(id, rows, shards.getStorageLevel(), true, shards.elementClassTag());
    return local(id, shards)
        .orElseThrow(
            () ->
                new KindlingException(
                    "shard " + shard.index() + " was removed from Spark's cache while in use"));
  }

  private Optional<Rows> local(BlockId id, RDD<byte[]> shards) {
    offerMemory(id);
    return inMemory(id).or(() -> onDisk(id, shards));
  }

  private scala.collection.Iterator<byte[]> obtain(
      BlockId id, RDD<byte[]> shards, Partition shard) {
    Option<BlockResult> remote = blocks.getRemoteValues(id, shards.elementClassTag());
    return remote.isEmpty()
        ? shards.compute(shard, task)
        : new InterruptibleIterator<>(task, remote.get().data().map(row -> (byte[]) row));
  }

  /**
   * A shard may be on disk only because its sort held the memory, and reading it through Spark
   * brings it back. Its file may be compressed and still not fit, so a task tries once.
   */
  private void offerMemory(BlockId id) {
    MemoryManager memory = SparkEnv.get().memoryManager();
    long free = memory.maxOnHeapStorageMemory() - memory.onHeapStorageMemoryUsed();
    if (blocks.getStatus(id).exists(block -> block.memSize() == 0 && block.diskSize() < free)
        && offeredMemory.add(id)) {
      blocks
          .getLocalValues(id)
          .foreach(read -> new InterruptibleIterator<>(task, read.data()).size());
    }
  }

  private Optional<Rows> inMemory(BlockId id) {
    // The lock keeps Spark from moving the block to disk.
    if (blocks.blockInfoManager().lockForReading(id, true).isEmpty()) {
      return Optional.empty();
    }
    Option<? extends scala.collection.Iterator<?>> values = blocks.memoryStore().getValues(id);
    if (values.isEmpty()) {
      blocks.releaseLock(id, Option.apply(task));
      return Optional.empty();
    }
    return Optional.of(new Rows(id, values.get(), () -> {}));
  }

  private Optional<Rows> onDisk(BlockId id, RDD<byte[]> shards) {
    Option<BlockData> locked = blocks.getLocalBytes(id);
    if (locked.isEmpty()) {
      return Optional.empty();
    }
    InputStream file = new BufferedInputStream(locked.get().toInputStream(), READ_BYTES);
    return Optional.of(
        new Rows(
            id,
            blocks.serializerManager().dataDeserializeStream(id, file, shards.elementClassTag()),
            file));
  }

  @Override
  public void close() {
    List.copyOf(open).forEach(Rows::close);
  }

  /** Holds a block's read lock, and its file if it has one, until it ends or is closed. */
  final class Rows implements Iterator<byte[]>, AutoCloseable {
    private final BlockId id;
    private final scala.collection.Iterator<?> rows;
    private final Closeable file;

    private Rows(BlockId id, scala.collection.Iterator<?> rows, Closeable file) {
      this.id = id;
      this.rows = rows;
      this.file = file;
      open.add(this);
    }

    @Override
    public boolean hasNext() {
      task.killTaskIfInterrupted();
      if (rows.hasNext()) {
        return true;
      }
      close();
      return false;
    }

    @Override
    public byte[] next() {
      return (byte[]) rows.next();
    }

    @Override
    public void close() {
      if (open.remove(this)) {
        try (file) {
          blocks.releaseLock(id, Option.apply(task));
        } catch (IOException e) {
          throw new UncheckedIOException(e);
        }
      }
    }
  }
}
