package kindling.tensor;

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
import kindling.internal.OutOfLine;
import kindling.tensor.internal.DropoutMask;
import kindling.tensor.internal.LinearEpilogue;
import kindling.tensor.internal.Taps;
import kindling.tensor.internal.TensorAccess;
import org.jspecify.annotations.Nullable;

final class TensorAccessor implements TensorAccess {
  @Override
  public Strided data(Tensor tensor) {
    return tensor.data;
  }

  @Override
  public Tensor tensor(Strided data) {
    return new Tensor(data);
  }

  @Override
  public boolean isRecorded(Tensor tensor) {
    return tensor.requiresGrad() && Tape.isRecording();
  }

  @Override
  public Tensor record(
      String operation, Tensor out, Tensor input, UnaryOperator<Tensor> gradient, Tensor... saved) {
    return Tape.record(operation, out, input, gradient, saved);
  }

  @Override
  public Tensor record(
      String operation,
      Tensor out,
      List<Tensor> inputs,
      List<UnaryOperator<Tensor>> gradients,
      Tensor... saved) {
    @Nullable Edge[] edges = new Edge[inputs.size()];
    for (int i = 0; i < edges.length; i++) {
      edges[i] = Tape.edge(inputs.get(i), gradients.get(i), saved);
    }
    return Tape.record(operation, out, edges);
  }

  @Override
  public <T> T recording(Supplier<T> work) {
    return Tape.recording(true, work);
  }

  @Override
  public void gradients(Tensor output, List<Tensor> leaves, ObjIntConsumer<@Nullable Tensor> sink) {
    Backward.toSink(output, leaves, sink);
  }

  @Override
  public Draw draw(Rng rng, Draw.Distribution distribution, Layout positions) {
    return rng.next(distribution, positions);
  }

  @Override
  public <T> ValueAndGrad<T> valueAndGrad(Tensor value, T grad) {
    return new ValueAndGrad<>(value, grad);
  }

  @Override
  public Tensor random(Device device, DType dtype, Draw draw) {
    return Tensor.on(device, dtype).random(draw);
  }

  @Override
  public Tensor resample(Tensor x, int dim, Taps taps) {
    return Resampling.apply("resample", x, dim, taps);
  }

  @Override
  public Tensor attention(
      Tensor q,
      Tensor k,
      Tensor v,
      @Nullable Tensor mask,
      boolean causal,
      double scale,
      @Nullable DropoutMask dropout) {
    return Attending.attend(q, k, v, mask, causal, scale, dropout);
  }

  @Override
  public Tensor convolve(int axes, Tensor x, Tensor weight, @Nullable Tensor bias, Conv conv) {
    return new Convolving("conv" + axes + "d", axes, x, weight, bias, conv).forward(true);
  }

  @Override
  public @Nullable Tensor convolve(
      Tensor x, Tensor weight, @Nullable Tensor bias, Conv conv, Epilogue epilogue) {
    return new Convolving("conv2d", 2, x, weight, bias, conv).followedBy(epilogue);
  }

  @Override
  public Tensor rowMajor(Tensor x) {
    return Images.rowMajor(x);
  }

  @Override
  public Tensor linear(Tensor x, Tensor weight, @Nullable Tensor bias, LinearEpilogue epilogue) {
    return OutOfLine.get(() -> AffineMap.apply(x, weight, bias, epilogue));
  }
}
