package kindling.tensor;

import java.lang.reflect.Array;
import java.util.Arrays;
import kindling.DType;
import kindling.Layout;
import kindling.ShapeException;
import kindling.backend.Strided;
import kindling.backend.cpu.CpuStorage;

/** Between tensors and Java's arrays. */
final class HostArrays {
  private HostArrays() {}

  static Tensor wrap(String operation, DType dtype, Object array, long[] shape) {
    int length = Array.getLength(array);
    Layout layout = Layout.of(shape);
    if (layout.count() != length) {
      throw new ShapeException(
          operation
              + ": shape "
              + Arrays.toString(shape)
              + " needs "
              + layout.count()
              + " values, not "
              + length);
    }
    return new Tensor(new Strided(CpuStorage.wrap(dtype, array), layout));
  }

  /** A new row-major array of the tensor's elements, cast to a dtype. */
  static Object read(Tensor x, DType dtype) {
    Object array = CpuStorage.newArray(dtype, x.numel());
    x.data
        .backend()
        .download(x.data, new Strided(CpuStorage.wrap(dtype, array), Layout.of(x.shape())));
    return array;
  }

  static byte[] bytes(boolean[] values) {
    byte[] bytes = new byte[values.length];
    for (int i = 0; i < bytes.length; i++) {
      bytes[i] = (byte) (values[i] ? 1 : 0);
    }
    return bytes;
  }
}
