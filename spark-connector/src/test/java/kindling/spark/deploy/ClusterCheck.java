package kindling.spark.deploy;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.relu;

import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import kindling.KindlingException;
import kindling.backend.cpu.simd.Provider;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.train.SparkTrainer;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.Trainer;
import kindling.train.Training;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/**
 * The application that {@code bin/check-spark} submits. It compares a fit and a tensor job with the
 * same work done without Spark, and its last line is "passed" if they agree.
 */
public final class ClusterCheck {
  private static final int CHECKPOINT_STEPS = 5;
  private static final int BREAK_STEP = 7;

  /** The exit status of a process that got SIGKILL. */
  private static final int KILLED = 137;

  private final SparkSession spark;
  private final String folder;

  ClusterCheck(SparkSession spark, String folder) {
    this.spark = spark;
    this.folder = folder;
  }

  /** Takes the path of the one jar, and the URI of an empty folder that every machine sees. */
  @SuppressWarnings("CatchAndPrintStackTrace")
  public static void main(String[] args) {
    try {
      expect("the driver's use of the Vector API", true, Provider.isVector());
      expect("linkage faults", List.of(), Linkage.faults(args[0]));
      try (SparkSession spark = SparkSession.builder().getOrCreate()) {
        ClusterCheck check = new ClusterCheck(spark, args[1]);
        check.platform();
        check.fit(check.isSupervised(), UnaryOperator.identity());
        check.cancellation();
        check.tensors();
        check.deepExpression();
      }
      System.out.println("passed");
    } catch (Throwable failure) {
      // A supervised driver that exits with a failure would be started again without end.
      failure.printStackTrace(System.out);
    }
  }

  void platform() {
    System.out.printf(
        "Spark %s, Scala %s, JDK %s, %s mode%n",
        spark.version(),
        scala.util.Properties.versionNumberString(),
        Runtime.version(),
        spark.sparkContext().deployMode());
    expect(
        "an executor's use of the Vector API",
        true,
        context().parallelize(List.of(0), 1).map(row -> Provider.isVector()).first());
  }

  /**
   * Breaks a fit off, and resumes it.
   *
   * @param kills whether the break kills the driver, which someone must then start again
   * @param input gives the frame that the fit reads in place of one in memory
   */
  void fit(boolean kills, UnaryOperator<Dataset<Row>> input) throws IOException {
    Tensor x = Tensor.randn(Rng.of(1), 120, 8);
    NamedTensors rows = NamedTensors.of("features", x, "label", x.narrow(1, 0, 3).argmax(1));
    NamedTensors train = rows.narrow(0, 100);
    NamedTensors held = rows.narrow(100, 20);
    Network start = Network.of(7, linear(8, 20), relu(), linear(20, 3));
    Trainer trainer =
        Trainer.of(Loss.crossEntropy(), Optimizer.adam(0.01)).epochs(2).batchSize(16).shards(4);
    Trainer saving = trainer.checkpoints(uri("checkpoints"), CHECKPOINT_STEPS);

    Dataset<Row> trainFrame = input.apply(frame(train));
    Path broken = new Path(uri("broken"));
    if (broken.getFileSystem(context().hadoopConfiguration()).createNewFile(broken)) {
      SparkTrainer.of(saving.stopWhen(step -> breaksOff(step.number(), kills)))
          .fit(start.copy(), trainFrame, frame(held));
    }
    List<Long> steps = new ArrayList<>();
    Network found = start.copy();
    History history =
        SparkTrainer.of(saving.onStep(step -> steps.add(step.number())))
            .fit(found, trainFrame, frame(held));

    Network expected = start.copy();
    History local = trainer.fit(expected, train, held);
    long saved = kills ? CHECKPOINT_STEPS : BREAK_STEP;
    expect("the first step of the resumed fit", saved + 1, steps.get(0));
    expect("the training losses", local.epochLosses(), history.epochLosses());
    expect("the validation losses", validationLosses(local), validationLosses(history));
    expect("the weights", weights(expected), weights(found));
    System.out.printf(
        "fit: resumed after step %d, with the local trainer's weights (hash %08x)%n",
        saved, weights(found).hashCode());
  }

  /**
   * Before its first step, a fit's only job is the placeholder, which rests on Spark's internals.
   */
  private void cancellation() {
    NamedTensors rows = NamedTensors.of("features", Tensor.ones(4, 8), "label", Tensor.zeros(4));
    SparkTrainer trainer = SparkTrainer.of(Trainer.of(Loss.crossEntropy(), Optimizer.sgd(0.1)));
    context().setJobGroup("fit", "a fit");
    String outcome = "the step was made";
    try (Training training = trainer.start(Network.of(7, linear(8, 3)), frame(rows))) {
      context().cancelJobGroup("fit");
      // The scheduler takes its events in order, so it has then dealt with the cancellation.
      context().parallelize(List.of(0), 1).count();
      training.trainStep();
    } catch (KindlingException e) {
      outcome = e.getMessage();
    }
    context().clearJobGroup();
    expect("a cancelled fit's end (" + outcome + ")", true, outcome.contains("job group fit"));
    System.out.println("cancellation: seen between two jobs");
  }

  private void deepExpression() {
    context().setCheckpointDir(uri("rdd-checkpoints"));
    DistributedTensor u = DistributedTensor.zeros(spark, 3);
    for (int round = 1; round <= 120; round++) {
      u = round == 60 ? u.add(1).checkpoint() : u.add(1);
    }
    expect("a deep expression", 360.0, u.sum().item());
    context().getPersistentRDDs().values().forEach(rdd -> rdd.unpersist(true));
    expect("its replay", 360.0, u.sum().item());
    System.out.println("deep expression: replayed from its checkpoint");
  }

  private static boolean breaksOff(long step, boolean kills) {
    if (step == BREAK_STEP && kills) {
      Runtime.getRuntime().halt(KILLED);
    }
    return step == BREAK_STEP;
  }

  private boolean isSupervised() {
    return context().getConf().getBoolean("spark.driver.supervise", false);
  }

  void tensors() {
    // Whole numbers, whose sums are exact in any order.
    Tensor local = Tensor.randn(Rng.of(2), 12, 10).mul(4).round();
    DistributedTensor x = DistributedTensor.of(spark, local, 7, 6);
    Tensor product = local.matmul(local.t());

    x.matmul(x.t()).save(uri("product"));
    DistributedTensor loaded = DistributedTensor.load(spark, uri("product"));
    expect("a saved product", product, loaded.collect());
    expect("column sums", product.sum(0), loaded.sum(0).collect());
    Dataset<Row> frame = x.toFrame("index", "row");
    expect("a frame's tensor", local, DistributedTensor.ofColumn(frame, "row", "index").collect());
    System.out.println("tensors: a product, sums, a frame and a folder equal the local ones");
  }

  private Dataset<Row> frame(NamedTensors tensors) {
    List<Row> rows = new ArrayList<>();
    for (long i = 0; i < tensors.rows(); i++) {
      rows.add(
          RowFactory.create(
              Vectors.dense(tensors.get("features").select(0, i).toDoubleArray()),
              tensors.get("label").select(0, i).item()));
    }
    return spark.createDataFrame(
        context().parallelize(rows, 3),
        new StructType()
            .add("features", SQLDataTypes.VectorType())
            .add("label", DataTypes.DoubleType));
  }

  private JavaSparkContext context() {
    return JavaSparkContext.fromSparkContext(spark.sparkContext());
  }

  String uri(String name) {
    return folder + "/" + name;
  }

  private static List<Double> validationLosses(History history) {
    return history.validations().stream().map(found -> found.evaluation().loss()).toList();
  }

  static List<String> weights(Network network) {
    return network.parameters().values().stream().map(ClusterCheck::text).toList();
  }

  private static String text(Tensor x) {
    return x.dtype() + Arrays.toString(x.shape()) + Arrays.toString(x.toDoubleArray());
  }

  static void expect(String what, Tensor expected, Tensor found) {
    expect(what, text(expected), text(found));
  }

  static void expect(String what, Object expected, Object found) {
    if (!Objects.equals(expected, found)) {
      throw new AssertionError(what + ": expected " + expected + ", found " + found);
    }
  }
}
