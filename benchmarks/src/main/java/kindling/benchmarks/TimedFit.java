package kindling.benchmarks;

import java.util.ArrayList;
import java.util.List;
import kindling.DataException;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.spark.train.SparkTrainer;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.Step;
import kindling.train.Trainer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;

/**
 * Trains a classifier with Adam through {@link SparkTrainer}. The rate covers every step after the
 * warm-up, with batch assembly and the exchange of gradients.
 */
final class TimedFit {
  private static final int WARM_UP_STEPS = 20;

  private TimedFit() {}

  static void run(Network network, Dataset<Row> frame, int epochs, int batch, Result result) {
    List<Step> steps = new ArrayList<>();
    Trainer trainer =
        Trainer.of(Loss.crossEntropy(), Optimizer.adam(1e-3))
            .epochs(epochs)
            .batchSize(batch)
            .seed(0)
            .onStep(steps::add);
    History history = SparkTrainer.of(trainer).fit(network, frame);
    if (steps.size() <= WARM_UP_STEPS) {
      throw new DataException(
          "the data makes " + steps.size() + " steps, and warm-up takes " + WARM_UP_STEPS);
    }
    long examples = steps.stream().skip(WARM_UP_STEPS).mapToLong(Step::examples).sum();
    long nanos =
        steps
            .get(steps.size() - 1)
            .elapsed()
            .minus(steps.get(WARM_UP_STEPS - 1).elapsed())
            .toNanos();
    result
        .add("shards", history.shards())
        .add("parameters", network.parameters().values().stream().mapToLong(Tensor::numel).sum())
        .add("steps", history.steps())
        .add("samples_per_second", examples * 1e9 / nanos, 1);
  }
}
