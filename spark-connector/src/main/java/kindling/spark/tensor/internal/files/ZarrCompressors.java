package kindling.spark.tensor.internal.files;

import com.github.luben.zstd.ZstdCompressCtx;
import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.Optional;
import java.util.zip.GZIPInputStream;
import java.util.zip.GZIPOutputStream;
import kindling.spark.tensor.ZarrCompression;

/** Compresses and expands chunks, with the zstd library that Spark ships or the JDK's gzip. */
final class ZarrCompressors {
  private static final int ZSTD_LEVEL = 3;

  /** The level that {@link GZIPOutputStream} uses. */
  private static final int GZIP_LEVEL = 6;

  private static final int GZIP_BUFFER = 1 << 16;

  private ZarrCompressors() {}

  /** The codec's entry in the metadata, which describes what {@link #compress} does. */
  static Optional<String> json(ZarrCompression compression) {
    return switch (compression) {
      case ZSTD -> Optional.of(codec("zstd", ZSTD_LEVEL + ", \"checksum\": true"));
      case GZIP -> Optional.of(codec("gzip", String.valueOf(GZIP_LEVEL)));
      case NONE -> Optional.empty();
    };
  }

  private static String codec(String name, String levelAndMore) {
    return "{\"name\": \"" + name + "\", \"configuration\": {\"level\": " + levelAndMore + "}}";
  }

  static byte[] compress(ZarrCompression compression, byte[] bytes) throws IOException {
    return switch (compression) {
      case ZSTD -> zstd(bytes);
      case GZIP -> gzip(bytes);
      case NONE -> bytes;
    };
  }

  /** In one call, so that the frame states its size, which some readers need. */
  private static byte[] zstd(byte[] bytes) {
    try (ZstdCompressCtx context = new ZstdCompressCtx()) {
      return context.setLevel(ZSTD_LEVEL).setChecksum(true).compress(bytes);
    }
  }

  private static byte[] gzip(byte[] bytes) throws IOException {
    ByteArrayOutputStream packed = new ByteArrayOutputStream();
    try (OutputStream out = new GZIPOutputStream(packed, GZIP_BUFFER)) {
      out.write(bytes);
    }
    return packed.toByteArray();
  }

  /** Expands only as much as is read, whatever size the chunk claims. */
  static InputStream expanding(ZarrCompression compression, InputStream in) throws IOException {
    return switch (compression) {
      case ZSTD -> new ZstdInputStreamNoFinalizer(in);
      case GZIP -> new GZIPInputStream(in, GZIP_BUFFER);
      case NONE -> in;
    };
  }
}
