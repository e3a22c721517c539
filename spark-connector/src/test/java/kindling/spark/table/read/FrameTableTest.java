package kindling.spark.table.read;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.math.BigDecimal;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import kindling.DataException;
import kindling.spark.Sessions;
import org.apache.spark.ml.functions;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

class FrameTableTest {
  private static SparkSession spark;
  private final List<String> notes = new ArrayList<>();

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Sessions.KRYO);
    spark.conf().set("spark.sql.session.timeZone", "Asia/Tokyo");
  }

  /** Checks that a scorer, which knows only the schema, finds the same cells as the table has. */
  private static List<List<Object>> cells(Dataset<Row> frame, RawTable table) {
    List<List<Object>> rows =
        table.rows().collect().stream()
            .map(row -> Arrays.asList(row).subList(0, row.length - 1))
            .toList();
    FrameCells scorer = FrameCells.locate(table.columns(), column -> false, frame.schema());
    assertEquals(
        rows,
        Arrays.stream(frame.queryExecution().executedPlan().executeCollect())
            .map(scorer::read)
            .toList());
    return rows;
  }

  @Test
  void everyTypeBecomesACellThatNoTimeZoneChanges() {
    Dataset<Row> frame =
        spark.sql(
            """
            SELECT 1.50 price, true paid, x'01ff' raw, date'1500-03-01' day,
              timestamp'2024-02-01 09:00:00.25' at, timestamp_ntz'2024-02-01 09:00' clock,
              interval 90 minutes wait, interval 14 months term, parse_json('{"a":[1]}') extra,
              null nothing, map('k', 1) tags, named_struct('b', named_struct('c', 2)) a""");
    RawTable table = FrameTable.of(frame, "t", notes::add);
    assertEquals("a.b.c", table.columns().get(11));
    assertEquals(
        List.of(
            Arrays.asList(
                new BigDecimal("1.50"),
                true,
                "Af8=",
                "1500-03-01",
                "2024-02-01T00:00:00.250Z",
                "2024-02-01T09:00:00",
                "PT1H30M",
                "P1Y2M",
                "{\"a\":[1]}",
                null,
                "{\"k\":1}",
                2)),
        cells(frame, table));
  }

  @Test
  void listsAreSpreadUpToTheLongest() {
    Dataset<Row> arrays =
        spark.sql(
            "SELECT IF(id = 0, null, struct(sequence(1, int(id)) x)) s, array(id, 5d) v,"
                + " array(struct(id)) deep FROM range(0, 3, 1, 2)");
    Dataset<Row> frame = arrays.withColumn("v", functions.array_to_vector(arrays.col("v")));
    RawTable table = FrameTable.of(frame, "t", notes::add);
    assertEquals(List.of("s.x[0]", "s.x[1]", "v[0]", "v[1]", "deep"), table.columns());
    assertEquals(
        List.of(
            Arrays.asList(null, null, 0.0, 5.0, "[{\"id\":0}]"),
            Arrays.asList(1, null, 1.0, 5.0, "[{\"id\":1}]"),
            Arrays.asList(1, 2, 2.0, 5.0, "[{\"id\":2}]")),
        cells(frame, table));
    assertEquals(
        List.of("\"s.x\" holds from 1 to 2 values; those that a row lacks are missing"), notes);
    assertEquals("t, partition 1, row 2", table.rows().collect().get(2)[5].toString());
  }

  @Test
  void columnsWithoutListsComeFromTheSchemaAlone() {
    Dataset<Row> failing = spark.sql("SELECT struct(1 / id b) a FROM range(1)");
    assertEquals(List.of("a.b"), FrameTable.of(failing, "t", notes::add).columns());
  }

  @Test
  void twoColumnsOfOneNameAreRefused() {
    Dataset<Row> frame = spark.sql("SELECT 1 a, 2 a");
    assertTrue(
        assertThrows(DataException.class, () -> FrameTable.of(frame, "t", notes::add))
            .getMessage()
            .contains("two columns are called \"a\""));
  }
}
