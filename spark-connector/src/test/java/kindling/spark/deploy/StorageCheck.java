package kindling.spark.deploy;

import static kindling.nn.Layers.linear;
import static kindling.spark.deploy.ClusterCheck.expect;
import static kindling.spark.deploy.ClusterCheck.weights;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Collectors;
import kindling.nn.Network;
import kindling.nn.TableScorer;
import kindling.spark.cli.Main;
import kindling.spark.ml.NeuralClassificationModel;
import kindling.spark.ml.NeuralClassifier;
import org.apache.hadoop.fs.LocatedFileStatus;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.fs.RemoteIterator;
import org.apache.spark.ml.Pipeline;
import org.apache.spark.ml.PipelineModel;
import org.apache.spark.ml.PipelineStage;
import org.apache.spark.ml.feature.VectorAssembler;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SaveMode;
import org.apache.spark.sql.SparkSession;

/**
 * The application that {@code bin/check-hadoop} submits. Its first driver dies in the middle of a
 * fit. The second resumes that fit, saves and loads everything else that Kindling stores, and ends
 * with the line "passed".
 */
public final class StorageCheck {
  private final SparkSession spark;
  private final ClusterCheck cluster;

  private StorageCheck(SparkSession spark, String folder) {
    this.spark = spark;
    cluster = new ClusterCheck(spark, folder);
  }

  /**
   * Takes the URI of a folder that holds the table {@code digits.csv}, and the {@code model} that
   * the command line trained on it. Then takes the number of executors.
   */
  public static void main(String[] args) throws IOException {
    try (SparkSession spark = SparkSession.builder().getOrCreate()) {
      StorageCheck check = new StorageCheck(spark, args[0]);
      check.fit();
      check.cluster.platform();
      check.executors(Integer.parseInt(args[1]));
      check.model();
      check.pipeline();
      check.cluster.tensors();
      check.commandLine();
    }
    System.out.println("passed");
  }

  private void fit() throws IOException {
    String table = cluster.uri("rows.parquet");
    cluster.fit(
        /* kills= */ true,
        rows -> {
          // One file keeps the rows' order. The second driver reads what the first wrote.
          rows.coalesce(1).write().mode(SaveMode.Ignore).parquet(table);
          return spark.read().schema(rows.schema()).parquet(table);
        });
    expect("the checkpoints' files", List.of("checkpoint.safetensors"), names("checkpoints"));
  }

  private void executors(int count) {
    // Spark lists the driver too.
    int found = spark.sparkContext().statusTracker().getExecutorInfos().length - 1;
    expect("the executors", count, found);
  }

  private void model() throws IOException {
    String name = "run 1%20[ü]";
    Network second = Network.of(2, linear(3, 2));
    Network.of(1, linear(4, 5)).save(cluster.uri(name));
    second.save(cluster.uri(name));
    expect("a replaced model", weights(second), weights(Network.load(cluster.uri(name))));
    expect("its files", List.of("network.json", "weights.safetensors"), names(name));
    System.out.println("model: saved, replaced and loaded");
  }

  private void pipeline() throws IOException {
    Dataset<Row> rows = spark.read().parquet(cluster.uri("rows.parquet"));
    PipelineStage[] stages = {
      new VectorAssembler().setInputCols(new String[] {"features"}).setOutputCol("assembled"),
      new NeuralClassifier().setFeaturesCol("assembled").setHiddenLayers(new int[] {8}).setEpochs(1)
    };
    PipelineModel fitted = new Pipeline().setStages(stages).fit(rows);
    fitted.save(cluster.uri("pipeline"));
    expect(
        "a loaded Pipeline's probabilities",
        fitted.transform(rows).select("probability").collectAsList(),
        PipelineModel.load(cluster.uri("pipeline"))
            .transform(rows)
            .select("probability")
            .collectAsList());

    NeuralClassificationModel stage = (NeuralClassificationModel) fitted.stages()[1];
    new NeuralClassifier().save(cluster.uri("stage"));
    stage.write().overwrite().save(cluster.uri("stage"));
    expect(
        "an overwritten stage",
        weights(stage.network()),
        weights(NeuralClassificationModel.load(cluster.uri("stage")).network()));
    expect("its entries", List.of("metadata", "network", "stage.json"), names("stage"));
    System.out.println("Pipeline: saved and loaded, and a stage overwritten");
  }

  private void commandLine() throws IOException {
    expect(
        "the files of train",
        List.of("network.json", "report.html", "weights.safetensors"),
        names("model"));
    Main.main(
        new String[] {
          "predict",
          "--data=" + cluster.uri("digits.csv"),
          "--model=" + cluster.uri("model"),
          "--out=" + cluster.uri("scored"),
          "--out-format=parquet"
        });
    expect("the files of predict", List.of("predictions.parquet"), names("scored"));
    TableScorer scorer = TableScorer.of(Network.load(cluster.uri("model")));
    List<Row> input =
        spark.read().option("header", true).csv(cluster.uri("digits.csv")).collectAsList();
    List<Row> written =
        spark.read().parquet(cluster.uri("scored/predictions.parquet")).collectAsList();
    List<String> columns = scorer.columns();
    List<Map<String, String>> cells = input.stream().map(row -> cells(row, columns)).toList();
    expect("the rows of predict", cells, written.stream().map(row -> cells(row, columns)).toList());
    expect(
        "their predictions",
        scorer.predict(cells).stream().map(prediction -> prediction.label()).toList(),
        written.stream().map(row -> row.getAs("prediction").toString()).toList());
    System.out.printf("command line: %,d predictions equal those without Spark%n", written.size());
  }

  private static Map<String, String> cells(Row row, List<String> columns) {
    return columns.stream().collect(Collectors.toMap(name -> name, row::<String>getAs));
  }

  /**
   * The entries that are files or hold one. Hidden entries count, so that a temporary file that was
   * left behind shows. Empty folders do not, because SeaweedFS lists a deleted one for a while.
   */
  private List<String> names(String folder) throws IOException {
    Path path = new Path(cluster.uri(folder));
    RemoteIterator<LocatedFileStatus> files =
        path.getFileSystem(spark.sparkContext().hadoopConfiguration()).listFiles(path, true);
    Set<String> names = new TreeSet<>();
    while (files.hasNext()) {
      Path entry = files.next().getPath();
      while (entry.depth() > path.depth() + 1) {
        entry = entry.getParent();
      }
      names.add(entry.getName());
    }
    return List.copyOf(names);
  }
}
