package kindling.tensor.internal;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import kindling.DType;
import kindling.Device;
import kindling.backend.Strided;
import kindling.backend.cpu.CpuBackend;
import kindling.backend.cpu.CpuStorage;
import kindling.tensor.Tensor;

/**
 * Tensors' elements as little-endian bytes in row-major order: the form of every file and message.
 */
public final class RawBytes {
  private static final int BUFFER = 1 << 16;

  private RawBytes() {}

  /** A tensor on the CPU with unspecified contents, to be read into. */
  public static Tensor allocate(DType dtype, long... shape) {
    return Bridge.TENSORS.tensor(CpuBackend.INSTANCE.allocate(dtype, shape));
  }

  /**
   * The tensor's elements as one dense run on the CPU; a copy only where they are not that already.
   */
  public static Strided dense(Tensor tensor) {
    return Bridge.TENSORS.data(tensor.detach().to(Device.CPU).contiguous());
  }

  /** Writes a view's own elements, and no others of its storage. */
  public static void write(Tensor tensor, OutputStream out) throws IOException {
    Strided data = dense(tensor);
    int step = BUFFER / data.dtype().bytes();
    ByteBuffer buffer =
        ByteBuffer.allocate((int) Math.min(step, data.count()) * data.dtype().bytes());
    for (long done = 0; done < data.count(); done += step) {
      put(data, done, (int) Math.min(step, data.count() - done), buffer.clear());
      out.write(buffer.array(), 0, buffer.position());
    }
  }

  /** Reads exactly the bytes of a tensor of this dtype and shape. */
  public static Tensor read(InputStream in, DType dtype, long... shape) throws IOException {
    Tensor tensor = allocate(dtype, shape);
    Strided data = Bridge.TENSORS.data(tensor);
    int step = BUFFER / dtype.bytes();
    ByteBuffer buffer = ByteBuffer.allocate((int) Math.min(step, data.count()) * dtype.bytes());
    for (long done = 0; done < data.count(); done += step) {
      int n = (int) Math.min(step, data.count() - done);
      new DataInputStream(in).readFully(buffer.array(), 0, n * dtype.bytes());
      get(buffer.clear(), data, done, n);
    }
    return tensor;
  }

  /** Appends {@code n} elements of a dense CPU view to the buffer. */
  public static void put(Strided dense, long position, int n, ByteBuffer buffer) {
    Object array = CpuStorage.array(dense);
    int at = (int) (dense.layout().offset() + position);
    int start = buffer.order(ByteOrder.LITTLE_ENDIAN).position();
    switch (dense.dtype()) {
      case BOOL, U8 -> buffer.put((byte[]) array, at, n);
      case F16, BF16 -> buffer.asShortBuffer().put((short[]) array, at, n);
      case I32, U32 -> buffer.asIntBuffer().put((int[]) array, at, n);
      case I64 -> buffer.asLongBuffer().put((long[]) array, at, n);
      case F32 -> buffer.asFloatBuffer().put((float[]) array, at, n);
      case F64 -> buffer.asDoubleBuffer().put((double[]) array, at, n);
    }
    buffer.position(start + n * dense.dtype().bytes());
  }

  /** Takes {@code n} elements from the buffer into a dense CPU view. */
  public static void get(ByteBuffer buffer, Strided dense, long position, int n) {
    Object array = CpuStorage.array(dense);
    int at = (int) (dense.layout().offset() + position);
    int start = buffer.order(ByteOrder.LITTLE_ENDIAN).position();
    switch (dense.dtype()) {
      case BOOL -> {
        byte[] flags = (byte[]) array;
        for (int i = 0; i < n; i++) flags[at + i] = (byte) (buffer.get() == 0 ? 0 : 1);
      }
      case U8 -> buffer.get((byte[]) array, at, n);
      case F16, BF16 -> buffer.asShortBuffer().get((short[]) array, at, n);
      case I32, U32 -> buffer.asIntBuffer().get((int[]) array, at, n);
      case I64 -> buffer.asLongBuffer().get((long[]) array, at, n);
      case F32 -> buffer.asFloatBuffer().get((float[]) array, at, n);
      case F64 -> buffer.asDoubleBuffer().get((double[]) array, at, n);
    }
    buffer.position(start + n * dense.dtype().bytes());
  }
}
