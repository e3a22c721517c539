package kindling.spark.table.read;

import java.io.IOException;
import java.io.InputStream;
import java.io.InputStreamReader;
import java.io.Reader;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import kindling.DataException;
import kindling.spark.internal.MessageText;
import org.jspecify.annotations.Nullable;

/**
 * Reads a text file's lines, and counts them. Unlike a BufferedReader, it limits a line's length.
 */
final class LineReader implements AutoCloseable {
  static final int LONGEST = 16 << 20;

  private final String file;
  private final Charset encoding;
  private final Reader reader;
  private final char[] buffer = new char[1 << 14];
  private int position;
  private int limit;
  private long number;
  private boolean afterReturn;

  LineReader(String file, InputStream bytes, Charset encoding) {
    this.file = file;
    this.encoding = encoding;
    reader = new InputStreamReader(bytes, encoding.newDecoder());
  }

  /**
   * The next line without its LF, CRLF or CR, or a byte-order mark; null at the end of the file.
   */
  @Nullable String next() {
    if (afterReturn && fill() && buffer[position] == '\n') {
      position++;
    }
    afterReturn = false;
    if (!fill()) {
      return null;
    }
    number++;
    if (buffer[position] == '\uFEFF') {
      position++;
    }
    StringBuilder line = new StringBuilder();
    while (fill()) {
      int start = position;
      while (position < limit && buffer[position] != '\n' && buffer[position] != '\r') {
        position++;
      }
      line.append(buffer, start, position - start);
      if (line.length() > LONGEST) {
        throw location()
            .error("the line is longer than " + MessageText.counted(LONGEST, "character"));
      }
      if (position < limit) {
        afterReturn = buffer[position++] == '\r';
        break;
      }
    }
    String text = line.toString();
    if (text.indexOf(0) >= 0) {
      throw notText();
    }
    return text;
  }

  /** The next line that is not blank. */
  @Nullable String nextNonBlank() {
    String line = next();
    while (line != null && line.isBlank()) {
      line = next();
    }
    return line;
  }

  void skip(long count) {
    while (number < count) {
      if (next() == null) {
        return;
      }
    }
  }

  /** The location of the line that was read last. */
  RowLocation location() {
    return RowLocation.line(file, number);
  }

  private boolean fill() {
    try {
      if (position >= limit) {
        limit = reader.read(buffer);
        position = 0;
      }
      return position < limit;
    } catch (CharacterCodingException e) {
      throw notText();
    } catch (IOException e) {
      throw DataFile.unreadable(file, e);
    }
  }

  private DataException notText() {
    return new DataException(
        file
            + " is not "
            + encoding
            + " text; give its --encoding, such as windows-1252 or UTF-16, or its --format");
  }

  @Override
  public void close() {
    try {
      reader.close();
    } catch (IOException e) {
      throw DataFile.unreadable(file, e);
    }
  }
}
