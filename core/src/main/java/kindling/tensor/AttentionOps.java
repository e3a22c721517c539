package kindling.tensor;

import java.util.List;
import kindling.DType;
import kindling.Layout;
import kindling.backend.Draw;
import kindling.tensor.internal.DropoutMask;

/** Attention, with this tensor as the queries. Half types compute in f32. */
public sealed interface AttentionOps permits Tensor {
  default Tensor scaledDotProductAttention(Tensor key, Tensor value) {
    return scaledDotProductAttention(key, value, AttentionOptions.defaults());
  }

  /**
   * {@code softmax(query keyᵀ * scale) value}, for a query {@code [..., heads, queries, width]}, a
   * key {@code [..., heads, keys, width]} and a value {@code [..., heads, keys, any]}. The leading
   * sizes broadcast, and the heads may be left out. A query that sees no key gives zeros.
   */
  default Tensor scaledDotProductAttention(Tensor key, Tensor value, AttentionOptions options) {
    Tensor query = (Tensor) this;
    Tensor q = withHeads(query);
    Tensor k = withHeads(key);
    Tensor v = withHeads(value);
    for (Tensor other : List.of(k, v)) {
      long heads = other.size(-3);
      if (!options.groupedHeads && heads != 1 && q.size(-3) != 1 && heads != q.size(-3)) {
        throw Shapes.error(
            Attending.NAME,
            q,
            other,
            "the numbers of heads differ; to share them, set groupedHeads(true)");
      }
    }
    DropoutMask dropout = null;
    if (options.rng != null && options.dropout > 0) {
      long[] scores = Attending.scoreShape(q, k, v);
      Draw draw = options.rng.next(Draw.Distribution.UNIFORM, Layout.of(scores));
      dropout =
          DropoutMask.of(
              draw,
              options.dropout,
              q.device(),
              DType.F32,
              Promotion.accumulated(q.dtype()),
              scores);
    }
    double scale =
        options.scale != null ? options.scale : 1 / Math.sqrt((double) Math.max(1, q.size(-1)));
    Tensor out = Attending.attend(q, k, v, options.mask, options.causal, scale, dropout);
    return query.dim() == 2 && key.dim() == 2 && value.dim() == 2 ? out.squeeze(0) : out;
  }

  private static Tensor withHeads(Tensor x) {
    if (x.dim() < 2) {
      throw Shapes.error(Attending.NAME, x, "query, key and value must be [..., steps, width]");
    }
    return x.dim() == 2 ? x.unsqueeze(0) : x;
  }
}
