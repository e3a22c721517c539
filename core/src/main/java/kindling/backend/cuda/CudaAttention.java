package kindling.backend.cuda;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import kindling.DType;
import kindling.Layout;
import kindling.backend.Draw;
import kindling.backend.Strided;
import kindling.backend.TiledAttentionKernels;
import org.jspecify.annotations.Nullable;

/** Launches the kernels of attention.cu. */
final class CudaAttention implements TiledAttentionKernels {
  private static final String MODULE = "attention";

  /** As in attention.cu. */
  private static final int SIDE = 32;

  private static final int TEAM = 64;
  private static final int WIDEST = 128;

  private final Gpu gpu;

  CudaAttention(Gpu gpu) {
    this.gpu = gpu;
  }

  @Override
  public boolean takes(Call call) {
    long steps = Math.max(queries(call), keys(call));
    return Math.max(call.query().size(3), call.value().size(3)) <= WIDEST
        && sharedBytes(call, 4, 2) <= gpu.card().sharedBytes()
        && steps < Launch.INT_LIMIT
        && heads(call) * Launch.ceilDiv(steps, SIDE) < Launch.INT_LIMIT;
  }

  private static long queries(Call call) {
    return call.packing() == null ? call.query().size(2) : call.packing().longest();
  }

  private static long keys(Call call) {
    return call.packing() == null ? call.key().size(2) : call.packing().longest();
  }

  /** Of all the sequences together. */
  private static long heads(Call call) {
    long sequences =
        call.packing() == null ? call.query().size(0) : call.packing().starts().count() - 1;
    return sequences * call.query().size(1);
  }

  /** The width that the kernels pad a head to. */
  private static int width(Call call) {
    return Math.max(
        SIDE,
        CudaReductions.ceilingPowerOfTwo(
            Math.max(call.query().size(3), call.value().size(3)), WIDEST));
  }

  /** For so many sheets of a head's width, and so many of weights. */
  private static int sharedBytes(Call call, int wide, int square) {
    return (wide * (width(call) + 1) + square * (SIDE + 1)) * SIDE * Float.BYTES;
  }

  @Override
  public Strided attend(Call call, Strided out) {
    Strided moments = out.backend().allocate(DType.F32, new long[] {heads(call), queries(call), 2});
    long tiles = Launch.ceilDiv(queries(call), SIDE);
    try (DenseOperands dense = new DenseOperands(out.backend())) {
      Launch launch = start("attention_" + width(call), call, tiles, inputs(call, dense));
      strides(launch.writes(out), out, call).writes(moments);
      options(launch, call)
          .skip(4 * 4 + 1)
          .shared(sharedBytes(call, 3, 1))
          .run(heads(call) * tiles, 1, 1, TEAM);
    }
    return moments;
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
    long tiles = Launch.ceilDiv(Math.max(queries(call), keys(call)), SIDE);
    try (DenseOperands dense = new DenseOperands(out.backend())) {
      List<Strided> inputs = inputs(call, dense);
      Strided given = withDenseRows(upstream, dense);
      Strided deltas = dense.scratch(DType.F32, heads(call), queries(call));
      for (String kernel : List.of("attention_deltas", "attention_gradient_" + width(call))) {
        Launch launch = start(kernel, call, tiles, inputs);
        strides(launch.reads(out), out, call).reads(moments);
        strides(options(launch, call).reads(given), given, call);
        if (kernel.equals("attention_deltas")) {
          launch.skip(3 * 4).writes(deltas).run(heads(call) * tiles, 1, 1, 8 * SIDE);
        } else {
          List.of(byQuery, byKey, byValue)
              .forEach(place -> strides(launch.writes(place), place, call));
          launch.reads(deltas).shared(sharedBytes(call, 4, 2)).run(heads(call) * tiles, 2, 1, TEAM);
        }
      }
    }
  }

  private static List<Strided> inputs(Call call, DenseOperands dense) {
    return List.of(
        withDenseRows(call.query(), dense),
        withDenseRows(call.key(), dense),
        withDenseRows(call.value(), dense));
  }

  private static Strided withDenseRows(Strided x, DenseOperands dense) {
    return x.layout().stride(3) == 1 ? x : dense.read(x);
  }

  private Launch start(String kernel, Call call, long tiles, List<Strided> inputs) {
    Launch launch =
        gpu.launch(MODULE, kernel)
            .add(call.query().size(1))
            .add(tiles)
            .add(queries(call))
            .add(keys(call))
            .add(call.query().size(3))
            .add(call.value().size(3))
            .add(call.causal())
            .add(call.scale())
            .reads(call.packing() == null ? null : call.packing().starts());
    inputs.forEach(x -> strides(launch.reads(x), x, call));
    return launch;
  }

  /** The rest of a {@code Heads}, after its address. */
  @CanIgnoreReturnValue
  private static Launch strides(Launch launch, Strided x, Call call) {
    Layout layout = x.layout();
    return launch
        .add(call.packing() == null ? layout.stride(0) : 0)
        .add(layout.stride(1))
        .add(layout.stride(2));
  }

  /** The mask and the dropout. */
  private static Launch options(Launch launch, Call call) {
    Strided mask = call.mask();
    launch.reads(mask).add(mask != null && mask.dtype() != DType.BOOL);
    perWeight(launch, mask == null ? null : mask.layout());
    Draw draw = call.dropout();
    launch.dropout(draw, call.p()).add(draw == null ? 0 : draw.positions().offset());
    perWeight(launch, draw == null ? null : draw.positions());
    return launch;
  }

  private static void perWeight(Launch launch, @Nullable Layout layout) {
    for (int axis = 0; axis < 4; axis++) {
      launch.add(layout == null || axis >= layout.rank() ? 0 : layout.stride(axis));
    }
  }
}
