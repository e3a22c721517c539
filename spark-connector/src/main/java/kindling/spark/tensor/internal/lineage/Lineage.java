package kindling.spark.tensor.internal.lineage;

import java.util.List;
import java.util.Objects;
import kindling.Device;
import kindling.spark.tensor.internal.TaskThreads;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.storage.StorageLevel;
import org.jspecify.annotations.Nullable;

/**
 * An {@link Expression}'s RDD, and the lineages that it is built on. The chain ends at a {@link
 * Snapshot}, so it stays short, and Spark frees the cached blocks behind a snapshot once no tensor
 * refers to them. {@link Replay} builds it.
 */
public final class Lineage {
  public final Expression expression;
  private final @Nullable StorageLevel level;

  /** Null until a replay asks for it, and again once the snapshot is filled. */
  private @Nullable Operands operands;

  private final boolean cut;
  private @Nullable Snapshot snapshot;
  private volatile @Nullable JavaRDD<Tensor> rdd;

  private record Operands(List<Lineage> inputs, Expression.Builder builder) {}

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
    operands = new Operands(inputs, expression.step.builder());
    cut = expression.step.cut();
  }

  /** The blocks, in the order of their numbers. */
  public JavaRDD<Tensor> rdd() {
    return Objects.requireNonNull(rdd, "the lineage is not built");
  }

  boolean isBuilt() {
    return rdd != null;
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

  synchronized List<Lineage> inputs() {
    return operands().inputs();
  }

  private Operands operands() {
    if (operands == null) {
      Expression.Step step = expression.step;
      operands =
          new Operands(
              step.inputs().stream().map(x -> x.lineage.get(() -> new Lineage(x))).toList(),
              step.builder());
    }
    return operands;
  }

  /** Makes the RDD, or fills its snapshot again. The inputs are built. */
  synchronized void build() {
    Operands from = operands;
    // Another thread may have built it, or have begun a later replay.
    if (from == null
        || (rdd != null && !cut)
        || !from.inputs().stream().allMatch(Lineage::isBuilt)) {
      return;
    }
    JavaRDD<Tensor> blocks = from.builder().apply(from.inputs());
    if (cut) {
      Snapshot store = snapshot == null ? new Snapshot(expression) : snapshot;
      store.fill(storable(blocks));
      snapshot = store;
      operands = null;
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

  public void unpersist() {
    JavaRDD<Tensor> blocks = rdd;
    // An RDD that is not cached may be a snapshot, which only the garbage collector releases.
    if (blocks != null && !(blocks.rdd() instanceof Snapshot)) {
      blocks.unpersist(false);
    }
  }
}
