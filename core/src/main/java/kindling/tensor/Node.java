package kindling.tensor;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Layout;
import org.jspecify.annotations.Nullable;

/**
 * A tensor's place in the gradient graph. It does not hold the tensor, so a value lives only as
 * long as its user, or a gradient that reads it, needs it.
 */
final class Node {
  private static final AtomicLong MADE = new AtomicLong();

  /** Greater than that of each input. */
  final long number = MADE.incrementAndGet();

  final String operation;
  final Layout layout;
  final DType dtype;

  /** Only such a value gets a channels-last gradient, since no user's code sees either. */
  private final boolean channelsLast;

  /** The ways to this node's inputs; none for a leaf. */
  final List<Edge> edges;

  /** False for a leaf on which {@code requireGrad(false)} was called. */
  boolean active = true;

  /** Whether a backward pass stores the gradient here although this is no leaf. */
  boolean retains;

  @Nullable Tensor grad;
  private volatile List<GradHook> hooks = List.of();

  Node(String operation, Tensor value, List<Edge> edges) {
    this.operation = operation;
    this.layout = value.layout();
    this.dtype = value.dtype();
    channelsLast = value.data.storage().isChannelsLast();
    this.edges = edges;
  }

  boolean isLeaf() {
    return edges.isEmpty();
  }

  /** Sums a gradient over what broadcasting added to this node's value, and gives it its dtype. */
  Tensor fitted(Tensor gradient) {
    long[] shape = layout.shape();
    Tensor fitted = gradient;
    if (!gradient.layout().hasShape(shape)) {
      int added = gradient.dim() - shape.length;
      int[] dims =
          IntStream.range(0, gradient.dim())
              .filter(axis -> axis < added || shape[axis - added] != gradient.size(axis))
              .toArray();
      fitted = gradient.sum(dims, true).reshape(shape);
    }
    return (channelsLast ? fitted : Images.rowMajor(fitted)).to(dtype);
  }

  /** Adds to the stored gradient, which never shares memory with another tensor. */
  synchronized void accumulate(Tensor gradient) {
    if (grad != null && !grad.requiresGrad() && !Tape.isRecording()) {
      grad.addInPlace(gradient);
    } else {
      grad = (grad == null ? gradient.copy() : grad.add(gradient)).keep();
    }
  }

  synchronized GradHook addHook(UnaryOperator<Tensor> function) {
    GradHook hook = new GradHook(this, function);
    hooks = Stream.concat(hooks.stream(), Stream.of(hook)).toList();
    return hook;
  }

  synchronized void removeHook(GradHook hook) {
    hooks = hooks.stream().filter(other -> !other.equals(hook)).toList();
  }

  /** The whole gradient of this node's value, as its hooks leave it. */
  Tensor hooked(Tensor gradient) {
    Tensor result = gradient;
    for (GradHook hook : hooks) {
      result = hook.apply(result);
    }
    return result;
  }
}
