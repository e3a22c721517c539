package kindling.spark.table.read;

import static kindling.spark.internal.MessageText.quoted;

import java.util.function.Consumer;
import kindling.DataException;
import org.apache.spark.sql.AnalysisException;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RuntimeConfig;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.StorageLevel;

/** Reads a table or a view of the session's catalog. */
final class CatalogReader {
  /** By default Spark divides files by the cluster's cores, which changes the order of the rows. */
  private static final String LEAST_PARTITIONS = "spark.sql.files.minPartitionNum";

  private static final String FIXED_PARTITIONS = "64";

  private CatalogReader() {}

  static RawTable read(SparkSession spark, String name, DecimalMark mark, Consumer<String> notes) {
    RuntimeConfig conf = spark.conf();
    boolean given = conf.getAll().contains(LEAST_PARTITIONS);
    if (!given) {
      conf.set(LEAST_PARTITIONS, FIXED_PARTITIONS);
    }
    try {
      Dataset<Row> frame = spark.table(name);
      RawTable table = FrameTable.of(frame, name, mark, notes);
      boolean plainFiles =
          frame.queryExecution().optimizedPlan().children().isEmpty()
              && frame.inputFiles().length > 0;
      // A query or a database may give other rows, or another order, in each pass.
      return plainFiles ? table : table.withRows(table.rows().persist(StorageLevel.DISK_ONLY()));
    } catch (Exception e) {
      // Scala throws its exceptions without declaring them.
      if (e instanceof AnalysisException failure) {
        // A view whose own table is missing fails with the same condition.
        boolean absent =
            "TABLE_OR_VIEW_NOT_FOUND".equals(failure.getCondition())
                && !spark.catalog().tableExists(name);
        throw new DataException(
            "--table "
                + quoted(name)
                + (absent
                    ? ": the catalog has no such table or view; check the name, and run this through"
                        + " spark-submit with the catalog's settings"
                    : " cannot be read: "
                        + String.valueOf(e.getMessage()).strip().lines().findFirst().orElse("")),
            e);
      }
      throw e;
    } finally {
      if (!given) {
        conf.unset(LEAST_PARTITIONS);
      }
    }
  }
}
