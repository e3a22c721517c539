package kindling.spark.table.read;

import java.util.List;
import java.util.function.Consumer;
import kindling.DataException;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;

/** Lists a table's files, and hands them to the reader of their {@link FileFormat}. */
public final class TableReader {
  private TableReader() {}

  /**
   * Reads the data once, so that a malformed row is refused here and not in a later job.
   *
   * @param path a file, a folder or a Hadoop URI
   * @param expected names that the header should have; the caller checks that it does
   * @param notes takes lines for the user
   */
  public static RawTable read(
      SparkSession spark,
      String path,
      ReadSettings settings,
      List<String> expected,
      Consumer<String> notes) {
    FileListing listing = FileListing.of(path, spark.sessionState().newHadoopConf());
    FileFormat format = settings.format() != null ? settings.format() : listing.format();
    if (listing.partitioned() && !format.has(FileFormat.Feature.PARTITION_FOLDERS)) {
      throw new DataException(
          path + " holds folders, which only Parquet data may; name a folder of files only");
    }
    settings.requireSupportedBy(format);
    TextFiles files =
        new TextFiles(
            context(spark), path, List.copyOf(listing.files()), settings.encoding().name());
    int skip = settings.skipLines() == null ? 0 : settings.skipLines();
    DecimalMark mark = settings.decimal() == null ? DecimalMark.NONE : settings.decimal();
    return switch (format) {
      case CSV, TSV -> CsvReader.read(files, settings, format, expected, notes);
      case JSONL -> JsonLinesReader.read(files, skip, mark, notes);
      case LIBSVM -> LibsvmReader.read(files, skip, expected, notes);
      case PARQUET -> ParquetReader.read(spark, listing, mark, notes);
    };
  }

  /**
   * Reads a CSV file in Kindling's jar.
   *
   * @param name what messages call the table
   * @param resource the file's absolute path in the jar
   */
  public static RawTable readEmbedded(
      SparkSession spark, String name, String resource, Consumer<String> notes) {
    TextFiles files =
        new TextFiles(context(spark), name, List.of(new DataFile.Embedded(resource)), "UTF-8");
    return CsvReader.read(files, ReadSettings.DEFAULTS, FileFormat.CSV, List.of(), notes);
  }

  private static JavaSparkContext context(SparkSession spark) {
    return JavaSparkContext.fromSparkContext(spark.sparkContext());
  }
}
