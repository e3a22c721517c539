package kindling.io.internal;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;

/** An open file. Its length lets a reader check what a header claims before it allocates. */
public record Source(InputStream stream, long length) implements Closeable {
  @Override
  public void close() throws IOException {
    stream.close();
  }
}
