package kindling.io.internal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import com.google.errorprone.annotations.FormatMethod;
import java.io.EOFException;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Locale;
import java.util.stream.IntStream;
import kindling.FormatException;
import kindling.backend.cpu.CpuStorage;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;

/**
 * One pass over an npy file, whose header is checked against its length before the data is read.
 */
public final class NpyReader {
  /** NumPy's own limit. */
  private static final int MAX_HEADER_BYTES = 10_000;

  private final Source source;
  private final String file;
  private long position;

  public NpyReader(Source source, String file) {
    this.source = source;
    this.file = file;
  }

  public Tensor tensor() throws IOException {
    NpyHeader header = header();
    checkSize(header);
    int rank = header.layout().rank();
    int[] order =
        IntStream.range(0, rank).map(i -> header.fortranOrder() ? rank - 1 - i : i).toArray();
    long[] stored = Arrays.stream(order).mapToLong(header.layout()::size).toArray();
    Tensor tensor = RawBytes.allocate(header.format().type().dtype, stored).keep();
    try {
      header.format().read(source.stream(), tensor, 0, tensor.numel());
    } catch (EOFException e) {
      throw new FormatException(file + ": the file is cut inside its data", e);
    }
    return tensor.permute(order);
  }

  public NpyHeader header() throws IOException {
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

  /** The number of bytes that the header took. */
  public long dataOffset() {
    return position;
  }

  /** Refuses a file that does not end exactly where its array does. */
  public void requireWhole(NpyHeader header) {
    BigInteger needed =
        BigInteger.valueOf(header.layout().count())
            .multiply(BigInteger.valueOf(header.format().type().bytes));
    BigInteger found = BigInteger.valueOf(source.length() - position);
    if (found.compareTo(needed) < 0) {
      throw error(
          "the file is cut: its shape and dtype take %d bytes, and it has %d", needed, found);
    }
    if (found.compareTo(needed) > 0) {
      throw error("%d bytes follow the array", found.subtract(needed));
    }
  }

  private void checkSize(NpyHeader header) {
    long count = header.layout().count();
    if (count > CpuStorage.MAX_COUNT) {
      throw error("has %d elements, and the limit is %d", count, CpuStorage.MAX_COUNT);
    }
    requireWhole(header);
    long held = count * header.format().type().dtype.bytes();
    long heap = Runtime.getRuntime().maxMemory();
    if (held > heap) {
      throw error("its array takes %d bytes, and this JVM's heap is %d; raise -Xmx", held, heap);
    }
  }

  @FormatMethod
  private FormatException error(String problem, Object... values) {
    return new FormatException(file + ": " + String.format(Locale.ROOT, problem, values));
  }
}
