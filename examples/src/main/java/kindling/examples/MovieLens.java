package kindling.examples;

import static kindling.nn.Layers.embedding;
import static kindling.nn.Layers.normalize;
import static org.apache.spark.sql.functions.expr;

import java.io.IOException;
import java.util.Locale;
import java.util.function.BiConsumer;
import kindling.spark.ml.Ranking;
import kindling.spark.ml.TwoTowerModel;
import kindling.spark.ml.TwoTowerRecommender;
import org.apache.spark.ml.recommendation.ALS;
import org.apache.spark.ml.recommendation.ALSModel;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Recommends movies with two towers, and compares them with the most popular movies and MLlib's
 * implicit ALS. A rating of 4 or more counts as a like, and a fifth of the likes are held out.
 */
public final class MovieLens {
  private static final Ranking TOP_20 = Ranking.top(20, "userId", "movieId");

  private MovieLens() {}

  public static void main(String[] args) throws IOException {
    Arguments arguments = Arguments.of(args, "RATINGS_CSV");
    try (SparkSession spark =
        SparkSession.builder()
            .appName("MovieLens")
            .config("spark.sql.shuffle.partitions", 2)
            .getOrCreate()) {
      Dataset<Row> likes =
          spark
              .read()
              .option("header", true)
              .csv(arguments.get(0))
              .where("double(rating) >= 4")
              .selectExpr(
                  "1 liked",
                  "int(userId) userId",
                  "int(movieId) movieId",
                  "crc32(concat(userId, ' ', movieId)) % 10 tenth")
              .cache();
      // The settings of both models were chosen on tenth 2, with tenths 0 and 1 left out.
      Dataset<Row> training = likes.where("tenth >= 2");
      Dataset<Row> test = likes.where("tenth < 2");
      Dataset<Row> users = training.select("userId").distinct();
      Dataset<Row> movies = training.groupBy("movieId").count();

      BiConsumer<String, Dataset<Row>> report =
          (name, lists) -> {
            Ranking.Quality quality = TOP_20.evaluate(lists, test);
            System.out.printf(
                Locale.ROOT,
                "%s: recall@20 %.3f, NDCG@20 %.3f%n",
                name,
                quality.recall(),
                quality.ndcg());
          };

      report.accept(
          "most popular",
          TOP_20.recommend(
              users.withColumn("userEmbedding", expr("array(1)")),
              movies.withColumn("itemEmbedding", expr("array(count)")),
              training));

      ALSModel als =
          new ALS()
              .setImplicitPrefs(true)
              .setUserCol("userId")
              .setItemCol("movieId")
              .setRatingCol("liked")
              .setRank(32)
              .setAlpha(2)
              .setRegParam(0.1)
              .setMaxIter(arguments.quick() ? 1 : 15)
              .setNumBlocks(2)
              .setSeed(0)
              .fit(training);
      report.accept(
          "ALS",
          TOP_20.recommend(
              als.userFactors().toDF("userId", "userEmbedding"),
              als.itemFactors().toDF("movieId", "itemEmbedding"),
              training));

      Row counts = likes.selectExpr("max(userId) + 1", "max(movieId) + 1").head();
      TwoTowerModel towers =
          new TwoTowerRecommender()
              .setUserCols(new String[] {"userId"})
              .setUserLayers(embedding(counts.getInt(0), 128).sparse(true), normalize())
              .setItemCols(new String[] {"movieId"})
              .setItemLayers(embedding(counts.getInt(1), 128).sparse(true), normalize())
              .setTemperature(0.17)
              .setOptimizer("adagrad")
              .setLearningRate(0.01)
              .setEpochs(16)
              .setShards(2)
              .fit(training);
      report.accept(
          "two towers",
          TOP_20.recommend(towers.transform(users), towers.transform(movies), training));
    }
  }
}
