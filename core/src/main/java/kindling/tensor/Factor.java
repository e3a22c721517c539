package kindling.tensor;

import java.util.Arrays;
import kindling.DType;
import kindling.backend.GpuKernels;
import kindling.backend.Strided;
import kindling.backend.Unary;
import kindling.tensor.internal.Precision;
import org.jspecify.annotations.Nullable;

/**
 * A checked factor of a matrix product. Under mixed {@link Precision} it is rounded once, for the
 * product and for the gradients that need it.
 *
 * @param data the tensor's own, or else its rounded values
 */
record Factor(Tensor tensor, Strided data, boolean rounded) {
  static Factor of(Tensor x, boolean rounds) {
    if (!rounds) {
      return new Factor(x, x.data, false);
    }
    return new Factor(
        x, x.device().isCuda() ? Precision.narrowed(x.data) : Precision.rounded(x.data), true);
  }

  Factor transposed() {
    return new Factor(tensor.transpose(-1, -2), data.moveLast(data.rank() - 2), rounded);
  }

  /** The product for a gradient. One that is itself recorded does not round. */
  Tensor times(Factor other) {
    return (rounded || (data.rank() == 2 && other.data.rank() == 2)) && !Tape.isRecording()
        ? product(data, other.data, tensor.dtype(), null, false)
        : Precision.full(() -> tensor.matmul(other.tensor));
  }

  /** {@code a b + addend} in a dtype, through a ReLU if asked for. It records nothing. */
  static Tensor product(Strided a, Strided b, DType given, @Nullable Tensor addend, boolean relu) {
    long[] batch = Shapes.broadcast("matmul", batchOf(a), batchOf(b));
    long[] shape = matrices(batch, a.size(-2), b.size(-1));
    DType dtype = Promotion.computed(given);
    Strided out = a.backend().allocate(dtype, shape);
    Strided left =
        (given == dtype ? a : Kernels.copy(a, dtype))
            .expand(matrices(batch, a.size(-2), a.size(-1)));
    Strided right =
        (given == dtype ? b : Kernels.copy(b, dtype))
            .expand(matrices(batch, b.size(-2), b.size(-1)));
    Strided shift = addend == null ? null : Kernels.cast(addend, dtype).expand(shape);
    GpuKernels gpu = GpuKernels.of(out);
    if (gpu != null) {
      gpu.product(left, right, shift, relu, out);
    } else {
      out.backend().gemm(left, right, shift, out);
      if (relu) {
        out.backend().map(Unary.RELU, out, out);
      }
    }
    return new Tensor(out);
  }

  static long[] batchOf(Strided matrices) {
    return Arrays.copyOf(matrices.layout().shape(), matrices.rank() - 2);
  }

  private static long[] matrices(long[] batch, long rows, long columns) {
    long[] shape = Arrays.copyOf(batch, batch.length + 2);
    shape[batch.length] = rows;
    shape[batch.length + 1] = columns;
    return shape;
  }
}
