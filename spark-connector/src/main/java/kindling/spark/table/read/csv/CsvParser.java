package kindling.spark.table.read.csv;

import java.util.ArrayList;
import java.util.List;
import kindling.DataException;
import kindling.spark.internal.MessageText;
import kindling.spark.table.read.CsvQuoting;
import kindling.spark.table.read.RawTable;
import kindling.spark.table.read.RowLocation;
import kindling.spark.table.read.text.LineReader;
import org.jspecify.annotations.Nullable;

/** Splits lines into records. The package's comment says why no library does this. */
final class CsvParser {
  private final LineReader lines;
  private final char separator;
  private final CsvQuoting quoting;
  private final QuoteEvidence evidence;
  private String line = "";
  private int at;
  private int usualWidth = 10;

  /** How many separators each line of the record has held: -1 before any, and -2 if they differ. */
  private long separatorsPerLine;

  /** A record's cells, the line on which it starts, and whether its first cell was in quotes. */
  record Row(RowLocation location, List<String> cells, boolean startsQuoted) {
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

  /**
   * @param evidence takes what the quoted values show
   */
  CsvParser(LineReader lines, char separator, CsvQuoting quoting, QuoteEvidence evidence) {
    this.lines = lines;
    this.separator = separator;
    this.quoting = quoting;
    this.evidence = evidence;
  }

  /** The next record, or null at the end of the file. */
  @Nullable Row next() throws Malformed {
    if (!nextLine()) {
      return null;
    }
    RowLocation location = lines.location();
    List<String> cells = new ArrayList<>(usualWidth);
    separatorsPerLine = -1;
    boolean startsQuoted = false;
    do {
      skipSpaces();
      boolean quoted = quoting != CsvQuoting.NONE && at < line.length() && line.charAt(at) == '"';
      startsQuoted |= quoted && cells.isEmpty();
      cells.add(quoted ? quoted() : bare());
      if (cells.size() > RawTable.MAX_COLUMNS) {
        throw new Malformed(location, RawTable.TOO_WIDE);
      }
    } while (at++ < line.length());
    usualWidth = cells.size();
    if (separatorsPerLine != -1) {
      countSeparators();
      boolean linesAreRows = cells.size() > 1 && separatorsPerLine == cells.size() - 1;
      evidence.joined(location, lines.location().number(), linesAreRows);
    }
    return new Row(location, cells, startsQuoted);
  }

  private boolean nextLine() {
    String next = lines.next();
    line = next == null ? "" : next;
    at = 0;
    return next != null;
  }

  private void countSeparators() {
    if (!line.isEmpty()) {
      long count = line.chars().filter(c -> c == separator).count();
      separatorsPerLine = separatorsPerLine == -1 || separatorsPerLine == count ? count : -2;
    }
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
    evidence.quoted();
    at++;
    boolean escapes = false;
    while (true) {
      if (at >= line.length()) {
        countSeparators();
        if (cell.append('\n').length() > LineReader.LONGEST || !nextLine()) {
          throw new Malformed(
              opened, "a quote opens a value and is never closed; close or remove it");
        }
        continue;
      }
      char c = line.charAt(at++);
      char following = at < line.length() ? line.charAt(at) : '\n';
      if (c == '\\' && isEscape(following, escapes)) {
        escapes = true;
        c = line.charAt(at++);
      } else if (c == '"' && following == '"' && quoting == CsvQuoting.DOUBLED) {
        at++;
      } else if (c == '"') {
        return closed(cell.toString(), opened);
      }
      cell.append(c);
    }
  }

  /**
   * Whether the backslash before this character escapes it. With doubled quotes, it does so only in
   * a value that cannot be RFC 4180.
   */
  private boolean isEscape(char following, boolean earlierInCell) {
    evidence.backslashBefore(following, at > 1 && line.charAt(at - 2) == '\\');
    if (quoting == CsvQuoting.BACKSLASH) {
      return following == '"' || following == '\\';
    }
    return following == '"'
        && (earlierInCell || !(line.startsWith("\"", at + 1) || endsCell(at + 1)));
  }

  private String closed(String cell, RowLocation opened) throws Malformed {
    skipSpaces();
    if (!endsCell(at)) {
      throw new Malformed(
          opened,
          "text follows the closing quote of "
              + MessageText.quoted(cell)
              + "; quote the whole value and double the quotes in it, or give --separator or"
              + " --quotes");
    }
    return cell;
  }
}
