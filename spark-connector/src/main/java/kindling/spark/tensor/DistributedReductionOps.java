package kindling.spark.tensor;

import kindling.DType;
import kindling.spark.tensor.internal.operations.Elementwise;
import kindling.spark.tensor.internal.operations.LineOperations;
import kindling.spark.tensor.internal.operations.Reducing;
import kindling.spark.tensor.internal.operations.ReductionGradients;
import kindling.tensor.Tensor;

/** The operations along dimensions. Each means what {@link Tensor}'s does. */
public sealed interface DistributedReductionOps permits DistributedTensor {
  private DistributedTensor self() {
    return (DistributedTensor) this;
  }

  private DistributedIndexedValues extreme(
      String name, int dim, boolean keepDim, Reducing.Pick pick) {
    DistributedIndexedValues kept = Reducing.best(name, self(), dim, 1, pick);
    return keepDim
        ? kept
        : new DistributedIndexedValues(kept.values().squeeze(dim), kept.indices().squeeze(dim));
  }

  default DistributedTensor sum() {
    return sum(new int[0], false);
  }

  default DistributedTensor sum(int dim) {
    return sum(dim, false);
  }

  default DistributedTensor sum(int dim, boolean keepDim) {
    return sum(new int[] {dim}, keepDim);
  }

  default DistributedTensor sum(int[] dims, boolean keepDim) {
    return Reducing.sum(self(), dims, keepDim, /* mean= */ false);
  }

  default DistributedTensor mean() {
    return mean(new int[0], false);
  }

  default DistributedTensor mean(int dim) {
    return mean(dim, false);
  }

  default DistributedTensor mean(int dim, boolean keepDim) {
    return mean(new int[] {dim}, keepDim);
  }

  default DistributedTensor mean(int[] dims, boolean keepDim) {
    return Reducing.sum(self(), dims, keepDim, /* mean= */ true);
  }

  default DistributedTensor prod() {
    return prod(new int[0], false);
  }

  default DistributedTensor prod(int dim) {
    return prod(dim, false);
  }

  default DistributedTensor prod(int dim, boolean keepDim) {
    return prod(new int[] {dim}, keepDim);
  }

  default DistributedTensor prod(int[] dims, boolean keepDim) {
    return Reducing.repeated(
        "prod", self(), dims, keepDim, Tensor::prod, /* exact= */ false, ReductionGradients::prod);
  }

  default DistributedTensor amax() {
    return amax(new int[0], false);
  }

  default DistributedTensor amax(int dim) {
    return amax(dim, false);
  }

  default DistributedTensor amax(int dim, boolean keepDim) {
    return amax(new int[] {dim}, keepDim);
  }

  default DistributedTensor amax(int[] dims, boolean keepDim) {
    return Reducing.repeated(
        "amax",
        self(),
        dims,
        keepDim,
        Tensor::amax,
        /* exact= */ true,
        ReductionGradients::extreme);
  }

  default DistributedTensor amin() {
    return amin(new int[0], false);
  }

  default DistributedTensor amin(int dim) {
    return amin(dim, false);
  }

  default DistributedTensor amin(int dim, boolean keepDim) {
    return amin(new int[] {dim}, keepDim);
  }

  default DistributedTensor amin(int[] dims, boolean keepDim) {
    return Reducing.repeated(
        "amin",
        self(),
        dims,
        keepDim,
        Tensor::amin,
        /* exact= */ true,
        ReductionGradients::extreme);
  }

  default DistributedTensor logsumexp() {
    return logsumexp(new int[0], false);
  }

  default DistributedTensor logsumexp(int dim) {
    return logsumexp(dim, false);
  }

  default DistributedTensor logsumexp(int dim, boolean keepDim) {
    return logsumexp(new int[] {dim}, keepDim);
  }

  default DistributedTensor logsumexp(int[] dims, boolean keepDim) {
    DistributedTensor x = self().dtype().isFloatingPoint() ? self() : self().to(DType.F32);
    return Reducing.repeated(
        "logsumexp",
        x,
        dims,
        keepDim,
        Tensor::logsumexp,
        /* exact= */ false,
        ReductionGradients::logsumexp);
  }

  default DistributedTensor all() {
    return all(new int[0], false);
  }

  default DistributedTensor all(int dim) {
    return all(dim, false);
  }

  default DistributedTensor all(int dim, boolean keepDim) {
    return all(new int[] {dim}, keepDim);
  }

  default DistributedTensor all(int[] dims, boolean keepDim) {
    return Reducing.repeated(
        "all", self(), dims, keepDim, Tensor::all, /* exact= */ true, ReductionGradients::none);
  }

  default DistributedTensor any() {
    return any(new int[0], false);
  }

  default DistributedTensor any(int dim) {
    return any(dim, false);
  }

  default DistributedTensor any(int dim, boolean keepDim) {
    return any(new int[] {dim}, keepDim);
  }

  default DistributedTensor any(int[] dims, boolean keepDim) {
    return Reducing.repeated(
        "any", self(), dims, keepDim, Tensor::any, /* exact= */ true, ReductionGradients::none);
  }

  default DistributedTensor variance() {
    return variance(new int[0], false);
  }

  default DistributedTensor variance(int dim) {
    return variance(dim, false);
  }

  default DistributedTensor variance(int dim, boolean keepDim) {
    return variance(new int[] {dim}, keepDim);
  }

  default DistributedTensor variance(int[] dims, boolean keepDim) {
    return variance(dims, 1, keepDim);
  }

  default DistributedTensor variance(int dim, double correction, boolean keepDim) {
    return variance(new int[] {dim}, correction, keepDim);
  }

  default DistributedTensor variance(int[] dims, double correction, boolean keepDim) {
    return Reducing.variance(self(), dims, correction, keepDim, false);
  }

  default DistributedTensor std() {
    return std(new int[0], false);
  }

  default DistributedTensor std(int dim) {
    return std(dim, false);
  }

  default DistributedTensor std(int dim, boolean keepDim) {
    return std(new int[] {dim}, keepDim);
  }

  default DistributedTensor std(int[] dims, boolean keepDim) {
    return std(dims, 1, keepDim);
  }

  default DistributedTensor std(int dim, double correction, boolean keepDim) {
    return std(new int[] {dim}, correction, keepDim);
  }

  default DistributedTensor std(int[] dims, double correction, boolean keepDim) {
    return Reducing.variance(self(), dims, correction, keepDim, true);
  }

  default DistributedTensor max() {
    return amax();
  }

  default DistributedIndexedValues max(int dim) {
    return max(dim, false);
  }

  default DistributedIndexedValues max(int dim, boolean keepDim) {
    return extreme("max", dim, keepDim, (x, axis) -> x.max(axis, true));
  }

  default DistributedTensor argmax() {
    return self().flatten().argmax(0);
  }

  default DistributedTensor argmax(int dim) {
    return argmax(dim, false);
  }

  default DistributedTensor argmax(int dim, boolean keepDim) {
    DistributedTensor found =
        extreme("argmax", dim, keepDim, (x, axis) -> x.max(axis, true)).indices();
    return found.to(Elementwise.sample(self()).argmax(dim).dtype());
  }

  default DistributedTensor min() {
    return amin();
  }

  default DistributedIndexedValues min(int dim) {
    return min(dim, false);
  }

  default DistributedIndexedValues min(int dim, boolean keepDim) {
    return extreme("min", dim, keepDim, (x, axis) -> x.min(axis, true));
  }

  default DistributedTensor argmin() {
    return self().flatten().argmin(0);
  }

  default DistributedTensor argmin(int dim) {
    return argmin(dim, false);
  }

  default DistributedTensor argmin(int dim, boolean keepDim) {
    DistributedTensor found =
        extreme("argmin", dim, keepDim, (x, axis) -> x.min(axis, true)).indices();
    return found.to(Elementwise.sample(self()).argmin(dim).dtype());
  }

  default DistributedIndexedValues topk(long k) {
    return topk(k, -1);
  }

  default DistributedIndexedValues topk(long k, int dim) {
    return topk(k, dim, true);
  }

  default DistributedIndexedValues topk(long k, int dim, boolean largest) {
    return Reducing.best(
        "topk", self(), dim, k, (x, axis) -> x.topk(Math.min(k, x.size(axis)), axis, largest));
  }

  default DistributedTensor cumsum(int dim) {
    return LineOperations.cumsum(self(), dim);
  }

  default DistributedTensor softmax(int dim) {
    return LineOperations.softmax(self(), dim, false);
  }

  default DistributedTensor logSoftmax(int dim) {
    return LineOperations.softmax(self(), dim, true);
  }
}
