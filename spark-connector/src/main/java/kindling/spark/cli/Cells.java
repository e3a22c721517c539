package kindling.spark.cli;

import com.univocity.parsers.common.TextParsingException;
import com.univocity.parsers.csv.CsvParser;
import com.univocity.parsers.csv.CsvParserSettings;
import java.util.Arrays;
import java.util.List;
import kindling.DataException;

/** Splits lines into trimmed cells, with the parser that Spark ships. For one thread. */
final class Cells {
  static final int MAX_COLUMNS = 20_000;

  private final CsvParser parser;

  Cells(char separator) {
    CsvParserSettings settings = new CsvParserSettings();
    settings.getFormat().setDelimiter(separator);
    settings.setCommentProcessingEnabled(false);
    settings.setNullValue("");
    settings.setEmptyValue("");
    settings.trimQuotedValues(true);
    settings.setMaxColumns(MAX_COLUMNS);
    settings.setMaxCharsPerColumn(-1);
    parser = new CsvParser(settings);
  }

  /** Without the empty cells at the end, so a line of bare separators has none. */
  List<String> of(String line) {
    String[] cells;
    try {
      cells = parser.parseLine(line);
    } catch (TextParsingException e) {
      throw new DataException("it has more than " + Wording.counted(MAX_COLUMNS, "column"), e);
    }
    if (cells == null) {
      return List.of();
    }
    int count = cells.length;
    while (count > 0 && cells[count - 1].isEmpty()) {
      count--;
    }
    return Arrays.asList(cells).subList(0, count);
  }
}
