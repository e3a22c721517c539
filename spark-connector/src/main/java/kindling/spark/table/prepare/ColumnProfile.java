package kindling.spark.table.prepare;

import static kindling.spark.internal.MessageText.counted;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.regex.Pattern;
import kindling.DataException;
import kindling.nn.internal.CellText;
import kindling.nn.internal.Quantity;
import kindling.nn.internal.TextColumn;
import kindling.nn.internal.VectorText;
import kindling.spark.internal.MessageText;
import kindling.spark.table.read.DecimalMark;
import kindling.spark.table.read.RawTable;
import org.jspecify.annotations.Nullable;

/** Counts one column's cells by their kind, in the first pass over a table. */
@SuppressWarnings("EnumOrdinal") // Arrays by kind, since every cell of a table comes through here.
final class ColumnProfile implements Serializable {
  private static final long serialVersionUID = 1;

  /** A double tells whole numbers apart only below this. */
  private static final double EXACT = 0x1p53;

  private static final Pattern VERSION = Pattern.compile("\\d++(?:\\.\\d++){2,}+");

  enum Kind {
    MISSING,
    NUMBER,
    BOOLEAN,
    /** A number with a unit, or with marks between its thousands. */
    QUANTITY,
    DATE,
    /** A sparse vector that is too wide to have a column for each value. */
    VECTOR,
    /** Such as 1.10.0. */
    VERSION,
    /** Any other text with a digit. */
    CODE,
    /** Text with no digit, or a number that is not finite. */
    WORD
  }

  /** The first cell of a kind. {@code order} grows with its row's position. */
  private record First(long order, String location, String text) implements Serializable {}

  private final DecimalMark mark;
  private final long[] counts = new long[Kind.values().length];
  private final @Nullable First[] firsts = new First[counts.length];
  private final QuantityEvidence quantities = new QuantityEvidence();
  private final DateEvidence dates = new DateEvidence();
  private final RisingNumbers rising = new RisingNumbers();
  private boolean fractions;
  private boolean leadingZeros;
  private long words;
  private double least = Double.POSITIVE_INFINITY;
  private double greatest = Double.NEGATIVE_INFINITY;

  ColumnProfile(DecimalMark mark) {
    this.mark = mark;
  }

  void add(@Nullable Object cell, long order, Object location) {
    Kind kind = classify(cell, order);
    if (counts[kind.ordinal()]++ == 0) {
      firsts[kind.ordinal()] = new First(order, location.toString(), String.valueOf(cell).strip());
    }
  }

  private Kind classify(@Nullable Object cell, long order) {
    if (CellText.isMissing(cell)) {
      return Kind.MISSING;
    }
    double value = CellText.number(mark.normalized(cell));
    String text = cell instanceof Number ? "" : CellText.of(cell);
    if (Double.isFinite(value)) {
      fractions |= value != Math.rint(value);
      rising.add(value, order);
      least = Math.min(least, value);
      greatest = Math.max(greatest, value);
      leadingZeros |=
          text.length() > 1
              && text.charAt(0) == '0'
              && Character.isDigit(text.charAt(1))
              && text.indexOf(',') < 0;
      return !text.isEmpty() && Character.isLetter(text.charAt(0)) ? Kind.BOOLEAN : Kind.NUMBER;
    }
    VectorText vector = VectorText.parse(text);
    if (vector != null
        && (vector.size() == VectorText.NO_SIZE || vector.size() > RawTable.MAX_COLUMNS)) {
      return Kind.VECTOR;
    }
    if (!scan(text) || Double.isInfinite(value) || text.equals("#DIV/0!")) {
      // A spreadsheet writes no money as "$ -".
      return text.indexOf('-') >= 0 && quantities.add(text) ? Kind.QUANTITY : Kind.WORD;
    }
    if (dates.add(text)) {
      return Kind.DATE;
    }
    if (quantities.add(text)) {
      return Kind.QUANTITY;
    }
    return VERSION.matcher(text).matches() ? Kind.VERSION : Kind.CODE;
  }

  private static boolean isDigits(String text) {
    return text.chars().allMatch(c -> c >= '0' && c <= '9');
  }

  /** Counts a text's words, and tells whether it has a digit. JSON counts by its parts. */
  private boolean scan(String text) {
    boolean json = text.startsWith("{") || text.startsWith("[");
    boolean digit = false;
    words++;
    for (int i = 1; i <= text.length(); i++) {
      char c = text.charAt(i - 1);
      digit |= c >= '0' && c <= '9';
      boolean apart = json ? c == ',' || c == ':' : c <= ' ';
      if (i < text.length() && ((apart && text.charAt(i) > ' ') || TextColumn.standsAlone(c))) {
        words++;
      }
    }
    return digit;
  }

  void add(ColumnProfile other) {
    for (int kind = 0; kind < counts.length; kind++) {
      counts[kind] += other.counts[kind];
      First own = firsts[kind];
      First theirs = other.firsts[kind];
      if (theirs != null && (own == null || theirs.order() < own.order())) {
        firsts[kind] = theirs;
      }
    }
    quantities.add(other.quantities);
    dates.add(other.dates);
    rising.add(other.rising);
    fractions |= other.fractions;
    leadingZeros |= other.leadingZeros;
    words += other.words;
    least = Math.min(least, other.least);
    greatest = Math.max(greatest, other.greatest);
  }

  long count(Kind... kinds) {
    return Arrays.stream(kinds).mapToLong(kind -> counts[kind.ordinal()]).sum();
  }

  long present() {
    return count(Kind.values()) - count(Kind.MISSING);
  }

  DateEvidence dates() {
    return dates;
  }

  /** How the column's quantities are written; null if it has none, or not in one way. */
  Quantity.@Nullable Format format() {
    boolean plainNumbers = count(Kind.NUMBER) > 0 && (least != 0 || greatest != 0);
    return quantities.format(mark, plainNumbers);
  }

  /** A quantity such as "1.234 €", if all that have a mark could be read with either. */
  @Nullable String ambiguousQuantity() {
    return quantities.ambiguous();
  }

  /** Whether the column holds only numbers, booleans, gaps and quantities of one format. */
  boolean isNumeric() {
    return readable() == present();
  }

  private long readable() {
    return count(Kind.NUMBER, Kind.BOOLEAN) + (format() == null ? 0 : count(Kind.QUANTITY));
  }

  /**
   * Whether its other cells are more likely mistakes among amounts than values of a category. Codes
   * such as 12A speak for a category, unless they are rare or stand among measurements.
   */
  boolean isMostlyNumeric() {
    long codes = present() - readable() - count(Kind.WORD);
    boolean measured = fractions && 2 * count(Kind.NUMBER) >= present();
    return 2 * (readable() - count(Kind.BOOLEAN)) >= present()
        && !holdsCodes()
        && (20 * codes < present() || (measured && codes > count(Kind.VERSION)));
  }

  /** Whether its whole numbers have leading zeros, or more digits than a double keeps. */
  boolean holdsCodes() {
    return !fractions
        && count(Kind.QUANTITY) == 0
        && count(Kind.NUMBER) > 0
        && (leadingZeros || (Math.max(-least, greatest) >= EXACT && isWrittenInFull()));
  }

  private boolean isWrittenInFull() {
    First number = firsts[Kind.NUMBER.ordinal()];
    return number != null && isDigits(number.text().replace("-", ""));
  }

  boolean hasLeadingZeros() {
    return leadingZeros;
  }

  /** Whether it holds plain whole numbers, and nothing else but gaps. */
  boolean isWhole() {
    return !fractions && count(Kind.NUMBER) == present();
  }

  boolean rises() {
    return rising.rise();
  }

  double least() {
    return least;
  }

  /** How many whole numbers lie from the least to the greatest. */
  double span() {
    return greatest - least + 1;
  }

  boolean isJson() {
    return Arrays.stream(firsts)
        .anyMatch(first -> first != null && first.text().matches("(?s)[\\[{].*[]}]"));
  }

  double meanWords() {
    return (double) words / (double) present();
  }

  /** The start of a message about the first cell that is of none of these kinds. */
  String firstBesides(String column, Kind... kinds) {
    First first =
        Arrays.stream(Kind.values())
            .filter(kind -> kind != Kind.MISSING && !List.of(kinds).contains(kind))
            .map(kind -> firsts[kind.ordinal()])
            .filter(Objects::nonNull)
            .min(Comparator.comparingLong(First::order))
            .orElseThrow();
    return MessageText.holds(first.location(), column, first.text());
  }

  /** Throws unless {@link #isNumeric}, and names the first cell that is in the way. */
  void requireNumeric(String column, String remedy) {
    if (isNumeric()) {
      return;
    }
    boolean units = format() == null && count(Kind.QUANTITY) > 0;
    long others = present() - readable() - 1;
    throw new DataException(
        firstBesides(column, Kind.NUMBER, Kind.BOOLEAN, units ? Kind.NUMBER : Kind.QUANTITY)
            + (units
                ? ", which is not a plain number: a unit is read where every number has the same,"
                    + " with the same decimal mark"
                : ", which is not a finite number")
            + " (the column has "
            + counted(readable(), "number")
            + (others > 0 ? ", and " + counted(others, "more such value") : "")
            + "); "
            + remedy);
  }

  boolean hasFractions() {
    return fractions;
  }
}
