package kindling.backend;

import org.jspecify.annotations.Nullable;

/**
 * Scaled dot-product attention in F32 that never stores its weights. Tensors are {@code [batch,
 * heads, steps, width]}, and an output's last axis is dense.
 */
public interface TiledAttentionKernels {
  /**
   * One use of attention.
   *
   * @param mask of the weights' shape: BOOL and true for a key that is seen, or else F32 and added
   *     to the scaled scores
   * @param dropout has a position for each weight, and those of a query's keys are neighbours; for
   *     packed sequences it has the first position of each
   */
  record Call(
      Strided query,
      Strided key,
      Strided value,
      @Nullable Strided mask,
      boolean causal,
      double scale,
      @Nullable Draw dropout,
      double p,
      @Nullable PackedRows packing) {}

  /**
   * Sequences that lie end to end along the steps of a batch of one, and each attend to themselves.
   *
   * @param starts the I64 step at which each begins, and then the number of steps
   */
  record PackedRows(Strided starts, long longest) {}

  /** Whether these kernels have room for heads and sequences of this size. */
  boolean takes(Call call);

  /** Gives what {@link #gradients} needs to compute the weights again. */
  Strided attend(Call call, Strided out);

  void gradients(
      Call call,
      Strided out,
      Strided moments,
      Strided upstream,
      Strided byQuery,
      Strided byKey,
      Strided byValue);
}
