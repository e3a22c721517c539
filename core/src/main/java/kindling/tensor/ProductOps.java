package kindling.tensor;

import static kindling.tensor.Tape.edge;
import static kindling.tensor.Tape.record;

import java.util.Arrays;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.ShapeException;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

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
    checkFactors("matmul", x, other);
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
    boolean transposed = other.layout().stride(-2) == 1 && other.layout().stride(-1) != 1;
    return record(
        "matmul",
        product(x, other, null),
        edge(x, grad -> grad.matmul(other.transpose(-1, -2)), other),
        // For w.t(), this order leaves the gradient of w dense.
        edge(
            other,
            grad ->
                transposed
                    ? grad.transpose(-1, -2).matmul(x).transpose(-1, -2)
                    : x.transpose(-1, -2).matmul(grad),
            x));
  }

  /** {@code x weightᵀ} over the last dimension, for a weight {@code [out, in]}. */
  default Tensor linear(Tensor weight) {
    return affineMap(weight, null);
  }

  /**
   * {@code x weightᵀ + bias} over the last dimension, for a weight {@code [out, in]} and a bias
   * {@code [out]}.
   */
  default Tensor linear(Tensor weight, Tensor bias) {
    return affineMap(weight, bias);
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
    checkFactors("tensordot", x, other);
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

  private Tensor affineMap(Tensor weight, @Nullable Tensor bias) {
    Tensor x = self();
    checkFactors("linear", x, weight);
    if (x.dim() == 0 || weight.dim() != 2 || x.size(-1) != weight.size(1)) {
      throw Shapes.error(
          "linear",
          x,
          weight,
          "the input's last size must be the second size of a weight [out, in]");
    }
    if (bias != null) {
      checkFactors("linear", weight, bias);
      if (!bias.layout().hasShape(weight.size(0))) {
        throw Shapes.error(
            "linear", weight, bias, "the bias needs one value for each row of the weight");
      }
    }
    if (x.dim() != 2) {
      ProductOps rows = x.reshape(x.data.count(0, x.dim() - 1), x.size(-1));
      return rows.affineMap(weight, bias)
          .reshape(Shapes.with(x.shape(), x.dim() - 1, weight.size(0)));
    }
    return record(
        "linear",
        product(x, new Tensor(weight.data.permute(1, 0)), bias),
        edge(x, grad -> grad.matmul(weight), weight),
        edge(weight, grad -> grad.t().matmul(x), x),
        bias == null ? null : edge(bias, grad -> grad.sum(0)));
  }

  private static Tensor product(Tensor a, Tensor b, @Nullable Tensor addend) {
    long[] batch = Shapes.broadcastOrNull(batchOf(a), batchOf(b));
    if (batch == null) {
      throw mismatch(a, b, "the batch dimensions do not broadcast");
    }
    long[] shape = matrices(batch, a.size(-2), b.size(-1));
    DType dtype = Promotion.computed(a.dtype());
    Strided out = a.data.backend().allocate(dtype, shape);
    out.backend()
        .gemm(
            Kernels.cast(a, dtype).expand(matrices(batch, a.size(-2), a.size(-1))),
            Kernels.cast(b, dtype).expand(matrices(batch, b.size(-2), b.size(-1))),
            addend == null ? null : Kernels.cast(addend, dtype).expand(shape),
            out);
    return new Tensor(out);
  }

  private static long[] batchOf(Tensor matrices) {
    long[] batch = new long[matrices.dim() - 2];
    for (int axis = 0; axis < batch.length; axis++) {
      batch[axis] = matrices.size(axis);
    }
    return batch;
  }

  private static long[] matrices(long[] batch, long rows, long columns) {
    long[] shape = Arrays.copyOf(batch, batch.length + 2);
    shape[batch.length] = rows;
    shape[batch.length + 1] = columns;
    return shape;
  }

  private static void checkFactors(String operation, Tensor a, Tensor b) {
    Kernels.backend(operation, a, b);
    Promotion.requireNumeric(operation, a);
    if (a.dtype() != b.dtype()) {
      throw Promotion.error(
          operation,
          a,
          "the other operand is "
              + b.dtype()
              + " "
              + Shapes.text(b)
              + "; convert one with to(dtype)");
    }
  }

  private static ShapeException mismatch(Tensor a, Tensor b, String problem) {
    return new ShapeException(
        "matmul: " + Shapes.text(a) + " x " + Shapes.text(b) + ": " + problem);
  }
}
