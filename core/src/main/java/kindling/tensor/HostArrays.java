package kindling.tensor;

import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.Map;
import kindling.DType;
import kindling.DTypeException;
import kindling.Layout;
import kindling.ShapeException;
import kindling.backend.Storage;
import kindling.backend.Strided;
import kindling.backend.cpu.CpuStorage;
import org.jspecify.annotations.Nullable;

/** Between tensors and Java's arrays. */
final class HostArrays {
  private static final Map<Class<?>, DType> DTYPES =
      Map.of(
          float.class,
          DType.F32,
          double.class,
          DType.F64,
          long.class,
          DType.I64,
          int.class,
          DType.I32,
          byte.class,
          DType.U8,
          boolean.class,
          DType.BOOL);

  private HostArrays() {}

  /** Shares the caller's array. */
  static Tensor wrap(String operation, DType dtype, Object array, long[] shape) {
    return shaped(operation, CpuStorage.wrap(dtype, array), shape);
  }

  /** Takes over a copy. */
  static Tensor adopt(DType dtype, Object array, long[] shape) {
    return shaped("of", CpuStorage.adopt(dtype, array), shape);
  }

  private static Tensor shaped(String operation, Storage storage, long[] shape) {
    Layout layout = Layout.of(Shapes.requested(operation, shape));
    if (layout.count() != storage.count()) {
      throw new ShapeException(
          operation
              + ": shape "
              + Arrays.toString(shape)
              + " needs "
              + layout.count()
              + " values, not "
              + storage.count());
    }
    return new Tensor(new Strided(storage, layout));
  }

  static Tensor nested(Object array) {
    int rank = 0;
    Class<?> element = array.getClass();
    for (; element.isArray(); rank++) {
      element = element.getComponentType();
    }
    DType dtype = DTYPES.get(element);
    if (dtype == null) {
      throw new DTypeException(
          "ofNested: needs an array of float, double, long, int, byte or boolean, not a "
              + array.getClass().getSimpleName());
    }
    long[] shape = new long[rank];
    Object part = array;
    for (int axis = 0; axis < rank && part != null; axis++) {
      shape[axis] = Array.getLength(part);
      part = shape[axis] == 0 ? null : Array.get(part, 0);
    }
    Object flat = CpuStorage.newArray(dtype, Layout.of(shape).count());
    flatten(array, shape, 0, flat, 0);
    return adopt(dtype, flat, shape);
  }

  /** {@code index} counts the arrays at this depth. */
  private static void flatten(
      @Nullable Object part, long[] shape, int axis, Object flat, int index) {
    int length = (int) shape[axis];
    if (part == null || Array.getLength(part) != length) {
      throw new ShapeException(
          "ofNested: "
              + Arrays.toString(shape)
              + ": an array at depth "
              + axis
              + (part == null
                  ? " is null"
                  : " has " + Array.getLength(part) + " elements, not " + length));
    }
    if (part instanceof Object[] parts) {
      for (int i = 0; i < length; i++) {
        flatten(parts[i], shape, axis + 1, flat, index * length + i);
      }
    } else {
      System.arraycopy(
          part instanceof boolean[] flags ? bytes(flags) : part, 0, flat, index * length, length);
    }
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
