package kindling.backend.checks;

import static java.util.Objects.requireNonNull;
import static kindling.backend.checks.Closeness.OF_LARGEST;
import static kindling.backend.checks.FusedChecks.withGradients;
import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import kindling.DType;
import kindling.Device;
import kindling.Layout;
import kindling.backend.Draw;
import kindling.backend.TiledAttentionKernels;
import kindling.tensor.AttentionOptions;
import kindling.tensor.Autograd;
import kindling.tensor.GradOptions;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.internal.DropoutMask;
import kindling.tensor.internal.TiledAttention;

/** Attention in tiles against the CPU's, which stores its weights. */
final class AttentionChecks {
  private final Agreement agreement;
  private final Samples samples = new Samples();

  AttentionChecks(Agreement agreement) {
    this.agreement = agreement;
  }

  void run() {
    AttentionOptions plain = AttentionOptions.defaults();
    // Each of the kernels' widths, one that is too wide for them, and values of another width.
    for (long[] widths : new long[][] {{7, 7}, {32, 20}, {64, 64}, {40, 100}, {130, 3}}) {
      check("plain", x -> plain, 1, 1, 35, 37, widths[0], widths[1]);
    }
    check("causal", x -> plain.causal(true), 2, 2, 70, 70, 8, 8);
    check("causal", x -> plain.causal(true), 1, 1, 20, 70, 8, 8);
    check("causal", x -> plain.causal(true), 1, 1, 70, 20, 8, 8);
    check("a negative scale", x -> plain.scale(-0.3), 1, 2, 5, 6, 8, 8);
    check("dropout", x -> plain.dropout(0.3, Rng.of(5)), 2, 2, 33, 39, 8, 8);
    check(
        "a mask that hides all from some",
        x -> plain.mask(Tensor.arange(33 * 40).remainder(97).gt(60).reshape(33, 40).to(x.device())),
        1,
        2,
        33,
        40,
        8,
        8);
    check(
        "a mask of the lowest float",
        x ->
            plain.mask(
                Tensor.arange(5 * 40)
                    .remainder(97)
                    .lt(60)
                    .reshape(5, 40)
                    .to(DType.F32)
                    .mul(-Float.MAX_VALUE)
                    .to(x.device())),
        1,
        2,
        5,
        40,
        8,
        8);
    packed(false, 8, 3, 0, 40, 1);
    packed(true, 8, 34, 5);
    if (agreement.scale() == Scale.LARGE) {
      check("dropout", x -> plain.dropout(0.1, Rng.of(5)), 8, 12, 128, 128, 64, 64);
      check("causal", x -> plain.causal(true), 1, 3, 2_001, 2_001, 128, 128);
      packed(true, 64, 300, 17, 129, 512, 64);
    }
    agreement.check(
        "a second derivative of attention",
        OF_LARGEST,
        x -> {
          Tensor total = x[0].scaledDotProductAttention(x[0], x[0]).square().sum();
          Tensor first =
              Autograd.grad(total, List.of(x[0]), GradOptions.defaults().createGraph(true)).get(0);
          return withGradients(first, x);
        },
        samples.normal(DType.F32, 2, 5, 4).requireGrad());
  }

  private void check(
      String what,
      Function<Tensor, AttentionOptions> options,
      long batch,
      long heads,
      long queries,
      long keys,
      long width,
      long valueWidth) {
    Tensor query = samples.normal(DType.F32, batch, heads, queries, width).requireGrad();
    Tensor value = samples.normal(DType.F32, batch, heads, keys, valueWidth).requireGrad();
    agreement.check(
        "attention of %s to %s, %s".formatted(Samples.text(query), Samples.text(value), what),
        OF_LARGEST,
        x -> withGradients(x[0].scaledDotProductAttention(x[1], x[2], options.apply(x[0])), x),
        query,
        samples.normal(DType.F32, batch, heads, keys, width).requireGrad(),
        value);
  }

  /** With dropout. The CPU takes the sequences one at a time. */
  private void packed(boolean causal, long width, long... lengths) {
    long heads = 2;
    long[] starts = new long[lengths.length + 1];
    Arrays.setAll(starts, i -> Arrays.stream(lengths, 0, i).sum());
    Draw draw =
        new Draw(
            Draw.Distribution.UNIFORM,
            3,
            4,
            Layout.strided(new long[] {lengths.length}, new long[] {1L << 32}, 5L << 32));
    Tensor[] operands = new Tensor[3];
    Arrays.setAll(
        operands,
        i -> samples.normal(DType.F32, 1, heads, starts[lengths.length], width).requireGrad());
    agreement.check(
        "attention within sequences of " + Arrays.toString(lengths),
        OF_LARGEST,
        x -> {
          Device device = x[0].device();
          if (device.isCuda()) {
            TiledAttentionKernels.PackedRows packing =
                new TiledAttentionKernels.PackedRows(
                    TENSORS.data(Tensor.of(starts).to(device)),
                    Arrays.stream(lengths).max().orElseThrow());
            return withGradients(
                requireNonNull(TiledAttention.packed(List.of(x), packing, causal, 0.2, draw, 0.25)),
                x);
          }
          List<Tensor> each = new ArrayList<>();
          for (int i = 0; i < lengths.length; i++) {
            long[] shape = {1, heads, lengths[i], lengths[i]};
            Draw own = draw.at(Layout.strided(shape, Layout.of(shape).strides(), (5L + i) << 32));
            each.add(
                TENSORS.attention(
                    x[0].narrow(2, starts[i], lengths[i]),
                    x[1].narrow(2, starts[i], lengths[i]),
                    x[2].narrow(2, starts[i], lengths[i]),
                    null,
                    causal,
                    0.2,
                    DropoutMask.of(own, 0.25, device, DType.F32, DType.F32, shape)));
          }
          return withGradients(Tensor.cat(each, 2), x);
        },
        operands);
  }
}
