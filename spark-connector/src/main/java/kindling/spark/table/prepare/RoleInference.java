package kindling.spark.table.prepare;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import kindling.spark.table.prepare.ColumnProfile.Kind;

/** Guesses a column's role from its name and from the kinds of its cells. */
final class RoleInference {
  /** What pandas, R and Spark call a frame's index once it has been saved. */
  private static final Pattern INDEX_NAME =
      Pattern.compile(
          "(?i)unnamed: \\d+(\\.\\d+)?|__index_level_\\d+__|level_\\d|row[._]?names|\\.\\.\\.1");

  private static final Pattern ID_NAME = Pattern.compile("(?i:(.*[ ._-])?id)|.*\\p{Ll}I[dD]");
  private static final Pattern KEY_NAME =
      Pattern.compile(
          "(?i:index|(.*[ ._-])?(idx|key|no|nr|number|row|row.?(num|id)|serial)\\.?)|.*\\p{Ll}(Key|No|Number)");

  /** A count of these is a trend, and the large numbers of a timestamp are no code. */
  private static final Pattern TIME_NAME =
      Pattern.compile(
          "(?i)(.*[ ._-])?(t|ts|at|age|ns|nanos|epoch|step|period|hour|day|date|week|month|quarter|year)s?"
              + "|(.*[ ._-])?(date)?time(stamp)?([ ._-].*)?|(?-i:.*\\p{Ll}Time.*)");

  private RoleInference() {}

  static ColumnRole of(
      List<String> names, int column, ColumnProfile profile, ColumnSettings given) {
    String name = names.get(column);
    if (profile.present() == 0) {
      return ColumnRole.EMPTY;
    }
    if (profile.count(Kind.VECTOR) == profile.present()) {
      return ColumnRole.VECTOR;
    }
    if (2 * profile.count(Kind.DATE) > profile.present()) {
      return profile.count(Kind.DATE) == profile.present()
              && profile.dates().order(given.dateOrder()) != null
          ? ColumnRole.DATE
          : ColumnRole.UNREADABLE_DATE;
    }
    if (!profile.isNumeric() && !profile.isMostlyNumeric()) {
      return ColumnRole.TEXT;
    }
    profile.requireNumeric(name, "correct it or empty it, or " + given.wording().notNumbers);
    if (!profile.isWhole()) {
      return ColumnRole.NUMBER;
    }
    boolean time = TIME_NAME.matcher(name).matches();
    if (INDEX_NAME.matcher(name).matches() || hadNoName(names, column)) {
      return ColumnRole.COUNTER;
    }
    if (ID_NAME.matcher(name).matches()
        || (profile.holdsCodes() && (!time || profile.hasLeadingZeros()))) {
      return ColumnRole.TEXT;
    }
    boolean element = name.endsWith("]");
    return !time && !element && (isKey(name) || mayCount(profile))
        ? ColumnRole.POSSIBLE_COUNTER
        : ColumnRole.NUMBER;
  }

  /**
   * Whether it is among first columns with no name, as pandas writes an index, before named ones.
   */
  private static boolean hadNoName(List<String> names, int column) {
    return IntStream.rangeClosed(0, column).allMatch(i -> isByPosition(names, i))
        && !IntStream.range(0, names.size()).allMatch(i -> names.get(i).matches("(column|_c)\\d+"));
  }

  private static boolean isByPosition(List<String> names, int column) {
    return names.get(column).equals("column" + (column + 1))
        || names.get(column).equals("_c" + column);
  }

  static boolean isKey(String name) {
    return KEY_NAME.matcher(name).matches();
  }

  /**
   * Whether it spans about as many numbers as it has rows, or rises as a counter does whose rows
   * were filtered. A table that is sorted by an amount starts higher, and has wider gaps.
   */
  private static boolean mayCount(ColumnProfile profile) {
    double spacing = profile.span() / (double) profile.present();
    return profile.count(Kind.MISSING) == 0
        && spacing >= 1
        && (spacing <= 1.25 || (profile.rises() && (spacing <= 20 || profile.least() < 100)));
  }
}
