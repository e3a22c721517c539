package kindling.tensor.internal;

import java.util.List;
import java.util.function.ObjIntConsumer;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import kindling.DType;
import kindling.Device;
import kindling.Layout;
import kindling.backend.Draw;
import kindling.backend.Epilogue;
import kindling.backend.Strided;
import kindling.internal.Accessors;
import kindling.tensor.Conv;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.ValueAndGrad;
import org.jspecify.annotations.Nullable;

/** The package-private side of tensors. */
public interface TensorAccess {
  TensorAccess TENSORS = Accessors.open(TensorAccess.class, Tensor.class, "TensorAccessor");

  Strided data(Tensor tensor);

  /** A tensor with no gradient history. */
  Tensor tensor(Strided data);

  /** Whether operations on this tensor are being recorded for a backward pass. */
  boolean isRecorded(Tensor tensor);

  /**
   * Makes {@code out} a differentiable function of {@code input}; the gradient may read {@code
   * saved}.
   */
  Tensor record(
      String operation, Tensor out, Tensor input, UnaryOperator<Tensor> gradient, Tensor... saved);

  /** The same for several inputs, with a gradient for each. Only those that are needed are run. */
  Tensor record(
      String operation,
      Tensor out,
      List<Tensor> inputs,
      List<UnaryOperator<Tensor>> gradients,
      Tensor... saved);

  /** Runs {@code work} with recording on, even inside the caller's {@code noGrad}. */
  <T> T recording(Supplier<T> work);

  /**
   * Gives the sink the gradient of a scalar for each of some distinct leaves, with the leaf's
   * place, as soon as it is complete. It is null for a leaf that the scalar does not depend on.
   */
  void gradients(Tensor output, List<Tensor> leaves, ObjIntConsumer<@Nullable Tensor> sink);

  /** Takes a generator's next draw. */
  Draw draw(Rng rng, Draw.Distribution distribution, Layout positions);

  <T> ValueAndGrad<T> valueAndGrad(Tensor value, T grad);

  /** Random numbers on a device, at the positions that the draw names. */
  Tensor random(Device device, DType dtype, Draw draw);

  /** Makes each position along a dimension from the taps. It is differentiable. */
  Tensor resample(Tensor x, int dim, Taps taps);

  /**
   * {@link Tensor#scaledDotProductAttention} of operands with at least three dimensions, where the
   * heads of k and v divide those of q. Swapping the result's heads and steps makes it dense.
   *
   * @param dropout multiplies the weights
   */
  Tensor attention(
      Tensor q,
      Tensor k,
      Tensor v,
      @Nullable Tensor mask,
      boolean causal,
      double scale,
      @Nullable DropoutMask dropout);

  /**
   * A layer's convolution over one, two or three axes. Its result may be {@link
   * kindling.backend.ChannelsLast}, and must go through {@link #rowMajor} before a user sees it.
   */
  Tensor convolve(int axes, Tensor x, Tensor weight, @Nullable Tensor bias, Conv conv);

  /** The same over two axes with an epilogue and no gradient, or null if no kernel does that. */
  @Nullable Tensor convolve(
      Tensor x, Tensor weight, @Nullable Tensor bias, Conv conv, Epilogue epilogue);

  /** A copy of a tensor that lies in channels-last storage, and otherwise the tensor itself. */
  Tensor rowMajor(Tensor x);

  /** {@link Tensor#linear} and then the epilogue, with fewer passes over the result. */
  Tensor linear(Tensor x, Tensor weight, @Nullable Tensor bias, LinearEpilogue epilogue);
}
