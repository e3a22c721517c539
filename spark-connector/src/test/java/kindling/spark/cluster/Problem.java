package kindling.spark.cluster;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.relu;

import java.nio.file.Path;
import java.util.List;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.Device;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.Metric;
import kindling.train.Trainer;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** A small fit with a tripwire in each phase: three epochs of six steps, in four shards. */
record Problem(Path folder) {
  static final int STEPS_PER_EPOCH = 6;
  static final int STEPS = 3 * STEPS_PER_EPOCH;
  private static final int WIDTH = 20;

  /** All that a fit leaves behind, in a form that equals another's to the bit. */
  record Outcome(List<Integer> bits, List<Double> losses, List<List<Object>> validations) {
    static Outcome of(Network network, History history) {
      return new Outcome(
          Problem.bits(network),
          history.epochLosses(),
          history.validations().stream()
              .map(v -> List.<Object>of(v.step(), v.evaluation().loss(), v.evaluation().metrics()))
              .toList());
    }
  }

  private record WiredLoss(Tripwire wire) implements Loss {
    @Override
    public Tensor perExample(Tensor output, Tensor target) {
      if (output.requiresGrad()) {
        wire.pass();
      }
      return Loss.crossEntropy().perExample(output, target);
    }
  }

  private record WiredAccuracy(Tripwire wire) implements Metric {
    @Override
    public String name() {
      return "accuracy";
    }

    @Override
    public double[] measure(Tensor output, Tensor target, Tensor weights) {
      wire.pass();
      return Metric.accuracy().measure(output, target, weights);
    }

    @Override
    public double value(double[] state) {
      return Metric.accuracy().value(state);
    }
  }

  Tripwire wire(Phase phase) {
    return Tripwire.in(folder.resolve(phase.name()));
  }

  static Network network() {
    return Network.of(7, linear(WIDTH, 600), relu(), linear(600, 3));
  }

  static List<Integer> bits(Network network) {
    return network.parameters().values().stream()
        .flatMap(
            values -> {
              float[] flat = values.toFloatArray();
              return LongStream.range(0, flat.length)
                  .mapToObj(i -> Float.floatToRawIntBits(flat[(int) i]));
            })
        .toList();
  }

  Trainer trainer() {
    return trainer(new WiredLoss(wire(Phase.STEP)));
  }

  Trainer trainer(Loss loss) {
    return Trainer.of(loss, Optimizer.adam(0.01))
        .epochs(3)
        .batchSize(16)
        .shards(4)
        .seed(5)
        .metrics(new WiredAccuracy(wire(Phase.VALIDATION)));
  }

  /** The same fit in this JVM, without Spark. */
  Outcome undisturbed(UnaryOperator<Trainer> options) {
    Network network = network();
    return Outcome.of(network, options.apply(trainer()).fit(network, tensors(90), tensors(37)));
  }

  Outcome undisturbed() {
    return undisturbed(trainer -> trainer);
  }

  List<Integer> bitsAfter(long steps) {
    return steps == 0
        ? bits(network())
        : undisturbed(trainer -> trainer.stopWhen(step -> step.number() == steps)).bits();
  }

  Dataset<Row> training(SparkSession spark) {
    Tripwire wire = wire(Phase.LAYOUT);
    return frame(
        spark,
        rows(spark, 90)
            .mapPartitions(
                rows -> {
                  wire.pass();
                  return rows;
                }));
  }

  static Dataset<Row> validation(SparkSession spark) {
    return frame(spark, rows(spark, 37));
  }

  private static NamedTensors tensors(long rows) {
    Tensor x = Tensor.on(Device.CPU, DType.F64).randn(Rng.of(rows), rows, WIDTH);
    return NamedTensors.of(
        NamedTensors.FEATURES, x, NamedTensors.LABEL, x.narrow(1, 0, 3).argmax(1));
  }

  static JavaRDD<Row> rows(SparkSession spark, long count) {
    NamedTensors all = tensors(count);
    List<Row> rows =
        LongStream.range(0, count)
            .mapToObj(
                i ->
                    RowFactory.create(
                        Vectors.dense(all.get(NamedTensors.FEATURES).select(0, i).toDoubleArray()),
                        all.get(NamedTensors.LABEL).select(0, i).item()))
            .toList();
    return JavaSparkContext.fromSparkContext(spark.sparkContext()).parallelize(rows, 4);
  }

  static Dataset<Row> frame(SparkSession spark, JavaRDD<Row> rows) {
    return spark.createDataFrame(
        rows,
        new StructType()
            .add("features", SQLDataTypes.VectorType())
            .add("label", DataTypes.DoubleType));
  }
}
