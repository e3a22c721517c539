package kindling.io;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.errorprone.annotations.FormatMethod;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.IntStream;
import kindling.FormatException;
import kindling.backend.Strided;
import kindling.backend.cpu.CpuStorage;
import kindling.backend.cpu.ElementBytes;
import kindling.io.internal.Source;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;
import kindling.tensor.internal.TensorAccess;

/**
 * One pass over an npy file, whose header is checked against its length before the data is read.
 */
final class NpyReader {
  /** NumPy's own limit. */
  private static final int MAX_HEADER_BYTES = 10_000;

  private static final int ELEMENTS_AT_ONCE = 1 << 13;

  private final Source source;
  private final String file;
  private long position;

  NpyReader(Source source, String file) {
    this.source = source;
    this.file = file;
  }

  Tensor tensor() throws IOException {
    NpyHeader header = header();
    checkSize(header);
    int rank = header.layout().rank();
    int[] order =
        IntStream.range(0, rank).map(i -> header.fortranOrder() ? rank - 1 - i : i).toArray();
    long[] stored = Arrays.stream(order).mapToLong(header.layout()::size).toArray();
    Tensor tensor = RawBytes.allocate(header.type().dtype, stored).keep();
    readData(header, TensorAccess.TENSORS.data(tensor));
    return tensor.permute(order);
  }

  private NpyHeader header() throws IOException {
    String magic = new String(headerBytes(NpyHeader.MAGIC.length()), ISO_8859_1);
    if (!magic.equals(NpyHeader.MAGIC)) {
      throw error(
          "is not an npy file%s",
          magic.startsWith("PK") ? " but a zip archive, as an npz file is; unpack it first" : "");
    }
    byte[] version = headerBytes(2);
    if (version[0] < 1 || version[0] > 3 || version[1] != 0) {
      throw error(
          "has npy version %d.%d, and only 1.0, 2.0 and 3.0 are read",
          version[0] & 0xff, version[1] & 0xff);
    }
    byte[] lengthBytes = headerBytes(version[0] == 1 ? Short.BYTES : Integer.BYTES);
    long length =
        ByteBuffer.wrap(Arrays.copyOf(lengthBytes, Long.BYTES))
            .order(ByteOrder.LITTLE_ENDIAN)
            .getLong();
    if (length > MAX_HEADER_BYTES) {
      throw error("its header claims %d bytes, and the limit is %d", length, MAX_HEADER_BYTES);
    }
    // Version 3 is UTF-8, but only for the field names of structured dtypes, which are refused.
    return NpyHeader.parse(new String(headerBytes((int) length), ISO_8859_1), file);
  }

  private byte[] headerBytes(int count) throws IOException {
    byte[] bytes = source.stream().readNBytes(count);
    if (bytes.length < count) {
      throw error("the file is cut inside its header");
    }
    position += count;
    return bytes;
  }

  private void checkSize(NpyHeader header) {
    long count = header.layout().count();
    if (count > CpuStorage.MAX_COUNT) {
      throw error("has %d elements, and the limit is %d", count, CpuStorage.MAX_COUNT);
    }
    long needed = count * header.type().bytes;
    long found = source.length() - position;
    if (found < needed) {
      throw error(
          "the file is cut: its shape and dtype take %d bytes, and it has %d", needed, found);
    }
    if (found > needed) {
      throw error("%d bytes follow the array", found - needed);
    }
    long held = count * header.type().dtype.bytes();
    long heap = Runtime.getRuntime().maxMemory();
    if (held > heap) {
      throw error("its array takes %d bytes, and this JVM's heap is %d; raise -Xmx", held, heap);
    }
  }

  private void readData(NpyHeader header, Strided data) throws IOException {
    NpyType type = header.type();
    byte[] bytes = new byte[(int) Math.min(ELEMENTS_AT_ONCE, data.count()) * type.bytes];
    for (long done = 0; done < data.count(); done += ELEMENTS_AT_ONCE) {
      int n = (int) Math.min(ELEMENTS_AT_ONCE, data.count() - done);
      if (source.stream().readNBytes(bytes, 0, n * type.bytes) < n * type.bytes) {
        throw error("the file is cut inside its data");
      }
      if (header.order().equals(ByteOrder.BIG_ENDIAN)) {
        reverseEach(bytes, type.bytes, n);
      }
      ByteBuffer buffer = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
      if (type.isWidened()) {
        widen(type, buffer, (int[]) CpuStorage.array(data), (int) done, n);
      } else {
        ElementBytes.get(buffer, data, done, n);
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

  private static void widen(NpyType type, ByteBuffer buffer, int[] out, int at, int n) {
    int mask = type == NpyType.UINT16 ? 0xffff : -1;
    for (int i = 0; i < n; i++) {
      out[at + i] = type == NpyType.INT8 ? buffer.get() : buffer.getShort() & mask;
    }
  }

  @FormatMethod
  private FormatException error(String problem, Object... values) {
    return new FormatException(file + ": " + String.format(Locale.ROOT, problem, values));
  }
}
