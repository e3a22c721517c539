package kindling.spark.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import kindling.spark.Sessions;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** {@code --table} on tables that are stored in a warehouse. */
class CatalogTableTest {
  @TempDir static Path warehouse;
  @TempDir Path folder;
  private static SparkSession spark;

  /** Only the region tells the label. A third of the rows have no region. */
  private static Dataset<Row> customers;

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Map.of("spark.sql.warehouse.dir", warehouse.toString()));
    spark.sql("CREATE DATABASE shop");
    customers =
        spark.sql(
            "SELECT sin(id) x, id % 3 = 0 churned, decode(id % 3, 0, 'a/b', 1, 'west') region"
                + " FROM range(0, 90, 1, 1)");
  }

  @AfterAll
  static void stop() {
    Sessions.stopShared();
  }

  private Run train(String table) {
    return Run.of(
        "train",
        "--table",
        table,
        "--label",
        "churned",
        "--hidden",
        8,
        "--epochs",
        30,
        "--learning-rate",
        0.03,
        "--shards",
        1,
        "--out",
        folder.resolve("model"));
  }

  @ParameterizedTest
  @ValueSource(strings = {"parquet", "orc"})
  void partitionColumnInformsTheModelAndIsWrittenWithThePredictions(String format) {
    String table = "shop.in_" + format;
    customers.write().format(format).partitionBy("region").saveAsTable(table);

    Run run = train(table).succeeded();
    assertTrue(run.out().get(0).startsWith("read 90 rows from " + table), run.out().toString());
    Path out = folder.resolve("out");
    Run.of(
            "predict",
            "--model",
            folder.resolve("model"),
            "--table",
            "spark_catalog." + table,
            "--out",
            out,
            "--out-format",
            "parquet")
        .succeeded();

    Dataset<Row> scored = spark.read().parquet(out.resolve("predictions.parquet").toString());
    assertEquals(
        customers.sort("x").collectAsList(),
        scored.selectExpr("x", "boolean(prediction)", "region").sort("x").collectAsList());
  }

  @Test
  void rowsOfADroppedPartitionAreNotReadThoughItsFilesRemain() {
    customers
        .write()
        .option("path", folder.resolve("files").toString())
        .partitionBy("region")
        .saveAsTable("outside");
    spark.sql("ALTER TABLE outside DROP PARTITION (region = 'west')");
    assertTrue(Files.exists(folder.resolve("files/region=west")));

    Run run = train("outside").succeeded();
    assertTrue(run.out().get(0).startsWith("read 60 rows from outside"), run.out().toString());
  }

  @ParameterizedTest
  @ValueSource(strings = {"absent", "shop.absent", "absent.customers", "spark_catalog.shop.absent"})
  void missingTableIsNamed(String table) {
    train(table).assertRefused("--table \"" + table + "\": the catalog has no such table or view");
  }

  @Test
  void viewOfADroppedTableNamesThatTable() {
    spark.sql("CREATE TABLE shop.dropped (x int, churned int) USING parquet");
    spark.sql("CREATE VIEW shop.recent AS SELECT * FROM shop.dropped");
    spark.sql("DROP TABLE shop.dropped");
    train("shop.recent").assertRefused("`shop`.`dropped` cannot be found");
  }

  @Test
  void emptyTableAndMalformedNameAreRefused() {
    spark.sql("CREATE TABLE shop.empty (x int, churned int) USING parquet");
    train("shop.empty").assertRefused("shop.empty has 0 rows");
    train("my-table").assertRefused("--table \"my-table\" cannot be read: ");
  }
}
