package kindling.io.internal;

import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import kindling.backend.Strided;
import kindling.backend.cpu.CpuStorage;
import kindling.backend.cpu.ElementBytes;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;

/** How a file stores each element: as one of NumPy's types, in one byte order. */
public record ElementFormat(NpyType type, boolean bigEndian) implements Serializable {
  private static final int ELEMENTS_AT_ONCE = 1 << 13;

  /**
   * Reads {@code count} elements into a newly allocated CPU tensor of the type's dtype, from the
   * row-major position {@code start} on.
   *
   * @throws EOFException if the stream ends first
   */
  public void read(InputStream in, Tensor target, long start, long count) throws IOException {
    Strided data = TensorAccess.TENSORS.data(target);
    byte[] bytes = new byte[(int) Math.min(ELEMENTS_AT_ONCE, count) * type.bytes];
    for (long done = 0; done < count; done += ELEMENTS_AT_ONCE) {
      int n = (int) Math.min(ELEMENTS_AT_ONCE, count - done);
      if (in.readNBytes(bytes, 0, n * type.bytes) < n * type.bytes) {
        throw new EOFException();
      }
      if (bigEndian) {
        reverseEach(bytes, type.bytes, n);
      }
      ByteBuffer buffer = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
      if (type.isWidened()) {
        widen(buffer, (int[]) CpuStorage.array(data), (int) (start + done), n);
      } else {
        ElementBytes.get(buffer, data, start + done, n);
      }
    }
  }

  private static void reverseEach(byte[] bytes, int width, int n) {
    for (int start = 0; start < n * width; start += width) {
      for (int low = start, high = start + width - 1; low < high; low++, high--) {
        byte first = bytes[low];
        bytes[low] = bytes[high];
        bytes[high] = first;
      }
    }
  }

  private void widen(ByteBuffer buffer, int[] out, int at, int n) {
    int mask = type == NpyType.UINT16 ? 0xffff : -1;
    for (int i = 0; i < n; i++) {
      out[at + i] = type == NpyType.INT8 ? buffer.get() : buffer.getShort() & mask;
    }
  }
}
