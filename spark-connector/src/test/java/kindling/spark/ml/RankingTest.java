package kindling.spark.ml;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.List;
import java.util.function.Function;
import java.util.stream.Stream;
import kindling.DataException;
import kindling.KindlingException;
import kindling.spark.Sessions;
import org.apache.spark.SparkException;
import org.apache.spark.mllib.evaluation.RankingMetrics;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import scala.Tuple2;

class RankingTest {
  private static final Ranking TOP_3 = Ranking.top(3, "user", "item");
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Sessions.KRYO);
  }

  private static Dataset<Row> values(String rows, String columns) {
    return spark.sql("SELECT * FROM VALUES " + rows + " AS t(" + columns + ")");
  }

  private static List<String> listed(Dataset<Row> lists) {
    return lists.selectExpr("concat(user, ' ', string(recommendations))").collectAsList().stream()
        .map(row -> row.getString(0))
        .sorted()
        .toList();
  }

  @Test
  void theListsAreThoseOfAFullSortWithTiesByTheLowerId() {
    Dataset<Row> users =
        spark.range(0, 7, 1, 2).selectExpr("int(id) user", "array(id - 3, id % 2) userEmbedding");
    Dataset<Row> items =
        spark
            .range(0, 2500, 1, 1)
            .selectExpr("2499 - id item", "array(hash(id) % 9, id % 4) itemEmbedding");
    Dataset<Row> seen = users.crossJoin(items).where("(user + item) % 3 = 0 AND user > 0");
    Dataset<Row> sorted =
        users
            .crossJoin(items)
            .where("(user + item) % 3 != 0 OR user = 0")
            .selectExpr(
                "user",
                "item",
                "userEmbedding[0] * itemEmbedding[0] + userEmbedding[1] * itemEmbedding[1] score")
            .groupBy("user")
            .agg(
                org.apache
                    .spark
                    .sql
                    .functions
                    .expr(
                        "transform(slice(array_sort(collect_list(struct(-score AS loss, item))), 1, 3), x -> struct(x.item, float(-x.loss)))")
                    .as("recommendations"));
    assertEquals(listed(sorted), listed(TOP_3.recommend(users, items, seen)));
  }

  @Test
  void scoresHaveTheSameBitsInBlocksOfAnySize() {
    String vector = "transform(sequence(1, 70), i -> sin(i * (id + 0.5)))";
    Dataset<Row> users = spark.range(0, 3, 1, 1).selectExpr("id user", vector + " userEmbedding");
    Ranking all = Ranking.top(9, "user", "item");
    List<List<String>> found =
        Stream.of(1, 9)
            .map(
                parts ->
                    spark.range(0, 9, 1, parts).selectExpr("id item", vector + " itemEmbedding"))
            .map(items -> listed(all.recommend(users, items)))
            .toList();
    assertEquals(found.get(0), found.get(1));
  }

  @Test
  void aUserWithFewItemsLeftGetsAShortList() {
    Dataset<Row> users = values("('ann', array(1)), ('bob', array(2))", "user, userEmbedding");
    Dataset<Row> items =
        values("('y', array(5)), ('x', array(5)), ('x', array(5))", "item, itemEmbedding");
    assertEquals(
        List.of("ann [{x, 5.0}, {y, 5.0}]", "bob []"),
        listed(TOP_3.recommend(users, items, values("('bob', 'x'), ('bob', 'y')", "user, item"))));
    assertEquals(List.of("ann []", "bob []"), listed(TOP_3.recommend(users, items.limit(0))));
  }

  @Test
  void anItemWithSeveralRowsHasItsBestScoreInAnyOrder() {
    Dataset<Row> users = values("(1, array(1))", "user, userEmbedding");
    for (String twice : List.of("(7, array(1)), (7, array(5))", "(7, array(5)), (7, array(1))")) {
      Dataset<Row> items =
          values(twice + ", (8, array(2)), (9, array(3)), (6, array(4))", "item, itemEmbedding");
      assertEquals(
          List.of("1 [{7, 5.0}, {6, 4.0}, {9, 3.0}]"),
          listed(TOP_3.recommend(users, items.coalesce(1))));
    }
  }

  @Test
  void aUserCountsOnceHoweverOftenItsListIsRepeated() {
    Function<String, Dataset<Row>> lists =
        rows ->
            values(rows, "user, id")
                .selectExpr("user", "array(named_struct('item', id)) recommendations");
    Dataset<Row> heldOut = values("(1, 5), (2, 6)", "user, item");
    assertEquals(
        new Ranking.Quality(0.5, 0.5, 2),
        TOP_3.evaluate(lists.apply("(1, 5), (1, 5), (2, 5)"), heldOut));
    assertRefused(
        KindlingException.class,
        "user 1 has 2 different lists",
        () -> TOP_3.evaluate(lists.apply("(1, 5), (1, 6)"), heldOut));
  }

  @Test
  void oneNameForBothIdsServesForListsButNotForPairs() {
    Ranking ofFactors = Ranking.top(1, "id", "id").embeddingCols("features", "features");
    Dataset<Row> factors = values("(1, array(2))", "id, features");
    Dataset<Row> lists = ofFactors.recommend(factors, factors);
    assertEquals(List.of("1 [{1, 4.0}]"), listed(lists.withColumnRenamed("id", "user")));
    String part = "\"id\" for both users and items";
    assertRefused(DataException.class, part, () -> ofFactors.recommend(factors, factors, factors));
    assertRefused(DataException.class, part, () -> ofFactors.evaluate(lists, factors));
  }

  @Test
  void recallAndNdcgAreMllibs() {
    Dataset<Row> lists =
        values("(1, array(5, 6, 7, 8)), (2, array(9, 5)), (4, array(1))", "user, ids")
            .selectExpr("user", "transform(ids, x -> named_struct('item', x)) recommendations");
    Dataset<Row> heldOut =
        values("(1, 7), (1, 8), (1, 5), (1, 5), (1, 2), (2, 5), (3, 1)", "user, item");
    RankingMetrics<Integer> mllib =
        RankingMetrics.of(
            org.apache.spark.api.java.JavaSparkContext.fromSparkContext(spark.sparkContext())
                .parallelize(
                    List.of(
                        new Tuple2<>(Arrays.asList(5, 6, 7, 8), Arrays.asList(7, 8, 5, 2)),
                        new Tuple2<>(Arrays.asList(9, 5), Arrays.asList(5)),
                        new Tuple2<>(Arrays.<Integer>asList(), Arrays.asList(1)))));
    Ranking.Quality quality = TOP_3.evaluate(lists, heldOut);
    assertEquals((2.0 / 4 + 1 + 0) / 3, quality.recall(), 1e-12);
    assertEquals(mllib.ndcgAt(3), quality.ndcg(), 1e-12);
    assertEquals(3, quality.users());
    assertEquals(
        new Ranking.Quality(Double.NaN, Double.NaN, 0), TOP_3.evaluate(lists, heldOut.limit(0)));
  }

  private static void assertRefused(Class<? extends Exception> type, String part, Executable call) {
    String message = assertThrows(type, call).getMessage();
    assertTrue(message.contains(part), message);
  }

  @Test
  void badIdsAndEmbeddingsAreNamed() {
    Dataset<Row> users = values("(1, array(1, 2))", "user, userEmbedding");
    Function<String, Dataset<Row>> items = row -> values(row, "item, itemEmbedding");
    assertRefused(
        SparkException.class,
        "user 1 has 2 values, and that of item 4 has 1",
        () -> TOP_3.recommend(users, items.apply("(4, array(1))")).count());
    assertRefused(
        SparkException.class,
        "the embedding of item 4 holds NaN",
        () -> TOP_3.recommend(users, items.apply("(4, array(1, double('NaN')))")).count());
    assertRefused(
        SparkException.class,
        "the score of user 1 for item 4 overflows",
        () -> TOP_3.recommend(users, items.apply("(4, array(3e38, 3e38))")).count());
    assertRefused(
        DataException.class,
        "an id must be a whole number or a string",
        () -> TOP_3.recommend(users, items.apply("(4.5, array(1, 2))")));
    assertRefused(
        DataException.class,
        "\"item\" is string in one frame and int in another",
        () ->
            TOP_3.recommend(
                users, items.apply("(4, array(1, 2))"), values("(1, '4')", "user, item")));
  }
}
