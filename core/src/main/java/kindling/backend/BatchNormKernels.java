package kindling.backend;

import org.jspecify.annotations.Nullable;

/**
 * Batch norm of an F32 {@code [rows, channels, positions]}. Every other operand has that shape, or
 * a value for each channel. Outputs are dense, and lie in the order of {@code x}.
 */
public interface BatchNormKernels {
  /** A mean and a variance for each channel. */
  record Moments(Strided mean, Strided variance) {}

  /** The running moments, and where to write those that follow them. */
  record Running(Moments current, double momentum, Moments next) {}

  /** Whether these kernels take a tensor of this size and order. */
  boolean takes(Strided x);

  /** The variance is the biased one, and the running variance moves toward the unbiased one. */
  void moments(Strided x, Moments out, @Nullable Running running);

  void normalize(
      Strided x, Moments moments, double epsilon, Strided weight, Strided bias, Strided out);

  /** The gradients by the weight and the bias. */
  record Affine(Strided byWeight, Strided byBias) {}

  /**
   * The gradients of {@link #normalize}.
   *
   * @param byInput if given, gets the gradient by {@code x}, whose own the moments must be
   */
  void gradients(
      Strided upstream,
      Strided x,
      Moments moments,
      double epsilon,
      Strided weight,
      Affine out,
      @Nullable Strided byInput);
}
