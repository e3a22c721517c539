package kindling.tensor;

import java.util.ArrayList;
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

  static Tensor cat(String operation, List<Tensor> tensors, int dim) {
    if (tensors.isEmpty()) {
      throw new ShapeException(operation + ": needs at least one tensor");
    }
    Tensor first = tensors.get(0);
    int axis = Shapes.axis(operation, first, dim);
    DType dtype = first.dtype();
    long total = 0;
    for (Tensor x : tensors) {
      Kernels.backend(operation, first, x);
      if (x.dim() != first.dim()
          || !x.layout().hasShape(Shapes.with(first.shape(), axis, x.size(axis)))) {
        throw Shapes.error(operation, first, x, "sizes must agree in every dimension but " + dim);
      }
      dtype = dtype == x.dtype() ? dtype : DType.promote(dtype, x.dtype());
      total += x.size(axis);
    }
    Strided out = first.data.backend().allocate(dtype, Shapes.with(first.shape(), axis, total));
    @Nullable Edge[] edges = new Edge[tensors.size()];
    long next = 0;
    int i = 0;
    for (Tensor x : tensors) {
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
