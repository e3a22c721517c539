package kindling.spark.cli;

import java.util.List;
import java.util.Locale;
import java.util.stream.Collectors;

/** How messages and results show numbers and the user's own text, in any locale. */
final class Wording {
  private static final int LONGEST_QUOTE = 60;
  private static final int LONGEST_LIST = 100;

  private Wording() {}

  /** Cut short, and without the control characters that a terminal would obey. */
  static String quoted(String text) {
    String shown = text.length() > LONGEST_QUOTE ? text.substring(0, LONGEST_QUOTE) + "..." : text;
    return '"' + shown.replaceAll("\\p{Cc}", "?") + '"';
  }

  static String listed(List<String> names) {
    String first =
        names.stream().limit(LONGEST_LIST).map(Wording::quoted).collect(Collectors.joining(", "));
    int more = names.size() - LONGEST_LIST;
    return more > 0 ? first + " and " + more + " more" : first;
  }

  /** Such as "1 row" and "1,797 rows". */
  static String counted(long count, String noun) {
    return String.format(Locale.ROOT, "%,d %s%s", count, noun, count == 1 ? "" : "s");
  }

  static String decimal(double value) {
    return String.format(Locale.ROOT, "%.4f", value);
  }
}
