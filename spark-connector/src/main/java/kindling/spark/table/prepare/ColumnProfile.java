package kindling.spark.table.prepare;

import static kindling.spark.internal.MessageText.counted;

import java.io.Serializable;
import java.util.regex.Pattern;
import kindling.DataException;
import kindling.nn.internal.CellText;
import kindling.spark.internal.MessageText;
import kindling.spark.table.read.DecimalMark;
import org.jspecify.annotations.Nullable;

/** Counts one column's cells by kind: missing, number, boolean, quantity, date or word. */
final class ColumnProfile implements Serializable {
  private static final long serialVersionUID = 1;

  private static final String MONTH =
      "(?i:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-zA-Z]{0,6}+\\.?";

  private static final Pattern DATE =
      Pattern.compile(
          "(?:\\d{4}([-/.])\\d\\d?\\1\\d\\d?|\\d\\d?([-/.])(?:\\d\\d?|\\p{L}{3})\\2(?:\\d{4}|\\d\\d)"
              + ("|(?:\\d\\d? " + MONTH + "|" + MONTH + " \\d\\d?),? \\d{4})")
              + "(?:[T ]\\d\\d?:.*+)?");

  /** Such as $12, (300), 45%, &lt;5 and 12 kg, but not 2nd. */
  private static final Pattern QUANTITY =
      Pattern.compile(
          "(?:[A-Z]{3}\\h|R\\$)?[-+\u2212(<>~\\p{Sc}\\h]*+[.,]?\\d[\\d.,'\u2019\\h]*+"
              + "(?!(?:st|nd|rd|th)$)[\\p{L}\\p{Sc}%\u00b0\u00b2\u00b3/)]{0,8}+");

  /** A cell that is not a number, and its location. */
  private record NonNumber(long order, String location, String text, String reason)
      implements Serializable {}

  private long missing;
  private long numbers;
  private long booleans;
  private long quantities;
  private long dates;
  private long words;
  private boolean fractions;
  private double least = Double.POSITIVE_INFINITY;
  private double greatest = Double.NEGATIVE_INFINITY;
  private @Nullable NonNumber first;

  /** Counts a cell. {@code order} grows with the row's position, to find the first non-number. */
  void add(@Nullable Object cell, DecimalMark mark, long order, Object location) {
    if (CellText.isMissing(cell)) {
      missing++;
      return;
    }
    double value = CellText.number(mark.normalized(cell));
    if (Double.isFinite(value)) {
      if (!(cell instanceof Number) && Character.isLetter(CellText.of(cell).charAt(0))) {
        booleans++;
      } else {
        numbers++;
      }
      fractions |= value != Math.rint(value);
      least = Math.min(least, value);
      greatest = Math.max(greatest, value);
      return;
    }
    String text = String.valueOf(cell).strip();
    String reason = "which is not a finite number";
    if (DATE.matcher(text).matches()) {
      dates++;
    } else if (Double.isInfinite(value)) {
      quantities++;
    } else if (QUANTITY.matcher(text).matches()) {
      quantities++;
      reason =
          "which is not a plain number: units and currency signs are not read, and"
              + " --decimal sets the decimal mark";
    } else {
      words++;
    }
    if (first == null) {
      first = new NonNumber(order, location.toString(), text, reason);
    }
  }

  void add(ColumnProfile other) {
    missing += other.missing;
    numbers += other.numbers;
    booleans += other.booleans;
    quantities += other.quantities;
    dates += other.dates;
    words += other.words;
    fractions |= other.fractions;
    least = Math.min(least, other.least);
    greatest = Math.max(greatest, other.greatest);
    if (other.first != null && (first == null || other.first.order() < first.order())) {
      first = other.first;
    }
  }

  long missing() {
    return missing;
  }

  private long present() {
    return numbers + booleans + quantities + dates + words;
  }

  boolean isEmpty() {
    return present() == 0;
  }

  /** Whether the column holds only numbers, booleans and missing values. */
  boolean isNumeric() {
    return first == null;
  }

  boolean isMostlyNumeric() {
    return 2 * (numbers + quantities) >= present();
  }

  long numbers() {
    return numbers;
  }

  /** Whether a tenth or more are numbers, which a column of names seldom has. */
  boolean hasManyNumbers() {
    return 10 * numbers >= present();
  }

  boolean isMostlyDates() {
    return 2 * dates > present();
  }

  boolean hasFractions() {
    return fractions;
  }

  /** Whether its whole numbers span exactly as many values as there are rows. */
  boolean mayNumberTheRows() {
    return !fractions && missing == 0 && greatest - least + 1 == (double) numbers;
  }

  /** Throws if any cell is not a number, and names the first such cell. */
  void requireNumeric(String column, String remedy) {
    if (first != null) {
      long others = quantities + dates + words - 1;
      throw new DataException(
          MessageText.holds(first.location(), column, first.text())
              + ", "
              + first.reason()
              + " (the column has "
              + counted(numbers + booleans, "number")
              + (others > 0 ? ", and " + counted(others, "more such value") : "")
              + "); "
              + remedy);
    }
  }
}
