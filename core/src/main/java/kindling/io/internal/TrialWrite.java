package kindling.io.internal;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.AccessDeniedException;
import java.util.Locale;
import java.util.Random;
import java.util.concurrent.CancellationException;
import java.util.regex.Pattern;

/**
 * Begins to write a file and calls it off, so that no work is done whose result cannot be saved.
 * Only a real write meets quotas and permissions as well as a full disk.
 */
public final class TrialWrite {
  private static final int CHUNK_BYTES = 1 << 20;

  /** Stores tell that they are full only in their messages. */
  private static final Pattern FULL =
      Pattern.compile("(?i)no space left|not enough space|quota.*exceeded");

  private TrialWrite() {}

  /** Leaves the file as it was, but makes its missing folders. */
  public static void of(Location file, long bytes) throws IOException {
    try {
      writeAndCancel(file, bytes);
    } catch (IOException e) {
      if (FULL.matcher(String.valueOf(e.getMessage())).find()) {
        throw new IOException(
            String.format(
                Locale.ROOT,
                "the disk is full, with no room for %,d bytes (%s); make room, or use another folder",
                bytes,
                e.getMessage()),
            e);
      }
      // The JDK's message for a missing permission is only the file's name.
      throw e instanceof AccessDeniedException
          ? new IOException(e.getMessage() + ": permission denied", e)
          : e;
    }
  }

  private static void writeAndCancel(Location file, long bytes) throws IOException {
    try {
      file.replace(
          out -> {
            fill(out, bytes);
            throw new CancellationException();
          });
    } catch (CancellationException expected) {
      // A remote store may refuse the bytes only when the stream is closed.
      for (Throwable later : expected.getSuppressed()) {
        if (later instanceof IOException refusal) {
          throw refusal;
        }
      }
    }
  }

  private static void fill(OutputStream out, long bytes) throws IOException {
    // Zeros would take no room on a disk that compresses.
    byte[] chunk = new byte[(int) Math.min(bytes, CHUNK_BYTES)];
    new Random(0).nextBytes(chunk);
    for (long left = bytes; left > 0; left -= chunk.length) {
      out.write(chunk, 0, (int) Math.min(left, chunk.length));
    }
    out.flush();
  }
}
