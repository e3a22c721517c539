package kindling.spark.tensor;

import java.util.Arrays;
import java.util.stream.IntStream;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.operations.IndexSelection;
import kindling.spark.tensor.internal.operations.Placement;
import kindling.spark.tensor.internal.operations.Reshaping;
import kindling.spark.tensor.internal.operations.Slicing;
import kindling.tensor.Tensor;

/** The operations that change a shape or its blocks. Each means what {@link Tensor}'s does. */
public sealed interface DistributedShapeOps permits DistributedTensor {
  private DistributedTensor self() {
    return (DistributedTensor) this;
  }

  private Tensor phantom() {
    return Reshaping.phantom(self());
  }

  /** The same values in other blocks; with no sizes, in the default ones. */
  default DistributedTensor rechunk(long... blockShape) {
    return Placement.into(
        self(), Grid.requested("rechunk", self().shape(), blockShape, self().dtype()));
  }

  /**
   * This tensor if each of its blocks is made of whole rows, and otherwise one whose blocks are.
   */
  default DistributedTensor inWholeRows() {
    DistributedTensor x = self();
    if (x.dim() == 0 || x.grid.wholeRows(x.grid.blockSize(0)).equals(x.grid)) {
      return x;
    }
    return Placement.into(x, x.grid.wholeRows(Grid.ofRows(x.shape(), x.dtype()).blockSize(0)));
  }

  default DistributedTensor reshape(long... shape) {
    return Reshaping.reshape(self(), phantom().reshape(shape).shape());
  }

  default DistributedTensor flatten() {
    return flatten(0, -1);
  }

  default DistributedTensor flatten(int startDim) {
    return flatten(startDim, -1);
  }

  default DistributedTensor flatten(int startDim, int endDim) {
    return reshape(phantom().flatten(startDim, endDim).shape());
  }

  default DistributedTensor unsqueeze(int dim) {
    return reshape(phantom().unsqueeze(dim).shape());
  }

  default DistributedTensor squeeze() {
    return reshape(phantom().squeeze().shape());
  }

  default DistributedTensor squeeze(int dim) {
    return reshape(phantom().squeeze(dim).shape());
  }

  default DistributedTensor t() {
    return phantom().t().dim() < 2 ? self() : transpose(0, 1);
  }

  default DistributedTensor transpose(int dim0, int dim1) {
    DistributedTensor x = self();
    int first = Reshaping.axis("transpose", x, dim0);
    int second = Reshaping.axis("transpose", x, dim1);
    DistributedTensor turned =
        Reshaping.permute(
            x,
            IntStream.range(0, x.dim())
                .map(axis -> axis == first ? second : axis == second ? first : axis)
                .toArray());
    if (first + second == 2 * x.dim() - 3) {
      turned.mirror = x.lineage.expression;
    }
    return turned;
  }

  default DistributedTensor permute(int... dims) {
    int rank = phantom().permute(dims).dim();
    return Reshaping.permute(
        self(), Arrays.stream(dims).map(dim -> Math.floorMod(dim, rank)).toArray());
  }

  default DistributedTensor slice(int dim, long start, long stop) {
    return slice(dim, start, stop, 1);
  }

  default DistributedTensor slice(int dim, long start, long stop, long step) {
    long length = phantom().slice(dim, start, stop, step).size(dim);
    long size = self().size(dim);
    long first = start < 0 ? Math.max(0, start + size) : Math.min(start, size - 1);
    return Slicing.slice(
        self(), Reshaping.axis("slice", self(), dim), first, length, length > 1 ? step : 1);
  }

  default DistributedTensor narrow(int dim, long start, long length) {
    long size = phantom().narrow(dim, start, length).size(dim);
    long first = start < 0 ? start + self().size(dim) : start;
    return slice(dim, first, first + size);
  }

  default DistributedTensor select(int dim, long index) {
    long[] shape = phantom().select(dim, index).shape();
    return narrow(dim, index, 1).reshape(shape);
  }

  /** The index is a local tensor. */
  default DistributedTensor indexSelect(int dim, Tensor index) {
    return IndexSelection.select(self(), dim, index);
  }
}
