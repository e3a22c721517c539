package kindling.tensor;

import kindling.DType;
import kindling.backend.Strided;

/**
 * Sorting, and choosing the largest or smallest elements along a dimension. Of equal values the
 * first comes first. NaN sorts as larger than any number, and wins both a maximum and a minimum.
 */
public sealed interface SortOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  /** The position of the largest value in the flattened tensor. */
  default Tensor argmax() {
    return flatPosition("argmax", true);
  }

  default Tensor argmax(int dim) {
    return argmax(dim, false);
  }

  /** The I64 position of the first largest value. */
  default Tensor argmax(int dim, boolean keepDim) {
    Promotion.requireNumeric("argmax", self());
    return position("argmax", true, dim, keepDim);
  }

  /** The position of the smallest value in the flattened tensor. */
  default Tensor argmin() {
    return flatPosition("argmin", false);
  }

  default Tensor argmin(int dim) {
    return argmin(dim, false);
  }

  /** The I64 position of the first smallest value. */
  default Tensor argmin(int dim, boolean keepDim) {
    Promotion.requireNumeric("argmin", self());
    return position("argmin", false, dim, keepDim);
  }

  default IndexedValues max(int dim) {
    return max(dim, false);
  }

  /** The first largest value and its position. Unlike in {@code amax}, ties share no gradient. */
  default IndexedValues max(int dim, boolean keepDim) {
    return extreme("max", true, dim, keepDim);
  }

  default IndexedValues min(int dim) {
    return min(dim, false);
  }

  /** The first smallest value and its position. Unlike in {@code amin}, ties share no gradient. */
  default IndexedValues min(int dim, boolean keepDim) {
    return extreme("min", false, dim, keepDim);
  }

  /** In ascending order, with NaN last. */
  default IndexedValues sort(int dim) {
    return sort(dim, false);
  }

  /** Stable in both directions. */
  default IndexedValues sort(int dim, boolean descending) {
    Tensor x = self();
    int axis = Shapes.axisOrScalar("sort", x, dim);
    return IndexedValues.at(x, axis, order(axis, descending), x.shape());
  }

  default Tensor argsort(int dim) {
    return argsort(dim, false);
  }

  /** The I64 indices of {@link #sort(int, boolean)}, without its values. */
  default Tensor argsort(int dim, boolean descending) {
    return order(Shapes.axisOrScalar("argsort", self(), dim), descending);
  }

  /** The {@code k} largest values, from the largest down. */
  default IndexedValues topk(long k, int dim) {
    return topk(k, dim, true);
  }

  /** The first {@code k} values in descending order, or else in ascending order. */
  default IndexedValues topk(long k, int dim, boolean largest) {
    Tensor x = self();
    Promotion.requireNumeric("topk", x);
    int axis = Shapes.axisOrScalar("topk", x, dim);
    long size = x.dim() == 0 ? 1 : x.size(axis);
    if (k < 0 || k > size) {
      throw Shapes.error("topk", x, "k is " + k + ", outside 0.." + size + " for dimension " + dim);
    }
    long[] shape = x.shape();
    if (x.dim() > 0) {
      shape[axis] = k;
    }
    Strided first = x.data.backend().allocate(DType.I64, shape);
    first.backend().orders().select(largest, Axes.rows(x.data, axis), Axes.rows(first, axis));
    return IndexedValues.at(x, axis, new Tensor(first), shape);
  }

  private Tensor order(int axis, boolean descending) {
    Strided x = self().data;
    Strided out = x.backend().allocate(DType.I64, self().shape());
    x.backend().orders().argsort(descending, Axes.rows(x, axis), Axes.rows(out, axis));
    return new Tensor(out);
  }

  private IndexedValues extreme(String operation, boolean largest, int dim, boolean keepDim) {
    Tensor x = self();
    return IndexedValues.at(
        x,
        Shapes.axisOrScalar(operation, x, dim),
        position(operation, largest, dim, true),
        Axes.of(operation, x, new int[] {dim}, keepDim).resultShape());
  }

  private Tensor flatPosition(String operation, boolean largest) {
    Tensor x = self();
    Promotion.requireNumeric(operation, x);
    Axes.of(operation, x, new int[0], false).requireElements(x);
    SortOps flat = x.detach().flatten();
    return flat.position(operation, largest, 0, false);
  }

  private Tensor position(String operation, boolean largest, int dim, boolean keepDim) {
    Tensor x = self();
    Axes axes = Axes.of(operation, x, new int[] {dim}, keepDim);
    axes.requireElements(x);
    Strided out = x.data.backend().allocate(DType.I64, axes.resultShape());
    out.backend()
        .argReduce(largest, Axes.rows(x.data, Shapes.axisOrScalar(operation, x, dim)), out);
    return new Tensor(out);
  }

  /** Along the last dimension. */
  default IndexedValues sort() {
    return sort(-1);
  }

  /** Along the last dimension. */
  default Tensor argsort() {
    return argsort(-1);
  }

  /** Along the last dimension. */
  default IndexedValues topk(long k) {
    return topk(k, -1);
  }
}
