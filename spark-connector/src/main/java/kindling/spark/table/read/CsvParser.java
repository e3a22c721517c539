package kindling.spark.table.read;

import java.util.ArrayList;
import java.util.List;
import kindling.DataException;
import kindling.spark.internal.MessageText;
import org.jspecify.annotations.Nullable;

/**
 * Splits lines into records by RFC 4180. Spark's own parser is not used, because it reads
 * everything after an unclosed quote as one value, and so loses rows silently.
 */
final class CsvParser {
  private final LineReader lines;
  private final char separator;
  private String line = "";
  private int at;

  /** A record's cells, and the line on which it starts. */
  record Row(RowLocation location, List<String> cells) {
    /** The number of cells, without the blank ones at the end. */
    int width() {
      int width = cells.size();
      while (width > 0 && cells.get(width - 1).isBlank()) {
        width--;
      }
      return width;
    }

    List<String> names() {
      return cells.subList(0, width()).stream().map(String::strip).toList();
    }
  }

  /** One record cannot be parsed. The parser can still go on with the next line. */
  static final class Malformed extends Exception {
    private static final long serialVersionUID = 1;

    private final long line;

    private Malformed(RowLocation location, String problem) {
      super(location + ": " + problem);
      line = location.number();
    }

    long line() {
      return line;
    }

    DataException refusal() {
      return new DataException(String.valueOf(getMessage()), this);
    }
  }

  CsvParser(LineReader lines, char separator) {
    this.lines = lines;
    this.separator = separator;
  }

  /** The next record, or null at the end of the file. */
  @Nullable Row next() throws Malformed {
    if (!nextLine()) {
      return null;
    }
    RowLocation location = lines.location();
    List<String> cells = new ArrayList<>();
    do {
      skipSpaces();
      cells.add(at < line.length() && line.charAt(at) == '"' ? quoted() : bare());
      if (cells.size() > RawTable.MAX_COLUMNS) {
        throw new Malformed(location, RawTable.TOO_WIDE);
      }
    } while (at++ < line.length());
    return new Row(location, cells);
  }

  private boolean nextLine() {
    String next = lines.next();
    line = next == null ? "" : next;
    at = 0;
    return next != null;
  }

  private void skipSpaces() {
    while (!endsCell(at) && Character.isWhitespace(line.charAt(at))) {
      at++;
    }
  }

  private boolean endsCell(int index) {
    return index >= line.length() || line.charAt(index) == separator;
  }

  private String bare() {
    int start = at;
    int end = line.indexOf(separator, start);
    at = end < 0 ? line.length() : end;
    return line.substring(start, at).strip();
  }

  private String quoted() throws Malformed {
    RowLocation opened = lines.location();
    StringBuilder cell = new StringBuilder();
    boolean backslashes = false;
    at++;
    while (true) {
      int quote = line.indexOf('"', at);
      if (quote < 0) {
        cell.append(line, at, line.length()).append('\n');
        if (cell.length() > LineReader.LONGEST || !nextLine()) {
          throw new Malformed(
              opened, "a quote opens a value and is never closed; close or remove it");
        }
        continue;
      }
      boolean doubled = line.startsWith("\"", quote + 1);
      // Spark writes \" for a quote. Read it that way only once the cell cannot be RFC 4180.
      if (quote > at
          && line.charAt(quote - 1) == '\\'
          && (backslashes || !(doubled || endsCell(quote + 1)))) {
        backslashes = true;
        cell.append(line, at, quote - 1).append('"');
        at = quote + 1;
      } else if (doubled) {
        cell.append(line, at, quote + 1);
        at = quote + 2;
      } else {
        cell.append(line, at, quote);
        at = quote + 1;
        skipSpaces();
        if (!endsCell(at)) {
          throw new Malformed(
              opened,
              "text follows the closing quote of "
                  + MessageText.quoted(cell.toString())
                  + "; quote the whole value and double the quotes in it, or give --separator");
        }
        return cell.toString();
      }
    }
  }
}
