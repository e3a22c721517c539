package kindling.tensor.internal;

import java.io.DataInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import kindling.DType;
import kindling.Device;
import kindling.backend.Strided;
import kindling.backend.cpu.CpuBackend;
import kindling.backend.cpu.ElementBytes;
import kindling.tensor.Tensor;

/**
 * Tensors' elements as little-endian bytes in row-major order: the form of every file and message.
 */
public final class RawBytes {
  private static final int BUFFER = 1 << 16;

  private RawBytes() {}

  /** A tensor on the CPU with unspecified contents, to be read into. */
  public static Tensor allocate(DType dtype, long... shape) {
    return TensorAccess.TENSORS.tensor(CpuBackend.INSTANCE.allocate(dtype, shape));
  }

  /**
   * The tensor's elements as one dense run on the CPU; a copy only where they are not that already.
   */
  public static Strided dense(Tensor tensor) {
    return TensorAccess.TENSORS.data(tensor.detach().to(Device.CPU).contiguous());
  }

  /** Appends {@code count} elements of a contiguous CPU tensor, from {@code start} on. */
  public static void put(Tensor dense, long start, int count, ByteBuffer out) {
    ElementBytes.put(TensorAccess.TENSORS.data(dense), start, count, out);
  }

  /** Fills a contiguous CPU tensor from the buffer. */
  public static void get(ByteBuffer in, Tensor dense) {
    ElementBytes.get(in, TensorAccess.TENSORS.data(dense), 0, (int) dense.numel());
  }

  /** Writes a view's own elements, and no others of its storage. */
  public static void write(Tensor tensor, OutputStream out) throws IOException {
    Strided data = dense(tensor);
    int step = BUFFER / data.dtype().bytes();
    ByteBuffer buffer =
        ByteBuffer.allocate((int) Math.min(step, data.count()) * data.dtype().bytes());
    for (long done = 0; done < data.count(); done += step) {
      ElementBytes.put(data, done, (int) Math.min(step, data.count() - done), buffer.clear());
      out.write(buffer.array(), 0, buffer.position());
    }
  }

  /** Reads exactly the bytes of a tensor of this dtype and shape. */
  public static Tensor read(InputStream in, DType dtype, long... shape) throws IOException {
    Tensor tensor = allocate(dtype, shape);
    Strided data = TensorAccess.TENSORS.data(tensor);
    int step = BUFFER / dtype.bytes();
    ByteBuffer buffer = ByteBuffer.allocate((int) Math.min(step, data.count()) * dtype.bytes());
    for (long done = 0; done < data.count(); done += step) {
      int n = (int) Math.min(step, data.count() - done);
      new DataInputStream(in).readFully(buffer.array(), 0, n * dtype.bytes());
      ElementBytes.get(buffer.clear(), data, done, n);
    }
    return tensor;
  }
}
