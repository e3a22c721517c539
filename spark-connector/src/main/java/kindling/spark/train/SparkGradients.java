package kindling.spark.train;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.function.Supplier;
import kindling.DataException;
import kindling.nn.internal.Plan;
import kindling.tensor.Tensor;
import kindling.train.internal.Fingerprint;
import kindling.train.internal.GradientSource;
import kindling.train.internal.Lanes;
import kindling.train.internal.Measures;
import kindling.train.internal.Meter;
import kindling.train.internal.ShardGradient;
import kindling.train.internal.ShardMeasures;
import kindling.train.internal.Sums;
import org.jspecify.annotations.Nullable;

/** A fit's rows on Spark, with the workers that compute on them and the fit's turn. */
final class SparkGradients implements GradientSource {
  private final Launch launch;
  private final Turn turn;
  private final Plan plan;
  private final int scanTasks;
  private final Shards training;
  private final @Nullable Shards validation;
  private final Workload workload;
  private final Aggregator aggregator;

  private SparkGradients(Launch launch, int tasks, Shards training, @Nullable Shards validation) {
    this.launch = launch;
    this.training = training;
    this.validation = validation;
    turn = launch.turn();
    plan = launch.plan();
    scanTasks = launch.settings().workers(tasks);
    // The first step checks the labels of the validation rows too.
    List<Double> labels = new ArrayList<>(training.extremeLabels());
    if (validation != null) {
      labels.addAll(validation.extremeLabels());
    }
    ShardGradient gradient =
        new ShardGradient(
            plan, launch.trainer().loss(), training.lanes(), training.columns(), labels);
    workload =
        launch.workload(
            new Workload.Steps(gradient, training.formats()),
            validation == null ? null : launch.measuring(validation, training.lanes().shards()));
    aggregator =
        new Aggregator(
            validation == null
                ? training.records()
                : training.records().union(validation.records()),
            workload,
            tasks,
            turn);
    turn.whenLost(aggregator::dismiss);
  }

  /** Checks all rows and lays them out. {@code held} is empty where there is no validation. */
  static SparkGradients open(Launch launch, int shards, List<Source> rows, List<Source> held) {
    List<Shards> laidOut = new ArrayList<>();
    try {
      return launch
          .turn()
          .during(
              () -> {
                launch.requireExecutors();
                Shards training =
                    launch
                        .layOut(
                            "training",
                            rows,
                            shards,
                            count -> Lanes.of(launch.trainer(), count, shards))
                        .orElseThrow(() -> new DataException("there are no rows to train on"));
                laidOut.add(training);
                Shards validation = null;
                if (!held.isEmpty()) {
                  validation = layOutValidation(launch, held, shards, training.lanes());
                  laidOut.add(validation);
                }
                return new SparkGradients(launch, launch.tasks(shards), training, validation);
              });
    } catch (Throwable e) { // Spark throws checked exceptions without declaring them.
      launch.turn().end(() -> laidOut.forEach(Shards::close));
      throw e;
    }
  }

  private static Shards layOutValidation(Launch launch, List<Source> held, int count, Lanes lanes) {
    Optional<Shards> shards;
    try {
      shards = launch.layOut("validation", held, count, lanes::inOrder);
    } catch (DataException e) {
      throw new DataException("validation " + e.getMessage(), e);
    }
    return shards.orElseThrow(() -> new DataException("there are no rows to validate on"));
  }

  @Override
  public Lanes lanes() {
    return training.lanes();
  }

  @Override
  public Sums sums(long batch, List<Tensor> values, Meter meter) {
    return onWorkers("batch " + (batch + 1), () -> aggregator.sums(training, batch, values, meter));
  }

  private <T> T onWorkers(String doing, Supplier<T> work) {
    return turn.during(() -> launch.retrying(doing, work));
  }

  @Override
  public boolean validates() {
    return validation != null;
  }

  @Override
  public Measures validate(List<Tensor> values) {
    ShardMeasures how = requireNonNull(workload.measuring()).how();
    return onWorkers(
        "the validation", () -> aggregator.measure(requireNonNull(validation), how, values));
  }

  @Override
  public Fingerprint fingerprint() {
    return fingerprint(training);
  }

  private Fingerprint fingerprint(Shards shards) {
    return turn.during(
        () -> {
          // This is a job of its own, which needs their slots.
          aggregator.dismiss();
          return launch.supervise("hashing the data", () -> shards.fingerprint(plan, scanTasks));
        });
  }

  @Override
  public Fingerprint validationFingerprint() {
    return fingerprint(requireNonNull(validation));
  }

  @Override
  public void close() {
    turn.end(
        () -> {
          try (training;
              validation) {
            aggregator.close();
          }
        });
  }
}
