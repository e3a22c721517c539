package kindling.spark.table.read;

import java.util.List;
import kindling.spark.internal.MessageText;
import org.apache.spark.api.java.JavaRDD;

/**
 * A table as it was read, before its columns have types or roles.
 *
 * @param name what the summary calls it
 * @param columns in the user's spelling
 * @param rows in the order of the files' names and then of their rows, on any cluster. Each has a
 *     cell for each column (null, String, Number or Boolean) and then its {@link RowLocation}.
 */
public record RawTable(
    String name, List<String> columns, JavaRDD<Object[]> rows, DecimalMark decimalMark) {
  static final int MAX_COLUMNS = 20_000;
  static final String TOO_WIDE =
      "there are more than " + MessageText.counted(MAX_COLUMNS, "column");

  public RawTable {
    columns = List.copyOf(columns);
  }
}
