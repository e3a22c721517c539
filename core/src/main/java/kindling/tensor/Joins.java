package kindling.tensor;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.function.UnaryOperator;
import kindling.DType;
import kindling.ShapeException;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/** Taking a part of a tensor and putting parts together: each is the other's gradient. */
final class Joins {
  private Joins() {}

  /** A view in which no element appears twice. {@code view} works on any tensor of this shape. */
  static Tensor part(String operation, Tensor x, UnaryOperator<Strided> view) {
    long[] whole = x.shape();
    return Tape.record(
        operation,
        new Tensor(view.apply(x.data)),
        x,
        grad -> amongZeros(operation, grad, whole, view));
  }

  /** A tensor of zeros in which the part that {@code view} selects is {@code x}. */
  static Tensor amongZeros(String operation, Tensor x, long[] whole, UnaryOperator<Strided> view) {
    Tensor out = Kernels.factory(x).zeros(whole);
    x.data.backend().copy(x.data, view.apply(out.data));
    return Tape.record(operation, out, x, grad -> part(operation, grad, view));
  }

  /** Views of {@code size} positions each, but for the last. */
  static List<Tensor> splitEvenly(String operation, Tensor x, int axis, long size) {
    long total = x.size(axis);
    long parts = total == 0 ? 0 : (total - 1) / size + 1;
    if (parts >= Integer.MAX_VALUE) {
      throw Shapes.error(operation, x, parts + " parts are more than a list holds");
    }
    long[] sizes = new long[(int) parts];
    Arrays.setAll(sizes, i -> Math.min(size, total - i * size));
    return split(operation, x, axis, sizes);
  }

  /** The sizes add up to the axis. */
  static List<Tensor> split(String operation, Tensor x, int axis, long[] sizes) {
    if (sizes.length == 0) {
      return List.of();
    }
    List<Tensor> parts = new ArrayList<>(sizes.length);
    // Even a single part is a tensor of its own.
    halve(operation, x.view(x.shape()), axis, sizes, parts);
    return Collections.unmodifiableList(parts);
  }

  /**
   * A part's gradient is as large as what it was cut from. Cutting in halves makes the backward
   * pass cost the tensor's size times the logarithm of the number of parts, and not that number.
   */
  private static void halve(
      String operation, Tensor x, int axis, long[] sizes, List<Tensor> parts) {
    if (sizes.length == 1) {
      parts.add(x);
      return;
    }
    long[] front = Arrays.copyOf(sizes, sizes.length / 2);
    long[] back = Arrays.copyOfRange(sizes, front.length, sizes.length);
    long cut = Arrays.stream(front).sum();
    long rest = x.size(axis) - cut;
    halve(operation, part(operation, x, whole -> whole.slice(axis, 0, cut, 1)), axis, front, parts);
    halve(
        operation, part(operation, x, whole -> whole.slice(axis, cut, rest, 1)), axis, back, parts);
  }

  /** As in PyTorch, a tensor of shape [0] joins any other, and takes part only in promotion. */
  static Tensor cat(String operation, List<Tensor> tensors, int dim) {
    if (tensors.isEmpty()) {
      throw new ShapeException(operation + ": needs at least one tensor");
    }
    Tensor first =
        tensors.stream().filter(x -> !x.layout().hasShape(0)).findFirst().orElse(tensors.get(0));
    int axis = Shapes.axis(operation, first, dim);
    DType dtype = first.dtype();
    long total = 0;
    for (Tensor x : tensors) {
      Kernels.backend(operation, first, x);
      dtype = dtype == x.dtype() ? dtype : DType.promote(dtype, x.dtype());
      if (x.layout().hasShape(0)) {
        continue;
      }
      if (x.dim() != first.dim()
          || !x.layout().hasShape(Shapes.with(first.shape(), axis, x.size(axis)))) {
        throw Shapes.error(operation, first, x, "sizes must agree in every dimension but " + dim);
      }
      total += x.size(axis);
    }
    Strided out = first.data.backend().allocate(dtype, Shapes.with(first.shape(), axis, total));
    @Nullable Edge[] edges = new Edge[tensors.size()];
    long next = 0;
    int i = 0;
    for (Tensor x : tensors) {
      if (x.layout().hasShape(0)) {
        edges[i++] = Tape.edge(x, grad -> Kernels.factory(grad).zeros(0));
        continue;
      }
      long start = next;
      long length = x.size(axis);
      out.backend().copy(x.data, out.slice(axis, start, length, 1));
      edges[i++] = Tape.edge(x, grad -> grad.narrow(axis, start, length));
      next += length;
    }
    return Tape.record(operation, new Tensor(out), edges);
  }

  static Tensor stack(List<Tensor> tensors, int dim) {
    List<Tensor> slices = new ArrayList<>();
    for (Tensor x : tensors) {
      if (!x.layout().hasShape(tensors.get(0).shape())) {
        throw Shapes.error("stack", tensors.get(0), x, "all must have one shape");
      }
      slices.add(x.unsqueeze(Shapes.axis("stack", x, dim, x.dim() + 1)));
    }
    return cat("stack", slices, dim);
  }
}
