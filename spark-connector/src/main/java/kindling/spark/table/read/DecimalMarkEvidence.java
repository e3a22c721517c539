package kindling.spark.table.read;

import static kindling.spark.internal.MessageText.quoted;

import java.io.Serializable;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import kindling.DataException;
import kindling.nn.internal.CellText;
import org.jspecify.annotations.Nullable;

/** What one column's cells show of the decimal mark: the first example of each kind. */
final class DecimalMarkEvidence implements Serializable {
  private static final long serialVersionUID = 1;

  private long numbers;
  private long words;
  private @Nullable String point;
  private @Nullable String comma;

  /** Such as 1.234, whose point may separate thousands. */
  private @Nullable String unsurePoint;

  private @Nullable String unsureComma;

  void add(String column, String cell, RowLocation place) {
    if (showsNothingNew(cell)) {
      numbers += cell.isEmpty() ? 0 : 1;
      return;
    }
    String text = cell.strip();
    boolean hasPoint = text.contains(".");
    boolean hasComma = text.contains(",");
    boolean byPoint = DecimalMark.POINT.reads(text);
    boolean byComma = DecimalMark.COMMA.reads(text);
    if (!byPoint && !byComma) {
      words += CellText.isMissing(text) ? 0 : 1;
      return;
    }
    numbers++;
    if (hasPoint && !byComma) {
      point = orExample(point, column, text, place);
    } else if (hasComma && !byPoint) {
      comma = orExample(comma, column, text, place);
    } else if (hasPoint && byPoint) {
      unsurePoint = orExample(unsurePoint, column, text, place);
    } else if (hasComma) {
      unsureComma = orExample(unsureComma, column, text, place);
    }
  }

  /** Digits with at most one mark, which is already proved. Spares most cells the patterns. */
  private boolean showsNothingNew(String cell) {
    boolean marked = false;
    for (int i = cell.length() > 1 && cell.charAt(0) == '-' ? 1 : 0; i < cell.length(); i++) {
      char c = cell.charAt(i);
      if (!DecimalMark.isDigit(c)) {
        boolean proved = (c == '.' && point != null) || (c == ',' && comma != null);
        if (marked || !proved) {
          return false;
        }
        marked = true;
      }
    }
    return true;
  }

  private static String orExample(
      @Nullable String first, String column, String text, RowLocation place) {
    return first != null ? first : place + ": column " + quoted(column) + " holds " + quoted(text);
  }

  void add(DecimalMarkEvidence later) {
    numbers += later.numbers;
    words += later.words;
    point = point != null ? point : later.point;
    comma = comma != null ? comma : later.comma;
    unsurePoint = unsurePoint != null ? unsurePoint : later.unsurePoint;
    unsureComma = unsureComma != null ? unsureComma : later.unsureComma;
  }

  /** Columns that are mostly words have no say. */
  static DecimalMark decide(List<DecimalMarkEvidence> columns, char separator) {
    String point = first(columns, column -> column.point);
    String comma = first(columns, column -> column.comma);
    if (point != null && comma != null) {
      throw new DataException(
          point
              + ", but "
              + comma
              + "; write all numbers with one decimal mark, or give --decimal point or --decimal"
              + " comma to take the others as text");
    }
    if (point != null || comma != null) {
      return point != null ? DecimalMark.POINT : DecimalMark.COMMA;
    }
    String unsure = first(columns, column -> column.unsureComma);
    // Where commas separate values, a point is taken at its word.
    if (unsure == null && separator != ',') {
      unsure = first(columns, column -> column.unsurePoint);
    }
    if (unsure != null) {
      throw new DataException(
          unsure
              + ", which may be a fraction or have a thousands separator; give --decimal point or"
              + " --decimal comma");
    }
    return DecimalMark.POINT;
  }

  /** A number that {@code mark} cannot read, with its place. */
  static @Nullable String against(DecimalMark mark, List<DecimalMarkEvidence> columns) {
    return first(columns, column -> mark == DecimalMark.COMMA ? column.point : column.comma);
  }

  private static @Nullable String first(
      List<DecimalMarkEvidence> columns, Function<DecimalMarkEvidence, @Nullable String> example) {
    return columns.stream()
        .filter(column -> column.numbers >= column.words)
        .map(example)
        .filter(Objects::nonNull)
        .findFirst()
        .orElse(null);
  }
}
