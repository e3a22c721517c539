package kindling.tensor.internal;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.List;
import kindling.DType;
import kindling.backend.Draw;
import kindling.backend.Strided;
import kindling.backend.TiledAttentionKernels;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * One use of attention on a backend's tiled kernels, which store no weights. Its operands and
 * places are those of {@link DotProductAttention}. It records no history.
 */
public final class TiledAttention {
  private final TiledAttentionKernels kernels;
  private final TiledAttentionKernels.Call call;
  private final Strided out;
  private final Strided moments;

  private TiledAttention(
      TiledAttentionKernels kernels, TiledAttentionKernels.Call call, Strided out) {
    this.kernels = kernels;
    this.call = call;
    this.out = out;
    moments = kernels.attend(call, out);
  }

  /** What attention takes besides its three operands. */
  public record Settings(
      @Nullable Tensor mask, boolean causal, double scale, @Nullable DropoutMask dropout) {}

  /**
   * Writes the result to its place. Null, with nothing written, where there are no such kernels.
   */
  public static @Nullable TiledAttention run(
      Tensor query, Tensor key, Tensor value, Settings settings, Tensor place) {
    Tensor mask = settings.mask();
    DropoutMask dropout = settings.dropout();
    Draw draw = dropout == null ? null : dropout.draw();
    if (query.dtype() != DType.F32
        || query.dim() > 4
        || (mask != null && TENSORS.isRecorded(mask))
        || (dropout != null
            && (draw == null || draw.positions().rank() != 4 || draw.positions().stride(3) != 1))) {
      return null;
    }
    Strided q = batched(query);
    long[] weights = {q.size(0), q.size(1), q.size(2), key.size(-2)};
    return run(
        new TiledAttentionKernels.Call(
            q,
            batched(key),
            batched(value),
            mask == null ? null : TENSORS.data(mask).expand(weights),
            settings.causal(),
            settings.scale(),
            draw,
            dropout == null ? 0 : dropout.p(),
            null),
        batched(place));
  }

  private static @Nullable TiledAttention run(TiledAttentionKernels.Call call, Strided out) {
    TiledAttentionKernels kernels = out.backend().attention();
    return call.query().count() > 0 && call.value().count() > 0 && kernels.takes(call)
        ? new TiledAttention(kernels, call, out)
        : null;
  }

  private static Strided batched(Tensor x) {
    return TENSORS.data(x.dim() == 4 ? x : x.detach().unsqueeze(0));
  }

  /** Writes the gradients by the query, the key and the value to their places. */
  public void gradients(Tensor upstream, List<Tensor> places) {
    kernels.gradients(
        call,
        out,
        moments,
        batched(upstream),
        batched(places.get(0)),
        batched(places.get(1)),
        batched(places.get(2)));
  }

  /** Places for the gradients by some operands, with the gradients in them. */
  public List<Tensor> gradientsLike(Tensor upstream, List<Tensor> operands) {
    List<Tensor> places =
        operands.stream().map(x -> DotProductAttention.place(x, x.size(-1))).toList();
    gradients(upstream, places);
    return places;
  }

  /**
   * Attention within each of some sequences that lie end to end, in one launch and with a gradient.
   * Null where there are no such kernels.
   *
   * @param operands the query, the key and the value, each {@code [1, heads, steps, width]}
   * @param dropout has the first position of each sequence, from which its weights' positions count
   */
  public static @Nullable Tensor packed(
      List<Tensor> operands,
      TiledAttentionKernels.PackedRows packing,
      boolean causal,
      double scale,
      @Nullable Draw dropout,
      double p) {
    Tensor out = DotProductAttention.place(operands.get(0), operands.get(2).size(-1));
    List<Strided> data = operands.stream().map(TENSORS::data).toList();
    TiledAttention tiled =
        run(
            new TiledAttentionKernels.Call(
                data.get(0), data.get(1), data.get(2), null, causal, scale, dropout, p, packing),
            TENSORS.data(out));
    if (tiled == null) {
      return null;
    }
    SharedGradient<List<Tensor>> all =
        new SharedGradient<>(
            grad -> {
              SharedGradient.refuseSecondDerivative("attention");
              return tiled.gradientsLike(grad, operands);
            });
    return TENSORS.record(
        "attention",
        out,
        operands,
        List.of(
            grad -> all.apply(grad).get(0),
            grad -> all.apply(grad).get(1),
            grad -> all.apply(grad).get(2)),
        operands.get(0),
        operands.get(1),
        operands.get(2),
        out);
  }
}
