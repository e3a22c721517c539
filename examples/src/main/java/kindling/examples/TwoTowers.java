package kindling.examples;

import static kindling.nn.Layers.*;

import java.io.IOException;
import java.util.Arrays;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.spark.ml.NetworkTransformer;
import kindling.spark.train.SparkTrainer;
import kindling.tensor.Tensor;
import kindling.train.Trainer;
import org.apache.hadoop.fs.Path;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;

/**
 * Learns embeddings of users and items from clicks, and writes the items' as Parquet. The clicks
 * are made up: each user likes one of ten genres, and an item's genre is its id's last digit.
 */
public final class TwoTowers {
  private static final int ITEMS = 200;

  private TwoTowers() {}

  public static void main(String[] args) throws IOException {
    Arguments arguments = Arguments.of(args, "OUTPUT_FOLDER");
    int users = arguments.quick() ? 100 : 5000;
    Network towers =
        Network.of(
            7,
            concat(
                named("user", input("userId"), embedding(users, 16)),
                named("item", input("itemId"), embedding(ITEMS, 16))));
    // Each row's own item must outscore the other items of its batch, so no negative clicks are
    // needed.
    Trainer trainer =
        Trainer.of(Loss.inBatchSoftmax().normalize(true).temperature(0.2), Optimizer.adam(0.05))
            .epochs(4)
            .batchSize(128);

    try (SparkSession spark = SparkSession.builder().appName("TwoTowers").getOrCreate()) {
      Path out = new Path(arguments.get(0));
      if (out.getFileSystem(spark.sparkContext().hadoopConfiguration()).exists(out)) {
        throw new IllegalArgumentException(out + " exists; name a new folder");
      }
      Dataset<Row> clicks =
          spark
              .range(40L * users)
              .selectExpr(
                  "id % " + users + " userId",
                  "pmod(hash(id), " + ITEMS / 10 + ") * 10 + id % 10 itemId");
      SparkTrainer.of(trainer).inputCols("userId", "itemId").fit(towers, clicks);

      Network itemTower = towers.part("item");
      new NetworkTransformer(itemTower)
          .setInputCols(new String[] {"itemId"})
          .setOutputCol("embedding")
          .transform(spark.range(ITEMS).toDF("itemId"))
          .write()
          .parquet(arguments.get(0));

      Tensor all = itemTower.predict(NamedTensors.of("itemId", Tensor.arange(ITEMS)));
      Tensor unit = all.div(all.norm(2.0, 1).unsqueeze(1));
      long[] nearest = unit.matmul(unit.select(0, 3)).topk(6, 0).indices().toLongArray();
      System.out.println(
          "nearest to item 3: " + Arrays.toString(Arrays.copyOfRange(nearest, 1, 6)));
    }
  }
}
