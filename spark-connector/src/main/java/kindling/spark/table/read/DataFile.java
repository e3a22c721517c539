package kindling.spark.table.read;

import java.io.IOException;
import java.io.InputStream;
import java.io.Serializable;
import java.net.URI;
import java.nio.charset.Charset;
import java.util.Objects;
import kindling.DataException;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.IOUtils;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.spark.util.SerializableConfiguration;

/** One file, which the driver and the executors can open. */
sealed interface DataFile extends Serializable {
  /** The file's name in messages. */
  String name();

  InputStream bytes() throws IOException;

  default LineReader lines(String encoding) {
    try {
      return new LineReader(name(), bytes(), Charset.forName(encoding));
    } catch (IOException e) {
      throw unreadable(name(), e);
    }
  }

  static DataException unreadable(String name, Exception cause) {
    return new DataException(name + " cannot be read: " + cause.getMessage(), cause);
  }

  /** A file in Kindling's jar, which every executor has. */
  record Embedded(String resource) implements DataFile {
    @Override
    public String name() {
      return resource.substring(resource.lastIndexOf('/') + 1);
    }

    @Override
    public InputStream bytes() {
      return Objects.requireNonNull(DataFile.class.getResourceAsStream(resource));
    }
  }

  /** A file in a Hadoop file system. It is decompressed if its extension names a codec. */
  record Stored(String name, URI uri, SerializableConfiguration hadoop) implements DataFile {
    @Override
    public InputStream bytes() throws IOException {
      Path path = new Path(uri);
      CompressionCodec codec = new CompressionCodecFactory(hadoop.value()).getCodec(path);
      InputStream raw = path.getFileSystem(hadoop.value()).open(path);
      try {
        return codec == null ? raw : codec.createInputStream(raw);
      } catch (IOException | RuntimeException e) {
        IOUtils.closeStream(raw);
        throw unreadable(name, e);
      }
    }
  }
}
