package kindling.spark.internal;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Formats numbers and the user's own text for messages, the same way in every locale. */
public final class MessageText {
  private static final int LONGEST_QUOTE = 60;
  private static final int LONGEST_LIST = 100;

  private MessageText() {}

  /**
   * The text in quotes, cut to a limit, and without control characters that a terminal would obey.
   */
  public static String quoted(String text) {
    String shown = text.length() > LONGEST_QUOTE ? text.substring(0, LONGEST_QUOTE) + "..." : text;
    return '"' + shown.replaceAll("\\p{Cc}", "?") + '"';
  }

  public static String listed(List<String> names) {
    return listed(names, LONGEST_LIST);
  }

  public static String listed(List<String> names, int most) {
    String first =
        names.stream().limit(most).map(MessageText::quoted).collect(Collectors.joining(", "));
    int more = names.size() - most;
    return more > 0 ? first + " and " + more + " more" : first;
  }

  /** The start of an error about a cell, such as: a.csv, line 3: column "x" holds "y". */
  public static String holds(Object location, String column, @Nullable Object cell) {
    return location
        + ": column "
        + quoted(column)
        + (cell == null ? " is empty" : " holds " + quoted(cell.toString()));
  }

  /** Such as "1 row" and "1,797 rows". */
  public static String counted(long count, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", count, noun, count == 1 ? "" : "s");
  }

  /** A value in the label's units. A small one keeps four significant digits. */
  public static String amount(double value) {
    return Math.abs(value) < 0.1 ? String.format(Locale.ROOT, "%.4g", value) : decimal(value);
  }

  public static String decimal(double value) {
    return String.format(Locale.ROOT, "%.4f", value);
  }
}
