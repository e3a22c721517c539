package kindling.spark.tensor.internal.lineage;

import java.util.List;
import java.util.Objects;
import kindling.Device;
import kindling.spark.tensor.internal.TaskThreads;
import kindling.spark.tensor.internal.fusion.BlockKernel;
import kindling.spark.tensor.internal.fusion.RecordedBlock;
import kindling.spark.tensor.internal.lineage.Operation.Alias;
import kindling.spark.tensor.internal.lineage.Operation.Blockwise;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;

/**
 * An {@link Expression}'s RDD or kernel, and the lineages that it is built on. The chain ends at a
 * {@link Snapshot}, so it stays short, and Spark frees the cached blocks behind a snapshot once no
 * tensor refers to them. {@link Replay} builds it.
 */
public final class Lineage {
  public final Expression expression;
  private final @Nullable StorageLevel level;

  /** Null until a replay asks for it, and again once the snapshot is filled. */
  private @Nullable Operands operands;

  private final boolean cut;
  private @Nullable Snapshot snapshot;
  private volatile boolean built;
  private @Nullable BlockKernel<Tensor> kernel;

  /** Null for an operation that is fused into those that read it. */
  private @Nullable JavaRDD<Tensor> rdd;

  /** How many callers want the blocks stored for now, and the RDD that does so. */
  private int holds;

  private @Nullable JavaRDD<Object> held;

  private record Operands(List<Lineage> inputs, Operation operation) {}

  /** For a replay, which finds its inputs through the expression, and caches nothing. */
  private Lineage(Expression expression) {
    this.expression = expression;
    level = null;
    cut = expression.step.cut();
  }

  /** For a new tensor, which is cached at {@code level} if that is given. */
  public Lineage(Expression expression, List<Lineage> inputs, @Nullable StorageLevel level) {
    this.expression = expression;
    this.level = level;
    operands = new Operands(inputs, expression.step.operation());
    cut = expression.step.cut();
  }

  /** The blocks, in the order of their numbers. The lineage is built. */
  public synchronized JavaRDD<Tensor> rdd() {
    if (holds > 0) {
      return source().map(RecordedBlock::valueOf);
    }
    return rdd == null ? fused() : rdd;
  }

  private JavaRDD<Tensor> fused() {
    return Fusion.blocks(this, false).map(RecordedBlock::valueOf);
  }

  /** The same for a program to read, where a block that is held may be a {@link RecordedBlock}. */
  synchronized JavaRDD<?> source() {
    if (holds == 0) {
      return rdd();
    }
    if (held == null) {
      held =
          operation() instanceof Blockwise step && step.recorded()
              ? Fusion.blocks(this, true).map(block -> ((RecordedBlock) block).onHost())
              : storable(rdd == null ? fused() : rdd).map(block -> block);
      held.setName("shared " + expression).persist(StorageLevel.MEMORY_AND_DISK());
      Snapshot.countStored(expression.bytes(), false);
    }
    return held;
  }

  synchronized void hold() {
    holds++;
  }

  synchronized void release() {
    if (--holds == 0 && held != null) {
      held.unpersist(false);
      held = null;
    }
  }

  boolean isBuilt() {
    return built;
  }

  synchronized boolean isFusible() {
    return rdd == null && holds == 0;
  }

  /** Whether its blocks are kept once they are computed. */
  synchronized boolean isStored() {
    return cut || level != null || holds > 0;
  }

  boolean isCostly() {
    Operation operation = operation();
    if (operation instanceof Operation.Builder) {
      return expression.local == null;
    }
    return operation instanceof Blockwise step
        ? step.kind().isCostly()
        : !(operation instanceof Alias) && inputs().get(0).isCostly();
  }

  /** How many of its first inputs are read block by block, in the task that computes it. */
  int zipped() {
    Operation operation = operation();
    return operation instanceof Blockwise step
        ? step.zipped()
        : operation instanceof Operation.Builder ? 0 : inputs().size();
  }

  public @Nullable StorageLevel level() {
    return level;
  }

  /** Whether it has a snapshot that lacks blocks. Finding out takes a job. */
  synchronized boolean hasLostBlocks() {
    return snapshot != null && snapshot.missing().length > 0;
  }

  synchronized boolean hasSnapshot() {
    return snapshot != null;
  }

  List<Lineage> inputs() {
    return operands().inputs();
  }

  Operation operation() {
    return operands().operation();
  }

  synchronized BlockKernel<Tensor> kernel() {
    return Objects.requireNonNull(kernel, "the lineage is not built");
  }

  private synchronized Operands operands() {
    if (operands == null) {
      Expression.Step step = expression.step;
      operands =
          new Operands(
              step.inputs().stream().map(x -> x.lineage.get(() -> new Lineage(x))).toList(),
              step.operation());
    }
    return operands;
  }

  /** Makes the kernel or the RDD, or fills its snapshot again. The inputs are built. */
  synchronized void build() {
    Operands from = operands;
    // Another thread may have built it, or have begun a later replay.
    if (from == null || (built && !cut) || !from.inputs().stream().allMatch(Lineage::isBuilt)) {
      return;
    }
    if (from.operation() instanceof Blockwise step) {
      kernel = step.kernel().apply(from.inputs());
      Fusion.requireClasses(expression.spark, "a function on blocks", kernel);
    }
    if (from.operation() instanceof Operation.Builder builder) {
      store(builder.apply(from.inputs()));
    } else if (cut || level != null) {
      store(fused());
    }
    built = true;
  }

  private void store(JavaRDD<Tensor> computed) {
    JavaRDD<Tensor> blocks = computed;
    if (cut) {
      Snapshot store = snapshot == null ? new Snapshot(expression) : snapshot;
      store.fill(storable(blocks));
      snapshot = store;
      operands = null;
      kernel = null;
      blocks = store.toJavaRDD();
    }
    if (rdd == null) {
      rdd = level == null ? blocks : storable(blocks).setName(expression.toString()).persist(level);
    }
    if (cut || level != null) {
      Snapshot.countStored(expression.bytes(), cut);
    }
  }

  /** Each block on the host, in memory of its own. */
  public static JavaRDD<Tensor> storable(JavaRDD<Tensor> blocks) {
    return blocks.map(
        block -> {
          TaskThreads.limit();
          Tensor onHost = block.to(Device.CPU);
          return TensorMemory.fillsStorage(block) ? onHost : onHost.copy();
        });
  }

  public synchronized void unpersist() {
    // A snapshot may be needed by tensors that were built on this one.
    if (rdd != null && level != null) {
      rdd.unpersist(false);
    }
    if (held != null) {
      held.unpersist(false);
    }
  }

  /** Frees the snapshot of a tensor that nothing will read again, but for a replay. */
  public synchronized void dropSnapshot() {
    if (snapshot != null) {
      snapshot.unpersist(false);
    }
  }
}
