package kindling.nn.internal.layers;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Scaled dot-product attention of sequences to themselves, as one operation in F32 or F64. */
final class AttentionOp {
  private static final String NAME = "attention";

  private final Tensor projections;
  private final long heads;
  private final double scale;
  private final @Nullable Tensor dropout;

  /**
   * Stores the operands; {@link #run} computes.
   *
   * @param projections {@code [rows, steps, 3 * width]}: queries, keys and values
   * @param dropout factors {@code [rows, heads, steps, steps]} on the attention weights
   */
  AttentionOp(Tensor projections, long heads, @Nullable Tensor dropout) {
    this.projections = projections.contiguous();
    this.heads = heads;
    this.scale = 1 / Math.sqrt((double) projections.size(2) / 3 / (double) heads);
    this.dropout = dropout;
  }

  /** {@code [rows, steps, width]}. {@code padded} is dense BOOL {@code [rows, steps]}. */
  Tensor run(boolean causal, @Nullable Tensor padded) {
    Tensor given = projections.detach();
    Tensor scores = part(given, 0).matmul(part(given, 1).transpose(2, 3));
    Tensor weights = softmax(scores, causal, padded);
    Tensor kept = dropped(weights);
    Tensor out = blank(given.size(0), given.size(1), given.size(2) / 3);
    multiply(kept, part(given, 2), byHeads(out));
    return TENSORS.record(
        NAME, out, projections, grad -> gradient(grad, weights, kept), projections);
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

  /** Writes each head's product straight into that head's columns of {@code place}. */
  private static void multiply(Tensor a, Tensor b, Tensor place) {
    Strided out = TENSORS.data(place);
    if (!out.backend().fused().productInto(TENSORS.data(a), TENSORS.data(b), out)) {
      out.backend().copy(TENSORS.data(a.matmul(b)), out);
    }
  }

  private Tensor dropped(Tensor weights) {
    return dropout == null ? weights : weights.mul(dropout);
  }

  private Tensor softmax(Tensor scores, boolean causal, @Nullable Tensor padded) {
    Strided data = TENSORS.data(scores);
    Strided marks = padded == null ? null : TENSORS.data(padded);
    if (scores.numel() == 0
        || data.backend().fused().attentionSoftmax(scale, causal, marks, data)) {
      return scores;
    }
    Tensor steps = Tensor.on(scores.device(), DType.I64).arange(scores.size(3));
    Tensor hidden = causal ? steps.gt(steps.unsqueeze(1)) : steps.lt(0);
    if (padded != null) {
      hidden = hidden.logicalOr(padded.unsqueeze(1).unsqueeze(1));
    }
    // The second fill replaces the NaN of a query that sees no key.
    return scores
        .mul(scale)
        .maskedFill(hidden, Double.NEGATIVE_INFINITY)
        .softmax(3)
        .maskedFill(hidden, 0);
  }

  private Tensor gradient(Tensor grad, Tensor weights, Tensor kept) {
    SharedGradient.refuseSecondDerivative(NAME);
    Tensor given = projections.detach();
    Tensor upstream = byHeads(grad);
    Tensor byWeights = dropped(upstream.matmul(part(given, 2).transpose(2, 3)));
    Tensor byScores = softmaxGradient(byWeights, weights);
    Strided scaled = TENSORS.data(byScores);
    scaled.backend().map(Binary.MUL, scaled, Scalar.of(scale), scaled);
    Tensor all = blank(given.shape());
    multiply(byScores, part(given, 1), part(all, 0));
    multiply(byScores.transpose(2, 3), part(given, 0), part(all, 1));
    multiply(kept.transpose(2, 3), upstream, part(all, 2));
    return all;
  }

  private static Tensor softmaxGradient(Tensor upstream, Tensor weights) {
    Strided result = TENSORS.data(weights);
    Strided out = result.backend().allocate(weights.dtype(), weights.shape());
    return weights.numel() == 0
            || out.backend().fused().softmaxGradient(false, TENSORS.data(upstream), result, out)
        ? TENSORS.tensor(out)
        : upstream.sub(upstream.mul(weights).sum(3, true)).mul(weights);
  }
}
