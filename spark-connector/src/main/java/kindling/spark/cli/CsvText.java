package kindling.spark.cli;

import java.util.List;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import kindling.nn.internal.CellText;
import org.jspecify.annotations.Nullable;

/** Writes lines of CSV, escaped so that a spreadsheet does not run a text cell as a formula. */
final class CsvText {
  private static final Pattern FORMULA = Pattern.compile("\\s*+[-=+@]");
  private static final Pattern SIGNED_NUMBER =
      Pattern.compile("\\s*+[-+][\\d.,]*+(?:[eE][-+]?+\\d++)?+%?+\\s*+");

  /**
   * Semicolons and tabs are quoted too: some spreadsheets split a cell there, and the second part
   * could be a formula.
   */
  private static final Pattern NEEDS_QUOTES = Pattern.compile("[,;\"\\t\\r\\n]|^ | $");

  private CsvText() {}

  static String line(List<? extends @Nullable Object> cells) {
    return cells.stream().map(CsvText::cell).collect(Collectors.joining(",", "", "\n"));
  }

  private static String cell(@Nullable Object value) {
    if (value == null || value instanceof Number) {
      return CellText.of(value);
    }
    String text = value.toString();
    if (FORMULA.matcher(text).lookingAt() && !SIGNED_NUMBER.matcher(text).matches()) {
      text = "'" + text;
    }
    return NEEDS_QUOTES.matcher(text).find() ? '"' + text.replace("\"", "\"\"") + '"' : text;
  }
}
