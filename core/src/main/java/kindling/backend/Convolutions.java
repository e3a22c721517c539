package kindling.backend;

import org.jspecify.annotations.Nullable;

/**
 * A convolution and its two gradients. Each returns false, having written nothing, where the
 * backend has no kernel for its operands, and the caller then composes the result.
 */
public interface Convolutions {
  /** The weight is {@code [outputs, channels / groups, height, width]}. */
  boolean convolve(
      Strided images, Strided weight, @Nullable Strided bias, Window window, Strided out);

  /** The gradient of {@link #convolve} by its images. */
  boolean imageGradient(Strided upstream, Strided weight, Window window, Strided out);

  /** The gradient of {@link #convolve} by its weight. */
  boolean weightGradient(Strided images, Strided upstream, Window window, Strided out);
}
