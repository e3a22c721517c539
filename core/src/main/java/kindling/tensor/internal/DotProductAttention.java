package kindling.tensor.internal;

import static java.lang.Double.NEGATIVE_INFINITY;
import static kindling.tensor.internal.TensorAccess.TENSORS;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;
import org.jspecify.annotations.Nullable;

/**
 * The arithmetic of one use of scaled dot-product attention, and of its gradients. The operands are
 * checked, F32 or F64, and {@code [..., heads, steps, width]} with the same leading sizes.
 *
 * <p>A result is written to a <i>place</i> that the caller gives, whose last axis is dense. So the
 * heads can lie side by side in memory, as the next linear layer needs them.
 */
public final class DotProductAttention {
  private final Tensor query;
  private final Tensor key;
  private final Tensor value;
  private final @Nullable Tensor mask;
  private final boolean causal;
  private final double scale;
  private final @Nullable Tensor dropout;
  private final Tensor weights;
  private final Tensor kept;

  /**
   * Computes the weights. They are recorded for a backward pass if the operands are.
   *
   * @param mask BOOL and true for a key that is seen, or else added to the scaled scores
   * @param dropout factors on the weights
   */
  public DotProductAttention(
      Tensor query,
      Tensor key,
      Tensor value,
      @Nullable Tensor mask,
      boolean causal,
      double scale,
      @Nullable Tensor dropout) {
    this.query = query;
    this.key = key;
    this.value = value;
    this.mask = mask;
    this.causal = causal;
    this.scale = scale;
    this.dropout = dropout;
    weights = softmax(Precision.full(() -> query.matmul(key.transpose(-1, -2))));
    kept = dropped(weights);
  }

  /** A place {@code [..., heads, steps, width]} that is dense once heads and steps are swapped. */
  public static Tensor place(Tensor like, long width) {
    long[] shape = swapped(TENSORS.data(like)).layout().shape();
    shape[shape.length - 1] = width;
    return TENSORS.tensor(swapped(TENSORS.data(like).backend().allocate(like.dtype(), shape)));
  }

  /** Like the gradients below, it gives its place, or a new tensor if the operands are recorded. */
  @CanIgnoreReturnValue
  public Tensor result(Tensor place) {
    return Precision.full(() -> multiply(kept, value, place));
  }

  /** The gradient by the scaled scores, and so by an additive mask. */
  public Tensor scoreGradient(Tensor upstream) {
    Tensor byWeights = dropped(upstream.matmul(value.transpose(-1, -2)));
    if (weights.numel() > 0 && !TENSORS.isRecorded(byWeights) && !TENSORS.isRecorded(weights)) {
      Strided result = TENSORS.data(weights);
      Strided out = result.backend().allocate(weights.dtype(), weights.shape());
      if (out.backend().fused().softmaxGradient(false, TENSORS.data(byWeights), result, out)) {
        return TENSORS.tensor(out);
      }
      out.storage().release();
    }
    return byWeights.sub(byWeights.mul(weights).sum(-1, true)).mul(weights);
  }

  @CanIgnoreReturnValue
  public Tensor queryGradient(Tensor scoreGradient, Tensor place) {
    return scaled(multiply(scoreGradient, key, place));
  }

  @CanIgnoreReturnValue
  public Tensor keyGradient(Tensor scoreGradient, Tensor place) {
    return scaled(multiply(scoreGradient.transpose(-1, -2), query, place));
  }

  @CanIgnoreReturnValue
  public Tensor valueGradient(Tensor upstream, Tensor place) {
    return multiply(kept.transpose(-1, -2), upstream, place);
  }

  private Tensor softmax(Tensor scores) {
    if (scores.numel() == 0) {
      return scores;
    }
    Strided data = TENSORS.data(scores);
    Strided spread = mask == null ? null : TENSORS.data(mask).expand(scores.shape());
    boolean recorded = TENSORS.isRecorded(scores) || (mask != null && TENSORS.isRecorded(mask));
    if (!recorded
        && scale > 0
        && data.backend().fused().attentionSoftmax(scale, causal, spread, data)) {
      return scores;
    }
    Tensor logits = scores.mul(scale);
    if (mask != null) {
      logits =
          mask.dtype() == DType.BOOL ? logits.where(mask, NEGATIVE_INFINITY) : logits.add(mask);
    }
    if (causal) {
      TensorFactory positions = Tensor.on(scores.device(), DType.I64);
      Tensor later =
          positions.arange(scores.size(-1)).gt(positions.arange(scores.size(-2)).unsqueeze(1));
      logits = logits.maskedFill(later, NEGATIVE_INFINITY);
    }
    Tensor seesNothing = logits.eq(NEGATIVE_INFINITY).all(-1, true);
    return logits.maskedFill(seesNothing, 0).softmax(-1).maskedFill(seesNothing, 0);
  }

  private Tensor dropped(Tensor x) {
    return dropout == null ? x : x.mul(dropout);
  }

  private static Tensor multiply(Tensor a, Tensor b, Tensor place) {
    if (TENSORS.isRecorded(a) || TENSORS.isRecorded(b)) {
      return a.matmul(b);
    }
    Strided out = TENSORS.data(place);
    if (a.numel() == 0
        || !out.backend().fused().productInto(TENSORS.data(a), TENSORS.data(b), out)) {
      out.backend().copy(TENSORS.data(a.matmul(b)), out);
    }
    return place;
  }

  private Tensor scaled(Tensor fresh) {
    if (TENSORS.isRecorded(fresh)) {
      return fresh.mul(scale);
    }
    Strided inMemoryOrder = swapped(TENSORS.data(fresh));
    inMemoryOrder.backend().map(Binary.MUL, inMemoryOrder, Scalar.of(scale), inMemoryOrder);
    return fresh;
  }

  /** Swaps the heads and the steps. */
  private static Strided swapped(Strided x) {
    return x.moveLast(x.rank() - 3).moveLast(x.rank() - 2);
  }
}
