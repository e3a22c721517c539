package kindling.onnx.internal.ops;

import static kindling.onnx.internal.ops.Operator.several;
import static kindling.onnx.internal.ops.Operator.single;
import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.List;
import java.util.function.Function;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.ShapeException;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Attention, and rotary position embeddings. */
final class AttentionOperators {
  private static final double HIDDEN = Double.NEGATIVE_INFINITY;

  private AttentionOperators() {}

  static List<Operator> all() {
    return List.of(
        several("Attention", 23, 3, 7, 4, AttentionOperators::attention),
        single("kindling.FusedAttention", 1, 3, 4, AttentionOperators::fused),
        single("RotaryEmbedding", 23, 3, 4, AttentionOperators::rotary));
  }

  /**
   * PyTorch's {@code scaled_dot_product_attention}. What looked like attention in a graph may turn
   * out to have other shapes or another axis, and is then computed as it was written.
   */
  private static Function<Operands, Tensor> fused(NodeSettings node) {
    double givenScale = node.real("scale", Double.NaN);
    double p = SourceOperators.probability(node.real("p", 0));
    int rowAxis = node.axis("row_axis", Environment.ANY_AXIS);
    boolean causal = node.flag("is_causal", false);
    boolean turned = node.flag("transposed_keys", false);
    boolean hides = node.flag("mask_hides", false);
    int axis = node.axis("axis", -1);
    boolean flattens = node.flag("flattens", false);
    return in -> {
      Tensor q = in.get(0);
      Tensor k = turned && in.peek(1).dim() > 1 ? in.get(1).transpose(-1, -2) : in.get(1);
      Tensor v = in.get(2);
      Tensor mask = hides ? in.get(3).logicalNot() : in.optional(3);
      double scale = Double.isNaN(givenScale) ? 1 / Math.sqrt((double) q.size(-1)) : givenScale;
      if (isRegular(q, k, v, !turned) && (axis == -1 || axis == q.dim() - 1)) {
        long[] scores = Dims.joined(Dims.sizes(q, 0, q.dim() - 1), k.size(-2));
        if (mask == null || Dims.fits(mask, scores)) {
          return TENSORS.attention(
              q,
              k,
              v,
              mask,
              causal,
              scale,
              p == 0 ? null : in.environment().dropoutMask(p, scores, rowAxis));
        }
      }
      Tensor scores = masked(q.matmul(k.dim() > 1 ? k.transpose(-1, -2) : k).mul(scale), mask);
      Tensor seen =
          causal ? masked(scores, earlier(scores.size(-2), scores.size(-1), 0, scores)) : scores;
      Tensor weights =
          weights(flattens ? seen.flatten(axis) : seen, axis < 0 && flattens ? -1 : axis)
              .reshape(seen.shape());
      return SourceOperators.times(
              weights, SourceOperators.dropoutFactors(in, p, weights.shape(), rowAxis))
          .matmul(v);
    };
  }

  /** Whether the operands need no broadcasting, but perhaps for groups of heads. */
  private static boolean isRegular(Tensor q, Tensor k, Tensor v, boolean grouped) {
    int rank = q.dim();
    return rank >= 3
        && k.dim() == rank
        && v.dim() == rank
        && IntStream.range(0, rank - 2)
            .allMatch(
                axis ->
                    k.size(axis) == v.size(axis)
                        && (q.size(axis) == k.size(axis)
                            || (grouped
                                && axis == rank - 3
                                && k.size(axis) > 0
                                && q.size(axis) > 0
                                && q.size(axis) % k.size(axis) == 0)));
  }

  /** A boolean mask says which keys are seen, and any other is added. */
  private static Tensor masked(Tensor scores, @Nullable Tensor mask) {
    return mask == null
        ? scores
        : mask.dtype() == DType.BOOL
            ? Tensor.where(mask, scores, HIDDEN)
            : scores.add(mask.to(scores.dtype()));
  }

  /** The softmax, with zeros for a query that sees no key. */
  private static Tensor weights(Tensor scores, int axis) {
    Tensor blind = scores.eq(HIDDEN).all(axis, true);
    return scores.maskedFill(blind, 0).softmax(axis).maskedFill(blind, 0);
  }

  /** Which keys each query sees, if {@code past} keys come before the first query's own. */
  private static Tensor earlier(long queries, long keys, long past, Tensor like) {
    return Dims.positions(keys, like).le(Dims.positions(queries, like).add(past).unsqueeze(1));
  }

  /** {@code [rows, heads, steps, size]}, also from {@code [rows, steps, heads * size]}. */
  private static Tensor byHeads(Tensor x, long heads) {
    Dims.requireRank(x, 3, 4);
    if (x.dim() == 3 && heads < 1) {
      throw new ShapeException(
          "an input of three axes needs the number of its heads as an attribute");
    }
    return x.dim() == 4
        ? x
        : x.reshape(x.size(0), x.size(1), heads, x.size(2) / heads).transpose(1, 2);
  }

  private static Tensor laidOutLike(Tensor given, Tensor heads) {
    return given.dim() == 4 ? heads : heads.transpose(1, 2).flatten(2);
  }

  private static NodeKernel attention(NodeSettings node) {
    node.ignore("softmax_precision");
    long queryHeads = node.whole("q_num_heads", 0);
    long keyHeads = node.whole("kv_num_heads", 0);
    double givenScale = node.real("scale", Double.NaN);
    double cap = node.real("softcap", 0);
    boolean causal = node.flag("is_causal", false);
    int shown = node.axis("qk_matmul_output_mode", 0);
    boolean showsScores = node.wants(3);
    return in -> {
      Tensor q = byHeads(in.get(0), queryHeads);
      Tensor k = afterPast(in.optional(4), byHeads(in.get(1), keyHeads));
      Tensor v = afterPast(in.optional(5), byHeads(in.get(2), keyHeads));
      double scale = Double.isNaN(givenScale) ? 1 / Math.sqrt((double) q.size(3)) : givenScale;
      Tensor bias = bias(in, q, k.size(2), causal);
      if (cap == 0 && !showsScores) {
        return List.of(
            laidOutLike(in.peek(0), TENSORS.attention(q, k, v, bias, false, scale, null)), k, v);
      }
      Tensor scores = q.matmul(forEachHead(k, q).transpose(2, 3)).mul(scale);
      Tensor capped = cap == 0 ? scores : scores.div(cap).tanh().mul(cap);
      Tensor biased = masked(capped, bias);
      Tensor weights = weights(biased, -1);
      return List.of(
          laidOutLike(in.peek(0), weights.matmul(forEachHead(v, q))),
          k,
          v,
          List.of(scores, capped, biased, weights).get(shown));
    };
  }

  private static Tensor afterPast(@Nullable Tensor past, Tensor present) {
    return past == null ? present : Tensor.cat(List.of(past, present), 2);
  }

  private static Tensor forEachHead(Tensor shared, Tensor q) {
    return shared.unsqueeze(2).expand(-1, -1, q.size(1) / shared.size(1), -1, -1).flatten(1, 2);
  }

  /** What is added to the scores: the mask, with later and padded keys hidden. */
  private static @Nullable Tensor bias(Operands in, Tensor q, long keys, boolean causal) {
    if (!in.has(3) && !causal && !in.has(6)) {
      return null;
    }
    Tensor bias = Tensor.on(q.device(), q.dtype()).zeros(q.size(2), keys);
    if (in.has(3)) {
      Tensor mask = in.get(3);
      bias =
          masked(
              bias,
              mask.pad(
                  new long[] {0, keys - mask.size(-1)},
                  mask.dtype().isFloatingPoint() ? HIDDEN : 0));
    }
    if (causal) {
      bias = masked(bias, earlier(q.size(2), keys, in.has(4) ? in.peek(4).size(2) : 0, q));
    }
    return in.has(6) ? masked(bias, Dims.positions(keys, q).lt(Dims.along(in.get(6), 0, 4))) : bias;
  }

  private static Function<Operands, Tensor> rotary(NodeSettings node) {
    long heads = node.whole("num_heads", 0);
    long givenWidth = node.whole("rotary_embedding_dim", 0);
    boolean interleaved = node.flag("interleaved", false);
    return in -> {
      Tensor x = byHeads(in.get(0), heads);
      long width = givenWidth == 0 ? x.size(3) : givenWidth;
      Tensor cos = angles(in, 1);
      Tensor sin = angles(in, 2);
      Tensor first = interleaved ? x.slice(3, 0, width, 2) : x.slice(3, 0, width / 2);
      Tensor second = interleaved ? x.slice(3, 1, width, 2) : x.slice(3, width / 2, width);
      List<Tensor> turned =
          List.of(first.mul(cos).sub(second.mul(sin)), first.mul(sin).add(second.mul(cos)));
      Tensor joined = Tensor.stack(turned, interleaved ? 4 : 3).flatten(3);
      return laidOutLike(in.peek(0), Tensor.cat(List.of(joined, x.slice(3, width, x.size(3))), 3));
    };
  }

  /** A cache's values as {@code [rows, 1, steps, width / 2]}. */
  private static Tensor angles(Operands in, int cache) {
    Tensor table = in.get(cache);
    return (in.has(3)
            ? table
                .indexSelect(0, in.get(3).flatten())
                .reshape(Dims.joined(in.peek(3).shape(), table.size(1)))
            : table)
        .unsqueeze(1);
  }
}
