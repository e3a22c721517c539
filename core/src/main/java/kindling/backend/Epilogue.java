package kindling.backend;

import org.jspecify.annotations.Nullable;

/**
 * What follows a convolution in scoring, and is done while its outputs are in the cache: batch
 * norm, a residual and a ReLU, in that order and each perhaps left out. It rounds as those
 * operations do by themselves.
 */
public record Epilogue(@Nullable Norm norm, @Nullable Strided residual, boolean relu) {
  /** {@code (y - center) * scale + shift}. The three have a value for each channel. */
  public record Norm(Strided center, Strided scale, Strided shift) {}
}
