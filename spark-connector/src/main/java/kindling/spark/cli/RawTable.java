package kindling.spark.cli;

import java.util.List;
import java.util.function.Consumer;
import kindling.DataException;
import org.apache.spark.api.java.JavaRDD;
import org.jspecify.annotations.Nullable;

/**
 * A user's rows, before any column is given a meaning.
 *
 * @param name what the summary calls it
 * @param columns in the user's spelling
 * @param rows in the order of the files' names and then of their rows, on any cluster. Each has a
 *     cell for each column (null, String, Number or Boolean) and then its {@link Place}.
 */
record RawTable(
    String name, List<String> columns, JavaRDD<Object[]> rows, DecimalMark decimalMark) {
  static final int MAX_COLUMNS = 20_000;
  static final String TOO_WIDE = "there are more than " + Wording.counted(MAX_COLUMNS, "column");

  RawTable {
    columns = List.copyOf(columns);
  }

  /**
   * Reads the data once, so that a malformed row is refused here and not in a later job.
   *
   * @param path a file, a folder or a Hadoop URI; null for the embedded digits
   * @param expected names that the header should have; the caller checks that it does
   * @param notes takes lines for the user
   */
  static RawTable open(
      Session session,
      @Nullable String path,
      ReadOptions options,
      List<String> expected,
      Consumer<String> notes) {
    if (path == null) {
      List<Input> digits = List.of(new Input.Embedded("digits.csv"));
      TextFiles files = new TextFiles(session.context(), "the embedded digits", digits, "UTF-8");
      return CsvTable.read(files, new ReadOptions(), Format.CSV, List.of(), notes);
    }
    Listing listing = Listing.of(path, session.spark().sessionState().newHadoopConf());
    Format format = options.format != null ? options.format : listing.format();
    if (listing.partitioned() && format != Format.PARQUET) {
      throw new DataException(
          path + " holds folders, which only Parquet data may; name a folder of files only");
    }
    TextFiles files =
        new TextFiles(
            session.context(), path, List.copyOf(listing.files()), options.encoding.name());
    options.requireFitFor(format);
    int skip = options.skipLines == null ? 0 : options.skipLines;
    DecimalMark mark = options.decimal == null ? DecimalMark.NONE : options.decimal;
    return switch (format) {
      case CSV, TSV -> CsvTable.read(files, options, format, expected, notes);
      case JSONL -> JsonTable.read(files, skip, mark, notes);
      case LIBSVM -> LibsvmTable.read(files, skip, expected, notes);
      case PARQUET -> ParquetTable.read(session.spark(), listing, mark, notes);
    };
  }
}
