package kindling.tensor;

import static kindling.tensor.Tape.edge;
import static kindling.tensor.Tape.record;

import java.util.Arrays;
import kindling.DType;
import kindling.backend.Strided;

/** Choosing elements by masks and by integer indices. Every result is a new tensor. */
public sealed interface IndexOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  /**
   * This tensor where the BOOL condition holds and {@code other} elsewhere; all three broadcast.
   */
  default Tensor where(Tensor condition, Tensor other) {
    Tensor x = self();
    Promotion.requireBool("where", condition);
    Kernels.backend("where", x, condition);
    long[] shape =
        Shapes.broadcast(
            "where", condition.shape(), Shapes.broadcast("where", x.shape(), other.shape()));
    DType dtype = x.dtype() == other.dtype() ? x.dtype() : Promotion.of(x, other);
    Strided out = Kernels.backend("where", x, other).allocate(dtype, shape);
    out.backend()
        .where(
            condition.data.expand(shape),
            Kernels.cast(x, dtype).expand(shape),
            Kernels.cast(other, dtype).expand(shape),
            out);
    return record(
        "where",
        new Tensor(out),
        edge(x, grad -> grad.where(condition, Kernels.factory(grad).zeros()), condition),
        edge(other, grad -> Kernels.factory(grad).zeros().where(condition, grad), condition));
  }

  /**
   * The element for each position of {@code index}, whose value replaces the coordinate on {@code
   * dim}.
   */
  default Tensor gather(int dim, Tensor index) {
    return gathered("gather", dim, index);
  }

  /** Whole slices of a dimension, in the order of a one-dimensional index. */
  default Tensor indexSelect(int dim, Tensor index) {
    Tensor x = self();
    int axis = Shapes.axis("indexSelect", x, dim);
    if (index.dim() > 1) {
      throw Shapes.error("indexSelect", x, index, "the index must have one dimension");
    }
    long[] along = new long[x.dim()];
    Arrays.setAll(along, i -> i == axis ? index.numel() : 1);
    return gathered(
        "indexSelect",
        axis,
        index.reshape(along).expand(Shapes.with(x.shape(), axis, index.numel())));
  }

  /**
   * A copy with each element of {@code source} added at the place that {@link #gather} would read.
   */
  default Tensor scatterAdd(int dim, Tensor index, Tensor source) {
    Tensor x = self();
    int axis = checkedAxis("scatterAdd", dim, index);
    Kernels.backend("scatterAdd", x, source);
    if (!source.layout().hasShape(index.shape())) {
      throw Shapes.error(
          "scatterAdd", index, source, "the index and the source must have one shape");
    }
    if (source.dtype() != x.dtype()) {
      throw Promotion.error(
          "scatterAdd", source, "the source must be " + x.dtype() + " like its target");
    }
    Strided out = Kernels.copy(x.data, x.dtype());
    Kernels.indexed(
        "scatterAdd",
        x,
        axis,
        () -> out.backend().scatter(source.data, axis, index.data, true, out));
    return record(
        "scatterAdd",
        new Tensor(out),
        edge(x, grad -> grad),
        edge(source, grad -> grad.gather(axis, index), index));
  }

  private Tensor gathered(String operation, int dim, Tensor index) {
    Tensor x = self();
    int axis = checkedAxis(operation, dim, index);
    long[] shape = x.shape();
    Strided out = x.data.backend().allocate(x.dtype(), index.shape());
    Kernels.indexed(operation, x, axis, () -> out.backend().gather(x.data, axis, index.data, out));
    return record(
        operation,
        new Tensor(out),
        x,
        grad -> Kernels.factory(grad).zeros().expand(shape).scatterAdd(axis, index, grad),
        index);
  }

  private int checkedAxis(String operation, int dim, Tensor index) {
    Tensor x = self();
    int axis = Shapes.axis(operation, x, dim);
    Promotion.requireIndex(operation, index);
    Kernels.backend(operation, x, index);
    if (index.dim() != x.dim()) {
      throw Shapes.error(
          operation, x, index, "the index must have as many dimensions as the tensor");
    }
    for (int other = 0; other < x.dim(); other++) {
      if (other != axis && index.size(other) > x.size(other)) {
        throw Shapes.error(operation, x, index, "the index is larger in dimension " + other);
      }
    }
    return axis;
  }
}
