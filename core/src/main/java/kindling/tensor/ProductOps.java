package kindling.tensor;

import static kindling.tensor.Tape.edge;
import static kindling.tensor.Tape.record;

import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import kindling.ShapeException;
import kindling.tensor.internal.LinearEpilogue;
import kindling.tensor.internal.Precision;
import kindling.tensor.internal.SharedGradient;

/** Matrix products. Operands have one dtype, and a transposed one is read without a copy. */
public sealed interface ProductOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  /**
   * The matrix product over the last two dimensions; the others broadcast. A vector counts as a row
   * on the left and as a column on the right, and that dimension is left out of the result.
   */
  default Tensor matmul(Tensor other) {
    Tensor x = self();
    Promotion.requireFactors("matmul", x, other);
    if (x.dim() == 0 || other.dim() == 0) {
      throw mismatch(x, other, "each side needs at least one dimension");
    }
    long inner = other.size(other.dim() == 1 ? 0 : -2);
    if (x.size(-1) != inner) {
      throw mismatch(x, other, "inner sizes " + x.size(-1) + " and " + inner + " differ");
    }
    if (other.dim() == 1) {
      return matmul(other.unsqueeze(1)).squeeze(-1);
    }
    if (x.dim() == 1) {
      return x.unsqueeze(0).matmul(other).squeeze(-2);
    }
    if (x.dim() > 2 && other.dim() == 2) {
      // One large product, whose gradient by the matrix needs no sum over the batch.
      return x.flatten(0, -2)
          .matmul(other)
          .reshape(Shapes.with(x.shape(), x.dim() - 1, other.size(1)));
    }
    if (x.dim() == 2 && other.dim() > 2 && x.requiresGrad()) {
      // The same, or there would be a gradient of the matrix for each item of the batch.
      return other.transpose(-1, -2).matmul(x.t()).transpose(-1, -2).contiguous();
    }
    if (Shapes.broadcastOrNull(Factor.batchOf(x.data), Factor.batchOf(other.data)) == null) {
      throw mismatch(x, other, "the batch dimensions do not broadcast");
    }
    boolean transposed = other.layout().stride(-2) == 1 && other.layout().stride(-1) != 1;
    boolean rounds = Precision.rounds(x);
    Factor left = Factor.of(x, rounds);
    Factor right = Factor.of(other, rounds);
    SharedGradient<Factor> upstream = new SharedGradient<>(grad -> Factor.of(grad, rounds));
    return record(
        "matmul",
        Factor.product(left.data(), right.data(), x.dtype(), null, false),
        edge(x, grad -> upstream.apply(grad).times(right.transposed()), other),
        // For w.t(), this order leaves the gradient of w dense.
        edge(
            other,
            grad ->
                transposed
                    ? upstream.apply(grad).transposed().times(left).transpose(-1, -2)
                    : left.transposed().times(upstream.apply(grad)),
            x));
  }

  /** {@code x weightᵀ} over the last dimension, for a weight {@code [out, in]}. */
  default Tensor linear(Tensor weight) {
    return AffineMap.apply(self(), weight, null, LinearEpilogue.NONE);
  }

  /**
   * {@code x weightᵀ + bias} over the last dimension, for a weight {@code [out, in]} and a bias
   * {@code [out]}.
   */
  default Tensor linear(Tensor weight, Tensor bias) {
    return AffineMap.apply(self(), weight, bias, LinearEpilogue.NONE);
  }

  /** Contracts this tensor's last {@code dims} dimensions with the other's first ones. */
  default Tensor tensordot(Tensor other, int dims) {
    if (dims < 0 || dims > self().dim() || dims > other.dim()) {
      throw Shapes.error("tensordot", self(), other, "cannot contract " + dims + " dimensions");
    }
    return tensordot(
        other, IntStream.range(-dims, 0).toArray(), IntStream.range(0, dims).toArray());
  }

  /**
   * Contracts dimensions in pairs. The result has this tensor's remaining dimensions, then the
   * other's.
   */
  default Tensor tensordot(Tensor other, int[] dims, int[] otherDims) {
    Tensor x = self();
    Promotion.requireFactors("tensordot", x, other);
    int[] free = remaining(x, dims);
    int[] otherFree = remaining(other, otherDims);
    if (!Arrays.equals(
        Arrays.stream(dims).mapToLong(x::size).toArray(),
        Arrays.stream(otherDims).mapToLong(other::size).toArray())) {
      throw Shapes.error(
          "tensordot",
          x,
          other,
          "dimensions "
              + Arrays.toString(dims)
              + " and "
              + Arrays.toString(otherDims)
              + " differ in size");
    }
    long[] shape =
        LongStream.concat(
                Arrays.stream(free).mapToLong(x::size),
                Arrays.stream(otherFree).mapToLong(other::size))
            .toArray();
    return asMatrix(x, free, dims).matmul(asMatrix(other, otherDims, otherFree)).reshape(shape);
  }

  private static int[] remaining(Tensor x, int[] contracted) {
    Arrays.stream(contracted).forEach(dim -> Shapes.axis("tensordot", x, dim));
    boolean[] named = Shapes.axes("tensordot", x, contracted);
    return IntStream.range(0, x.dim()).filter(axis -> !named[axis]).toArray();
  }

  private static Tensor asMatrix(Tensor x, int[] rows, int[] columns) {
    Tensor arranged =
        x.permute(IntStream.concat(Arrays.stream(rows), Arrays.stream(columns)).toArray());
    return arranged.reshape(
        arranged.data.count(0, rows.length), arranged.data.count(rows.length, x.dim()));
  }

  private static ShapeException mismatch(Tensor a, Tensor b, String problem) {
    return new ShapeException(
        "matmul: " + Shapes.text(a) + " x " + Shapes.text(b) + ": " + problem);
  }
}
