package kindling.benchmarks;

import java.util.Arrays;
import java.util.List;
import kindling.spark.ml.NeuralClassifier;
import org.apache.spark.ml.Transformer;
import org.apache.spark.ml.classification.MultilayerPerceptronClassifier;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import picocli.CommandLine.Command;

@Command(
    name = "scoring",
    description =
        "Scores Fashion-MNIST's 60,000 cached rows through transform, with the mlp and with MLlib's perceptron of its size.")
final class ScoringBenchmark implements Runnable {
  private static final int RUNS = 3;
  private static final int FITTED_ROWS = 200;

  @Override
  public void run() {
    FashionImages images = FashionImages.read(ImageTraining.INSTALLED, "train");
    Result result = new Result("scoring");
    new BenchSession("local[2]")
        .run(
            result,
            spark -> compare(BenchSession.frame(spark, images).coalesce(2).cache(), result));
    result.print();
  }

  private static void compare(Dataset<Row> frame, Result result) {
    long rows = frame.count();
    // The rate does not depend on what the weights have learned.
    Dataset<Row> few = frame.limit(FITTED_ROWS);
    List<Transformer> models =
        List.of(
            new NeuralClassifier().setHiddenLayers(new int[] {512, 256}).setEpochs(1).fit(few),
            new MultilayerPerceptronClassifier()
                .setLayers(new int[] {784, 512, 256, 10})
                .setMaxIter(1)
                .fit(few));
    double[][] rates = new double[models.size()][RUNS];
    for (int run = -1; run < RUNS; run++) {
      for (int side = 0; side < models.size(); side++) {
        long start = System.nanoTime();
        models
            .get(side)
            .transform(frame)
            .select("probability", "prediction")
            .write()
            .format("noop")
            .mode("append")
            .save();
        // The first run is the warm-up, and is overwritten.
        rates[side][Math.max(0, run)] = rows * 1e9 / (System.nanoTime() - start);
      }
    }
    Arrays.stream(rates).forEach(Arrays::sort);
    result
        .add("rows_per_second", rates[0][RUNS / 2], 0)
        .add("mllib_rows_per_second", rates[1][RUNS / 2], 0)
        .add("ratio", rates[0][RUNS / 2] / rates[1][RUNS / 2], 2);
  }
}
