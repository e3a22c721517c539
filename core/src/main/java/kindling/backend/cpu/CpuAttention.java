package kindling.backend.cpu;

import static java.util.Objects.requireNonNull;
import static kindling.backend.cpu.Domains.FLOAT;

import java.util.function.BiConsumer;
import kindling.DType;
import kindling.Layout;
import kindling.backend.Draw;
import kindling.backend.Strided;
import kindling.backend.TiledAttentionKernels;
import kindling.backend.Unary;
import kindling.backend.cpu.gemm.Matrix;
import kindling.backend.cpu.gemm.Tile;
import kindling.backend.cpu.threads.Threads;
import org.jspecify.annotations.Nullable;

/**
 * Shares the heads of short sequences among threads, each of which has a {@link HeadAttention}. The
 * results have the bits of the composed attention that longer sequences get.
 */
final class CpuAttention implements TiledAttentionKernels {
  @Override
  public boolean takes(Call call) {
    return call.scale() > 0
        && (call.mask() == null || call.mask().dtype() == DType.BOOL)
        && Math.max(longest(call), Math.max(call.query().size(3), call.value().size(3)))
            <= Tile.MAX_DEPTH;
  }

  private static long longest(Call call) {
    return call.packing() != null
        ? call.packing().longest()
        : Math.max(call.query().size(2), call.key().size(2));
  }

  /** The gradients need nothing from this pass, so any tensor serves as its moments. */
  @Override
  public Strided attend(Call call, Strided out) {
    forEachHead(call, false, (kernel, head) -> kernel.attend(head, head.of(out)));
    return out;
  }

  @Override
  public void gradients(
      Call call,
      Strided out,
      Strided moments,
      Strided upstream,
      Strided byQuery,
      Strided byKey,
      Strided byValue) {
    forEachHead(
        call,
        true,
        (kernel, head) ->
            kernel.gradients(
                head, head.of(upstream), head.of(byQuery), head.of(byKey), head.of(byValue)));
  }

  private static void forEachHead(
      Call call, boolean forGradients, BiConsumer<HeadAttention, Head> work) {
    PackedRows packing = call.packing();
    long[] starts = packing == null ? null : (long[]) CpuStorage.array(packing.starts());
    long heads = call.query().size(1);
    int longest = (int) longest(call);
    int width = (int) call.query().size(3);
    Threads.forRanges(
        heads * (packing == null ? call.query().size(0) : packing.starts().count() - 1),
        ReduceKernels.rowGrain((long) longest * longest * width / 8),
        (start, end) -> {
          Draw draw = call.dropout();
          Philox philox = draw == null ? null : new Philox(draw.seed(), draw.stream());
          try (HeadAttention kernel =
              new HeadAttention(
                  longest,
                  width,
                  (int) call.value().size(3),
                  call.causal(),
                  (float) call.scale(),
                  forGradients)) {
            for (long i = start; i < end; i++) {
              int row = (int) (i / heads);
              int first = starts == null ? 0 : (int) starts[row];
              int queries = (int) (starts == null ? call.query().size(2) : starts[row + 1] - first);
              int keys = starts == null ? (int) call.key().size(2) : queries;
              if (queries > 0) {
                work.accept(kernel, new Head(call, philox, row, i % heads, first, queries, keys));
              }
            }
          }
        });
  }

  /**
   * @param first the step at which a packed sequence begins
   */
  private record Head(
      Call call, @Nullable Philox philox, long row, long head, int first, int queries, int keys)
      implements HeadAttention.Head {
    private long start(Layout x, long step) {
      return x.offset()
          + (call.packing() == null ? row * x.stride(0) : 0)
          + head * x.stride(1)
          + step * x.stride(2);
    }

    Matrix<float[]> of(Strided x) {
      Layout layout = x.layout();
      return new Matrix<>(
          (float[]) CpuStorage.array(x),
          (int) start(layout, first),
          (int) layout.stride(2),
          (int) layout.stride(3));
    }

    @Override
    public Matrix<float[]> query() {
      return of(call.query());
    }

    @Override
    public Matrix<float[]> key() {
      return of(call.key());
    }

    @Override
    public Matrix<float[]> value() {
      return of(call.value());
    }

    @Override
    public void hide(int query, float[] scores, int at, int stride, int n) {
      Strided mask = call.mask();
      if (mask != null) {
        AttentionKernels.hide(
            (byte[]) CpuStorage.array(mask),
            (int) start(mask.layout(), query),
            (int) mask.layout().stride(3),
            scores,
            at,
            stride,
            n);
      }
    }

    @Override
    public boolean drops() {
      return philox != null;
    }

    @Override
    public void drawFactors(int query, float[] out, int at, int n) {
      Layout positions = requireNonNull(call.dropout()).positions();
      requireNonNull(philox)
          .fractions(
              call.packing() == null
                  ? start(positions, query)
                  : positions.offset()
                      + row * positions.stride(0)
                      + (head * queries + query) * keys,
              out,
              at,
              n);
      // One for a number above p, and otherwise zero, with no branch on it.
      FLOAT.shiftAndScale(out, at, (float) -call.p(), 1, out, at, n);
      FLOAT.map(Unary.RELU, out, at, out, at, n);
      FLOAT.map(Unary.SIGN, out, at, out, at, n);
      FLOAT.shiftAndScale(out, at, 0, call.p() == 1 ? 0 : (float) (1 / (1 - call.p())), out, at, n);
    }
  }
}
