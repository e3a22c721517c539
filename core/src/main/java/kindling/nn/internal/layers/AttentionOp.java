package kindling.nn.internal.layers;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.List;
import kindling.tensor.Tensor;
import kindling.tensor.internal.DotProductAttention;
import kindling.tensor.internal.DropoutMask;
import kindling.tensor.internal.SharedGradient;
import kindling.tensor.internal.TiledAttention;
import org.jspecify.annotations.Nullable;

/** Scaled dot-product attention of sequences to themselves, as one operation in F32 or F64. */
final class AttentionOp {
  private static final String NAME = "attention";

  private final Tensor projections;
  private final long heads;
  private final double scale;
  private final @Nullable DropoutMask dropout;

  /**
   * Stores the operands; {@link #run} computes.
   *
   * @param projections {@code [rows, steps, 3 * width]}: queries, keys and values
   * @param dropout factors {@code [rows, heads, steps, steps]} on the attention weights
   */
  AttentionOp(Tensor projections, long heads, @Nullable DropoutMask dropout) {
    this.projections = projections.contiguous();
    this.heads = heads;
    this.scale = 1 / Math.sqrt((double) projections.size(2) / 3 / (double) heads);
    this.dropout = dropout;
  }

  /** {@code [rows, steps, width]}. {@code padded} is BOOL {@code [rows, steps]}. */
  Tensor run(boolean causal, @Nullable Tensor padded) {
    Tensor given = projections.detach();
    Tensor seen = padded == null ? null : padded.logicalNot().unsqueeze(1).unsqueeze(1);
    Tensor out = blank(given.size(0), given.size(1), given.size(2) / 3);
    TiledAttention tiled =
        TiledAttention.run(
            part(given, 0),
            part(given, 1),
            part(given, 2),
            new TiledAttention.Settings(seen, causal, scale, dropout),
            byHeads(out));
    if (tiled != null) {
      return TENSORS.record(
          NAME, out, projections, grad -> gradient(grad, tiled), projections, out);
    }
    DotProductAttention attention =
        new DotProductAttention(
            part(given, 0),
            part(given, 1),
            part(given, 2),
            seen,
            causal,
            scale,
            dropout == null ? null : dropout.factors().get());
    attention.result(byHeads(out));
    return TENSORS.record(NAME, out, projections, grad -> gradient(grad, attention), projections);
  }

  /** The queries, keys or values as a view {@code [rows, heads, steps, width / heads]}. */
  private Tensor part(Tensor all, int index) {
    return all.view(all.size(0), all.size(1), 3, heads, all.size(2) / 3 / heads)
        .select(2, index)
        .transpose(1, 2);
  }

  /** {@code [rows, steps, width]} as {@code [rows, heads, steps, width / heads]}. */
  private Tensor byHeads(Tensor x) {
    return x.reshape(x.size(0), x.size(1), heads, x.size(2) / heads).transpose(1, 2);
  }

  private Tensor blank(long... shape) {
    return TENSORS.tensor(TENSORS.data(projections).backend().allocate(projections.dtype(), shape));
  }

  /** Writes the three gradients straight into their columns of one tensor. */
  private Tensor gradient(Tensor grad, DotProductAttention attention) {
    SharedGradient.refuseSecondDerivative(NAME);
    Tensor upstream = byHeads(grad);
    Tensor byScores = attention.scoreGradient(upstream);
    Tensor all = blank(projections.shape());
    attention.queryGradient(byScores, part(all, 0));
    attention.keyGradient(byScores, part(all, 1));
    attention.valueGradient(upstream, part(all, 2));
    return all;
  }

  private Tensor gradient(Tensor grad, TiledAttention tiled) {
    SharedGradient.refuseSecondDerivative(NAME);
    Tensor all = blank(projections.shape());
    tiled.gradients(byHeads(grad), List.of(part(all, 0), part(all, 1), part(all, 2)));
    return all;
  }
}
