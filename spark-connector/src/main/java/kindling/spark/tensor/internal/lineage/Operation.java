package kindling.spark.tensor.internal.lineage;

import java.util.List;
import java.util.function.Function;
import kindling.spark.tensor.internal.fusion.BlockKernel;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaRDD;

/**
 * How a tensor's blocks come from those of its inputs. It must not refer to a {@code
 * DistributedTensor}, which would keep that tensor's cached blocks for good.
 */
public sealed interface Operation {
  /**
   * Makes an RDD from the inputs', and may run jobs on them. The others are {@linkplain Fusion
   * fused}.
   */
  @FunctionalInterface
  non-sealed interface Builder extends Operation, Function<List<Lineage>, JavaRDD<Tensor>> {}

  /**
   * Block n comes from block n of each input.
   *
   * @param zipped how many of the inputs the kernel gets; its maker may read the others
   * @param recorded whether a {@link Gradient} may follow
   */
  record Blockwise(
      KernelKind kind,
      int zipped,
      boolean recorded,
      Function<List<Lineage>, BlockKernel<Tensor>> kernel)
      implements Operation {}

  /** The gradient by one input of a recorded operation. It reads that, and the gradient by that. */
  record Gradient(int input) implements Operation {}

  /**
   * The blocks of the one input.
   *
   * @param reread whether several passes will read them, which must not each compute them
   */
  record Alias(boolean reread) implements Operation {}
}
