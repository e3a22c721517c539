package kindling.backend;

import kindling.DType;

/**
 * Images {@code [batch, channels, ...]} that are stored with each pixel's channels side by side, so
 * that the CPU's vectors run along the channels. A network's convolutions choose that order, and
 * the kernels after them keep it.
 *
 * <p>Such a storage is marked, and reaches no user's code. So a view that a user permuted in the
 * same way gives row-major results, as any other view does.
 */
public final class ChannelsLast {
  private ChannelsLast() {}

  public static boolean holds(Operand operand) {
    return operand instanceof Strided x
        && x.storage().isChannelsLast()
        && x.rank() >= 3
        && x.moveLast(1).layout().isContiguous();
  }

  public static Strided allocate(Backend backend, DType dtype, long[] shape, boolean channelsLast) {
    Strided dense = backend.allocate(dtype, shape);
    if (!channelsLast) {
      return dense;
    }
    dense.storage().markChannelsLast();
    long[] strides = new long[shape.length];
    strides[1] = 1;
    strides[0] = shape[1];
    for (int axis = shape.length - 1; axis > 1; axis--) {
      strides[axis] = strides[0];
      strides[0] *= shape[axis];
    }
    return dense.with(shape, strides, 0);
  }

  /** Room for an element-wise result of {@code x}, in its order. */
  public static Strided allocateLike(Strided x, DType dtype) {
    return allocate(x.backend(), dtype, x.layout().shape(), dtype == DType.F32 && holds(x));
  }
}
