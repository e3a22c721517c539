package kindling.tensor;

import static kindling.tensor.Tape.edge;
import static kindling.tensor.internal.DotProductAttention.place;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.stream.Stream;
import kindling.DType;
import kindling.tensor.internal.DotProductAttention;
import kindling.tensor.internal.DropoutMask;
import kindling.tensor.internal.SharedGradient;
import kindling.tensor.internal.TiledAttention;
import org.jspecify.annotations.Nullable;

/** One call of scaled dot-product attention: its checks, and its place in the gradient graph. */
final class Attending {
  static final String NAME = "scaledDotProductAttention";

  private final Supplier<DotProductAttention> computation;
  private final DotProductAttention forward;

  /** The last upstream gradient, and the gradient by the scores, which three edges need. */
  private @Nullable Tensor upstream;

  private @Nullable Tensor byScores;

  private Attending(Supplier<DotProductAttention> computation) {
    this.computation = computation;
    forward = Tape.recording(false, computation);
  }

  /** As {@link kindling.tensor.internal.TensorAccess#attention}. */
  static Tensor attend(
      Tensor query,
      Tensor key,
      Tensor value,
      @Nullable Tensor mask,
      boolean causal,
      double scale,
      @Nullable DropoutMask dropout) {
    long[] scores = scoreShape(query, key, value);
    DType wide = Promotion.accumulated(query.dtype());
    Tensor q = spread(query.to(wide), scores);
    Tensor k = spread(key.to(wide), scores);
    Tensor v = spread(value.to(wide), scores);
    Tensor m = mask == null ? null : fitted("mask", mask, query, scores);
    Tensor out = place(q, v.size(-1));
    TiledAttention tiled =
        TiledAttention.run(q, k, v, new TiledAttention.Settings(m, causal, scale, dropout), out);
    Supplier<@Nullable Tensor> drawing =
        () ->
            dropout == null
                ? null
                : fitted("dropout", dropout.factors().get().detach(), query, scores);
    if (tiled != null) {
      return recorded(
              tiled,
              List.of(q, k, v),
              m,
              out,
              () -> new DotProductAttention(q, k, v, m, causal, scale, drawing.get()))
          .to(query.dtype());
    }
    Tensor factors = drawing.get();
    Attending call =
        new Attending(() -> new DotProductAttention(q, k, v, m, causal, scale, factors));
    Tape.recording(false, () -> call.forward.result(out));
    Tensor[] saved = Stream.of(q, k, v, m, factors).filter(Objects::nonNull).toArray(Tensor[]::new);
    return Tape.record(
            NAME,
            out,
            edge(v, grad -> call.steps().valueGradient(grad, place(v, v.size(-1))), saved),
            edge(
                q,
                grad -> call.steps().queryGradient(call.byScores(grad), place(q, q.size(-1))),
                saved),
            edge(
                k,
                grad -> call.steps().keyGradient(call.byScores(grad), place(k, k.size(-1))),
                saved),
            m == null ? null : edge(m, call::byScores, saved))
        .to(query.dtype());
  }

  /**
   * The tiled kernels record no history, so a backward pass that is itself recorded is composed.
   */
  private static Tensor recorded(
      TiledAttention tiled,
      List<Tensor> operands,
      @Nullable Tensor mask,
      Tensor out,
      Supplier<DotProductAttention> computation) {
    SharedGradient<List<Tensor>> all =
        new SharedGradient<>(
            grad -> {
              if (!Tape.isRecording()) {
                return tiled.gradientsLike(grad, operands);
              }
              DotProductAttention steps = computation.get();
              Tensor byScores = steps.scoreGradient(grad);
              List<Tensor> places = operands.stream().map(x -> place(x, x.size(-1))).toList();
              return List.of(
                  steps.queryGradient(byScores, places.get(0)),
                  steps.keyGradient(byScores, places.get(1)),
                  steps.valueGradient(grad, places.get(2)));
            });
    Tensor[] saved =
        Stream.concat(operands.stream(), Stream.of(mask, out.device().isCuda() ? out : null))
            .filter(Objects::nonNull)
            .toArray(Tensor[]::new);
    return Tape.record(
        NAME,
        out,
        edge(operands.get(0), grad -> all.apply(grad).get(0), saved),
        edge(operands.get(1), grad -> all.apply(grad).get(1), saved),
        edge(operands.get(2), grad -> all.apply(grad).get(2), saved));
  }

  /** A backward pass that is itself recorded needs weights with a history. */
  private DotProductAttention steps() {
    return Tape.isRecording() ? computation.get() : forward;
  }

  private Tensor byScores(Tensor grad) {
    if (Tape.isRecording()) {
      return steps().scoreGradient(grad);
    }
    if (byScores == null || !grad.equals(upstream)) {
      byScores = forward.scoreGradient(grad);
      upstream = grad;
    }
    return byScores;
  }

  /** Checks the operands, and gives {@code [..., heads, queries, keys]}. */
  static long[] scoreShape(Tensor query, Tensor key, Tensor value) {
    Promotion.requireFloating(NAME, query);
    Promotion.requireAlike(NAME, query, "key", key);
    Promotion.requireAlike(NAME, query, "value", value);
    if (query.dim() < 3 || key.dim() < 3 || value.dim() < 3) {
      throw Shapes.error(
          NAME, query, key, "query, key and value must be [..., heads, steps, width]");
    }
    if (query.size(-1) != key.size(-1)) {
      throw Shapes.error(NAME, query, key, "the query and the key must have the same last size");
    }
    if (key.size(-2) != value.size(-2)) {
      throw Shapes.error(NAME, key, value, "the key and the value must have as many steps");
    }
    long[] shape = Shapes.with(query.shape(), query.dim() - 1, key.size(-2));
    for (Tensor other : List.of(key, value)) {
      long[] leading = other.shape();
      Arrays.fill(leading, other.dim() - 2, other.dim(), 1);
      if (other.size(-3) > 0 && query.size(-3) % other.size(-3) == 0) {
        leading[other.dim() - 3] = 1;
      }
      shape = Shapes.broadcastOrNull(shape, leading);
      if (shape == null) {
        throw Shapes.error(
            NAME,
            query,
            other,
            "the sizes before the heads must broadcast, and the heads must divide the query's");
      }
    }
    return shape;
  }

  /** Gives an operand the scores' leading sizes. A shared head is repeated for its group. */
  private static Tensor spread(Tensor x, long[] scores) {
    long heads = scores[scores.length - 3];
    Tensor all = x;
    if (x.size(-3) != heads && x.size(-3) != 1) {
      long[] grouped = Shapes.inserted(x.shape(), x.dim() - 2, heads / x.size(-3));
      all = x.unsqueeze(-3).expand(grouped).flatten(-4, -3);
    }
    long[] shape = scores.clone();
    shape[shape.length - 2] = x.size(-2);
    shape[shape.length - 1] = x.size(-1);
    return all.layout().hasShape(shape) ? all : all.expand(shape);
  }

  /** A mask or dropout's factors, as BOOL or in the dtype of the scores. */
  private static Tensor fitted(String role, Tensor x, Tensor query, long[] scores) {
    Kernels.backend(NAME, query, x);
    if (!Arrays.equals(Shapes.broadcastOrNull(x.shape(), scores), scores)) {
      throw Shapes.error(
          NAME, x, "the " + role + " must broadcast to the scores " + Arrays.toString(scores));
    }
    if (x.dtype() == DType.BOOL) {
      return x;
    }
    if (!x.dtype().isFloatingPoint()) {
      throw Promotion.error(NAME, x, "the " + role + " must be BOOL or floating-point");
    }
    return x.to(Promotion.accumulated(query.dtype()));
  }
}
