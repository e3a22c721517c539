package kindling.backend;

import org.jspecify.annotations.Nullable;

/**
 * The kernels over sliding windows. Images are {@code [batch, channels, height, width]}, in F32,
 * F64 or I64. No operand is empty, and outputs are dense. An F32 output may instead be {@link
 * ChannelsLast}: for a convolution that prefers it, and for the pooling of such images.
 *
 * <p>{@link #unpool} is fused: it returns false, having written nothing, where the backend has no
 * kernel for its operands.
 */
public interface Windows extends Convolutions {
  /**
   * Writes what each tap reads at each position, with zero for padding, as {@code [batch, channels,
   * taps, positions]}.
   */
  void unfold(Strided images, Window window, Strided columns);

  /** The transpose of {@link #unfold}: each element becomes the sum of the places that read it. */
  void fold(Strided columns, Window window, Strided images);

  /**
   * The largest element of each window, and its I32 place in its row-major plane: the first of
   * equal values, or the last NaN. Padding takes no part, and no window is all padding.
   */
  void maxPool(Strided images, Window window, Strided values, Strided places);

  /**
   * Multiplies one axis of an F32 or F64 tensor of any rank by a sparse matrix. Position p becomes
   * the sum of {@code weights[e] * x[columns[e]]}, for e from {@code starts[p]} up to {@code
   * starts[p + 1]}. The three are dense; the weights have the dtype of x, and the others are I32.
   */
  void resample(Strided x, int axis, Strided starts, Strided columns, Strided weights, Strided out);

  /** Whether a convolution of images with so many channels is quickest on {@link ChannelsLast}. */
  default boolean prefersChannelsLast(long channels, Strided weight, Window window) {
    return false;
  }

  /** A convolution that {@link #prefersChannelsLast}, and then its epilogue. */
  default void convolveChannelsLast(
      Strided images,
      Strided weight,
      @Nullable Strided bias,
      Window window,
      @Nullable Epilogue epilogue,
      Strided out) {
    throw new UnsupportedOperationException();
  }

  /** Makes each element the sum of the values that have its place, as {@link #maxPool} gives it. */
  default boolean unpool(Strided values, Strided places, Window window, Strided images) {
    return false;
  }
}
