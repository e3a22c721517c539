package kindling.tensor;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Records operations for the backward pass.
 *
 * <p>A gradient is written in tensor operations, so that it runs on any backend and can be
 * differentiated again. It may leave broadcasting and promotion to the backward pass. Every tensor
 * whose values it reads is listed as saved.
 */
final class Tape {
  private static final ThreadLocal<boolean[]> RECORDING =
      ThreadLocal.withInitial(() -> new boolean[] {true});

  private Tape() {}

  static boolean isRecording() {
    return RECORDING.get()[0];
  }

  /** Returns the earlier setting. */
  static boolean setRecording(boolean on) {
    boolean[] recording = RECORDING.get();
    boolean before = recording[0];
    recording[0] = on;
    return before;
  }

  static <T> T recording(boolean on, Supplier<T> work) {
    boolean before = setRecording(on);
    try {
      return work.get();
    } finally {
      setRecording(before);
    }
  }

  /** Null where the input needs no gradient. */
  static @Nullable Edge edge(Tensor input, UnaryOperator<Tensor> gradient, Tensor... saved) {
    Node node = input.node;
    return node != null && node.active && isRecording() ? new Edge(node, gradient, saved) : null;
  }

  /** Records an operation of one input. {@code out} must be a new tensor. */
  static Tensor record(
      String operation, Tensor out, Tensor input, UnaryOperator<Tensor> gradient, Tensor... saved) {
    Edge edge = edge(input, gradient, saved);
    return edge == null ? out : record(operation, out, edge);
  }

  static Tensor record(String operation, Tensor out, @Nullable Edge... edges) {
    List<Edge> present = null;
    for (Edge edge : edges) {
      if (edge != null) {
        present = present == null ? new ArrayList<>(edges.length) : present;
        present.add(edge);
      }
    }
    if (present != null && out.dtype().isFloatingPoint()) {
      out.node = new Node(operation, out, present);
    }
    return out;
  }
}
