package kindling.spark.ml;

import static kindling.nn.Layers.*;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.nn.Layer;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.internal.Categorical;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.spark.Sessions;
import kindling.tensor.Tensor;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Encoders;
import org.apache.spark.sql.ForeachWriter;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.catalyst.plans.logical.LogicalPlan;
import org.apache.spark.sql.catalyst.rules.Rule;
import org.apache.spark.sql.execution.streaming.runtime.MemoryStreamBase;
import org.apache.spark.sql.execution.streaming.runtime.StreamingQueryWrapper;
import org.apache.spark.sql.execution.streaming.sources.ContinuousMemoryStream;
import org.apache.spark.sql.execution.streaming.sources.LowLatencyMemoryStream;
import org.apache.spark.sql.streaming.StreamingQuery;
import org.apache.spark.sql.streaming.Trigger;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;
import scala.jdk.javaapi.CollectionConverters;

/** Scoring in SQL. The network doubles its input unless a test says otherwise. */
@Timeout(120)
class KindlingSqlTest {
  private static final List<Long> BATCHES = new java.util.concurrent.CopyOnWriteArrayList<>();
  private static final Layer DOUBLING =
      (pass, x) -> {
        BATCHES.add(x.size(0));
        return x.to(DType.F32).mul(2).reshape(x.size(0), -1);
      };
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Sessions.KRYO);
    spark.conf().set("spark.sql.planChangeValidation", "true");
    KindlingSql.register(spark, "score", Network.of(0, DOUBLING));
  }

  private static List<String> query(String sql) {
    BATCHES.clear();
    return spark.sql(sql).collectAsList().stream().map(row -> row.mkString(" ")).toList();
  }

  @Test
  void rowsAreScoredInBatchesEachWithItsOwnRow() {
    assertEquals(
        LongStream.range(0, 1000).mapToObj(id -> id + " " + 2f * id + " " + 4f * id).toList(),
        query("SELECT id, score(id)[0], score(score(id))[0] FROM range(0, 1000, 1, 1)"));
    assertEquals(6, BATCHES.size());
    assertEquals(2000, BATCHES.stream().mapToLong(Long::longValue).sum());
  }

  @Test
  void anOrderThatChangesIsReadOnce() {
    assertEquals(
        List.of("100 0"),
        query(
            "SELECT count(*), count_if(y != 2 * x) FROM (SELECT x, score(x)[0] y FROM (SELECT /*+ REPARTITION(7) */ float(rand()) x FROM range(100) ORDER BY rand()))"));
  }

  @Test
  void emptyPartitionsNullsAndRaggedRowsKeepTheirPlaces() {
    assertEquals(List.of(), query("SELECT score(id) FROM range(0)"));
    assertEquals(
        List.of("0 2", "1 null", "2 4", "3 5", "4 6"),
        query(
            "SELECT id, size(score(IF(id = 1, NULL, sequence(0L, id + 1)))) FROM range(0, 5, 1, 20)"));
    assertEquals(
        List.of("1", "2", "3"),
        query("SELECT size(score(sequence(0L, id))) FROM range(0, 3, 1, 1)"));
  }

  @Test
  void aFilterIsBatchedAfterTheConditionsBeforeIt() {
    assertEquals(
        List.of("98"),
        query("SELECT id FROM range(0, 100, 1, 1) WHERE id % 2 = 0 AND score(id)[0] > 194"));
    assertEquals(List.of(50L), BATCHES);
  }

  @Test
  void aGuardedCallNeverSeesTheRowsThatItsGuardKeepsOut() {
    assertEquals(
        List.of("null", "2.0", "4.0"),
        query(
            "SELECT IF(id = 0, NULL, score(array(IF(id = 0, double('NaN'), id)))[0]) FROM range(3)"));
    assertEquals(List.of("6.0"), query("SELECT sum(score(id)[0]) FROM range(3)"));
    assertEquals(List.of("5.0"), query("SELECT score(2.5)[0]"));
  }

  @Test
  void aBadValueIsNamed() {
    Exception failure =
        assertThrows(
            Exception.class,
            () ->
                query(
                    "SELECT score(x) FROM (SELECT /*+ REPARTITION(1) */ array(id, double('NaN')) x FROM range(3))"));
    assertTrue(
        failure.getMessage().contains("column \"x\" holds NaN at index 1"), failure.getMessage());
  }

  @Test
  void aStructGivesNamedInputsOrATablesRawColumns() {
    Network towers =
        Network.of(
            1,
            concat(
                sequential(input("user"), embedding(3, 2)),
                sequential(input("item"), embedding(3, 2))),
            linear(4, 1));
    KindlingSql.register(spark, "a-name; with `marks`", towers);
    float expected =
        towers.predict(
                NamedTensors.of(
                    "user", Tensor.of(new long[] {2}), "item", Tensor.of(new long[] {1})))
            .toFloatArray()[0];
    assertEquals(
        List.of("" + expected),
        query("SELECT `a-name; with ``marks```(struct(id - 1 item, id user))[0] FROM range(2, 3)"));

    Preparation columns =
        new Preparation(
            List.of(
                new Preparation.Numeric("unit price", 1, 2),
                Categorical.listed("city", List.of("Oslo"))),
            "y");
    Network table =
        NetworkAccess.NETWORKS.prepared(
            Network.of(
                1, concat(identity(), sequential(input("city"), embedding(2, 2))), linear(3, 1)),
            columns);
    KindlingSql.register(spark, "table_score", table);
    float raw = table.predict(Tensor.of(new double[] {4, 1}, 1, 2)).toFloatArray()[0];
    String from = " FROM (SELECT 'Oslo' City, array(1) other, id unit_price FROM range(4, 5))";
    assertEquals(List.of("" + raw), query("SELECT table_score(struct(*))[0]" + from));
    assertEquals(List.of("" + raw), query("SELECT max(table_score(struct(*))[0])" + from));
  }

  @Test
  void aStreamIsScoredInBatchesToo(@TempDir Path folder) throws Exception {
    String input = folder.resolve("in").toString();
    spark.range(0, 10, 1, 1).write().json(input);
    BATCHES.clear();
    StreamingQuery stream =
        spark
            .readStream()
            .schema("id long")
            .json(input)
            .selectExpr("id", "score(id)[0] y")
            .writeStream()
            .format("memory")
            .queryName("scored")
            .option("checkpointLocation", folder.resolve("state").toString())
            .start();
    try {
      stream.processAllAvailable();
      assertEquals(List.of(10L), BATCHES);
      assertEquals(List.of("10 0"), query("SELECT count(*), count_if(y != 2 * id) FROM scored"));
    } finally {
      stream.stop();
    }
  }

  private static String plan(String sql) {
    return spark.sql(sql).queryExecution().executedPlan().toString();
  }

  @Test
  void aLimitKeepsItsPlanAndItsRowsAloneAreScored() {
    String rows =
        " FROM (SELECT /*+ REPARTITION(1) */ id, IF(id = 10, double('NaN'), id) x FROM range(0, 20, 1, 1))";
    for (String limit : List.of("LIMIT 2", "LIMIT 2 OFFSET 1")) {
      String top =
          "SELECT max(y) FROM (SELECT score(x)[0] y FROM (SELECT *"
              + rows
              + " ORDER BY id "
              + limit
              + "))";
      assertTrue(plan(top).contains("TakeOrderedAndProject"), plan(top));
      assertEquals(List.of(limit.equals("LIMIT 2") ? "2.0" : "4.0"), query(top));
    }
    assertEquals(
        List.of("0.0", "2.0", "4.0"),
        query("SELECT score(IF(id = 10, double('NaN'), id))[0] FROM range(0, 20, 1, 1) LIMIT 3"));
    assertEquals(List.of(3L), BATCHES);
  }

  @Test
  void filesArePrunedAndNamedAsWithoutBatches(@TempDir Path folder) {
    spark
        .range(0, 6, 1, 1)
        .selectExpr("id", "id % 2 k", "id x", "'a' junk")
        .write()
        .mode("overwrite")
        .partitionBy("k")
        .parquet(folder.toString());
    spark.read().parquet(folder.toString()).createOrReplaceTempView("parts");
    String pruned = "SELECT id FROM parts WHERE score(x)[0] > 2 AND k = 1";
    assertEquals(List.of("3", "5"), query(pruned));
    assertEquals(List.of(3L), BATCHES);
    assertFalse(plan(pruned).contains("junk"), plan(pruned));
    assertEquals(
        Collections.nCopies(5, "true"),
        query("SELECT contains(input_file_name(), 'k=' || k) FROM parts WHERE score(x)[0] > 0"));
  }

  @Test
  void decimalsOfAnyLengthAreNumbers() {
    assertEquals(List.of("40.5"), query("SELECT score(array(1.5, 20.25))[1]"));
  }

  /** Row 2 has NaN where its weight is null, row 0 divides by zero, and row 4 has no features. */
  private static final String BAD_ROWS =
      "(SELECT id, IF(id = 2, NULL, id) w, IF(id = 4, NULL, array(IF(id = 2, double('NaN'), id))) x"
          + " FROM range(0, 6, 1, 1))";

  @Test
  void rowsAndResultsThatAQueryDoesNotNeedCannotFailIt() {
    assertEquals(
        List.of("0.0", "2.0", "null", "18.0", "null", "50.0"),
        query("SELECT w * score(x)[0] FROM " + BAD_ROWS));
    assertEquals(List.of(4L), BATCHES);
    assertEquals(
        List.of("0"), query("SELECT id FROM " + BAD_ROWS + " WHERE score(x)[0] > -100 LIMIT 1"));
    assertEquals(
        List.of("1", "2"),
        query("SELECT id FROM range(0, 3, 1, 1) WHERE score(id)[0] > 0 AND 10 / id > 0"));
    assertEquals(List.of("null"), query("SELECT score(NULL) FROM range(1)"));
    assertEquals(
        List.of("0"),
        query(
            "SELECT id FROM range(0, 6, 1, 1) WHERE 10 / (3 - id) > 0 AND score(id)[0] < 9 LIMIT 1"));
    assertEquals(
        List.of("10.0"),
        query(
            "SELECT z FROM (SELECT score(id) y, 10 / id z FROM range(0, 2, 1, 1)) WHERE score(y)[0] > 0"));
  }

  @Test
  void aNullAmongTheInputsThatLayersReadGivesNull() {
    KindlingSql.register(
        spark,
        "pair",
        Network.of(
            0, concat(sequential(input("a"), reshape(1)), sequential(input("b"), reshape(1)))));
    String rows =
        " FROM (SELECT nullif(id, 0) a, 7 b, int(NULL) label, string(NULL) note FROM range(0, 2, 1, 1))";
    assertEquals(List.of("null", "7.0"), query("SELECT pair(struct(*))[1]" + rows));
    assertEquals(List.of("1"), query("SELECT count(pair(struct(*)))" + rows));
    assertEquals(List.of("null"), query("SELECT pair(struct(NULL a, id b)) FROM range(1)"));
  }

  private static String pick(Random random, String... choices) {
    return choices[random.nextInt(choices.length)];
  }

  private static String generatedScore(Random random) {
    return "score("
        + pick(
            random, "x", "x", "w", "id", "10 / id", "6 / (3 - id)", "score(x)", "NULL", "string(w)")
        + ")[0]";
  }

  private static String generatedQuery(Random random) {
    List<String> conditions = new ArrayList<>();
    for (int count = random.nextInt(4); count > 0; count--) {
      conditions.add(
          random.nextBoolean()
              ? pick(random, "", "w * ", "id = 2 OR ")
                  + generatedScore(random)
                  + pick(random, " > 0", " < 5", " IS NOT NULL")
              : pick(
                  random,
                  "10 / id > 0",
                  "6 / (3 - id) > 0",
                  "id <> 2",
                  "id > 0",
                  "w IS NOT NULL",
                  "w < 3"));
    }
    return "SELECT "
        + pick(random, "id", "10 / id", "w * " + generatedScore(random))
        + ", "
        + pick(random, "w", generatedScore(random), "IF(id = 2, 0, " + generatedScore(random) + ")")
        + " FROM "
        + pick(random, BAD_ROWS, "(SELECT /*+ COALESCE(1) */ * FROM " + BAD_ROWS + ")")
        + (conditions.isEmpty() ? "" : " WHERE (" + String.join(") AND (", conditions) + ")")
        + pick(random, "", "", " LIMIT 1", " LIMIT 2");
  }

  private static String outcome(SparkSession session, String sql) {
    Dataset<Row> frame = session.sql(sql);
    try {
      return frame.collectAsList().toString();
    } catch (Exception e) {
      return "fails";
    }
  }

  @Test
  void generatedQueriesGiveTheSameRowsOrFailAlikeWithoutBatching() {
    SparkSession unbatched = spark.newSession();
    KindlingSql.register(unbatched, "score", Network.of(0, DOUBLING));
    unbatched
        .experimental()
        .extraOptimizations_$eq(
            CollectionConverters.asScala(List.<Rule<LogicalPlan>>of()).toList());
    Random random = new Random(1);
    List<String> differences = new ArrayList<>();
    for (int count = Integer.getInteger("queries", 15); count > 0; count--) {
      String sql = generatedQuery(random);
      String expected = outcome(unbatched, sql);
      String found = outcome(spark, sql);
      if (!found.equals(expected)) {
        differences.add(sql + " gives " + found + ", not " + expected);
      }
    }
    assertEquals("", String.join("\n", differences));
  }

  private static final class Arrivals extends ForeachWriter<Row> {
    private static final long serialVersionUID = 1;
    static final BlockingQueue<Row> ROWS = new LinkedBlockingQueue<>();

    @Override
    public boolean open(long partition, long epoch) {
      return true;
    }

    @Override
    public void process(Row row) {
      ROWS.add(row);
    }

    @Override
    public void close(Throwable failure) {}
  }

  /** Neither trigger ends a batch before the test's time is up. */
  @ParameterizedTest
  @ValueSource(booleans = {true, false})
  void aRowOfALowLatencyStreamDoesNotWaitForOthers(boolean realTime, @TempDir Path folder)
      throws Exception {
    MemoryStreamBase<Long> source =
        realTime
            ? LowLatencyMemoryStream.singlePartition(spark, Encoders.LONG())
            : ContinuousMemoryStream.singlePartition(spark, Encoders.LONG());
    source.addData(CollectionConverters.asScala(List.of(21L)));
    StreamingQuery stream =
        source
            .toDF()
            .selectExpr("score(value)[0]")
            .writeStream()
            .outputMode("update")
            .foreach(new Arrivals())
            .trigger(realTime ? Trigger.RealTime("1 hour") : Trigger.Continuous("1 hour"))
            .option("checkpointLocation", folder.toString())
            .start();
    try {
      assertEquals(42f, Arrivals.ROWS.take().getFloat(0));
      assertFalse(
          ((StreamingQueryWrapper) stream).explainInternal(false).contains("MapPartitions"));
    } finally {
      stream.stop();
    }
  }
}
