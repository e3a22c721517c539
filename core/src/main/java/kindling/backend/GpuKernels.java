package kindling.backend;

import java.util.List;
import kindling.DType;
import org.jspecify.annotations.Nullable;

/**
 * The kernels that only a GPU has, because there each launch and each pass over memory is dear.
 * They take F32 operands that are not empty, and write dense outputs.
 */
public interface GpuKernels {
  /** The kernels for a tensor, or null if it is not a GPU's F32 tensor with elements. */
  static @Nullable GpuKernels of(Strided x) {
    return x.dtype() == DType.F32 && x.count() > 0 ? x.backend().gpuKernels() : null;
  }

  /**
   * {@link Backend#gemm}, and then a ReLU if asked for. The factors may both be BF16, while the
   * addend and the output are F32.
   */
  void product(Strided a, Strided b, @Nullable Strided addend, boolean relu, Strided out);

  /**
   * Maps {@code [rows, columns]} of an upstream gradient and of what an activation saved into
   * {@code out}, and sums each column of that, which is the gradient of the bias before the
   * activation.
   */
  void activationGradient(
      Binary function, Strided upstream, Strided saved, Strided out, Strided sums);

  /**
   * The sum of the cross-entropies of {@code [rows, classes]} logits, and its derivative by them.
   * False if a row is too long.
   *
   * @param labels of any dtype; one that is neither a class nor {@code ignored} is refused
   * @param totals two F64 values: the loss again, and how many labels were not ignored
   */
  boolean summedCrossEntropy(
      Strided logits,
      Strided labels,
      long ignored,
      Refusal invalid,
      Strided slopes,
      Strided loss,
      Strided totals);

  /**
   * Writes each tensor's sum of squares in F64, and after those the F64 values of {@code extra}.
   * The tensors may be empty, and there is at least one.
   */
  void squares(List<Strided> tensors, Strided extra, Strided out);

  /**
   * Zero where the draw's uniform number is at most {@code p}, and otherwise {@code 1 / (1 - p)}.
   * The positions rise along the output.
   *
   * @param starts if given, the I64 lines of {@code out} at which some runs begin, and then the
   *     number of lines. The draw then has the first position of each run.
   */
  void dropoutFactors(Draw draw, double p, @Nullable Strided starts, Strided out);

  /** Convolutions that round both factors to BF16. They may decline, as fused kernels do. */
  Convolutions roundingConvolutions();
}
