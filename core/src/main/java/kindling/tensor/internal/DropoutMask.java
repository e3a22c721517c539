package kindling.tensor.internal;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.function.Supplier;
import kindling.DType;
import kindling.Device;
import kindling.backend.Backends;
import kindling.backend.Binary;
import kindling.backend.Draw;
import kindling.backend.GpuKernels;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * What dropout multiplies by: zero with probability p, and otherwise {@code 1 / (1 - p)}.
 *
 * @param draw the F32 numbers that decide, if a kernel may draw them itself and store no factors
 * @param factors makes the factors as a tensor
 */
public record DropoutMask(@Nullable Draw draw, double p, Supplier<Tensor> factors) {
  /** Factors that have been made already. */
  public static DropoutMask given(Tensor factors) {
    return new DropoutMask(null, Double.NaN, () -> factors);
  }

  /**
   * The factors, of this shape and dtype, that follow from uniform numbers in the dtype {@code
   * drawn}.
   */
  public static DropoutMask of(
      Draw draw, double p, Device device, DType drawn, DType dtype, long[] shape) {
    boolean single = drawn == DType.F32 && dtype == DType.F32;
    return new DropoutMask(
        single && draw.positions().hasShape(shape) ? draw : null,
        p,
        () -> {
          GpuKernels kernels = Backends.of(device).gpuKernels();
          if (kernels == null || !single) {
            return fromDraws(TENSORS.random(device, drawn, draw), p, dtype).reshape(shape);
          }
          Tensor factors = TensorMemory.allocate(device, dtype, shape);
          if (factors.numel() > 0) {
            kernels.dropoutFactors(draw, p, null, TENSORS.data(factors));
          }
          return factors;
        });
  }

  /** Turns dense uniform draws into the factors, in place if they have the dtype. */
  public static Tensor fromDraws(Tensor draws, double p, DType dtype) {
    Strided given = TENSORS.data(draws);
    given.backend().map(Binary.SUB, given, Scalar.of(p), given);
    Tensor factors = draws.to(dtype);
    Strided values = TENSORS.data(factors);
    values.backend().map(Binary.GATE, Scalar.of(p == 1 ? 0 : 1 / (1 - p)), values, values);
    return factors;
  }
}
