package kindling.spark.train.internal.driver;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Supplier;
import java.util.stream.Stream;
import kindling.DataException;
import kindling.nn.internal.Plan;
import kindling.spark.train.internal.data.RowSource;
import kindling.spark.train.internal.data.Shards;
import kindling.spark.train.internal.jobs.ContextLock;
import kindling.spark.train.internal.worker.Workload;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;
import kindling.train.internal.AlteredRows;
import kindling.train.internal.Batches;
import kindling.train.internal.Fingerprint;
import kindling.train.internal.GradientSource;
import kindling.train.internal.Lanes;
import kindling.train.internal.Measures;
import kindling.train.internal.Meter;
import kindling.train.internal.Objective;
import kindling.train.internal.ShardGradient;
import kindling.train.internal.ShardMeasures;
import kindling.train.internal.Sums;
import kindling.train.internal.TrainerAccess;
import org.jspecify.annotations.Nullable;

/**
 * Gives the training loop in core its gradients and validations from Spark. It owns a fit's cached
 * shards and its {@link Aggregator}.
 */
public final class SparkGradientSource implements GradientSource {
  private final FitContext fit;
  private final ContextLock lock;
  private final Plan plan;
  private final int scanTasks;
  private final Shards training;
  private final @Nullable Shards validation;
  private final Workload workload;
  private final Aggregator aggregator;
  private final DenominatorCache denominators;

  private SparkGradientSource(
      FitContext fit, int tasks, Shards training, @Nullable Shards validation) {
    this.fit = fit;
    this.training = training;
    this.validation = validation;
    lock = fit.lock();
    plan = fit.plan();
    scanTasks = fit.config().workers(tasks);
    Objective objective = fit.objective(training);
    objective.terms().requireLabels(training.extremeLabels());
    // The first step checks the labels of the validation rows too.
    Map<String, List<Double>> labels = new HashMap<>(training.extremeLabels());
    if (validation != null) {
      validation
          .extremeLabels()
          .forEach(
              (name, more) ->
                  labels.merge(
                      name, more, (a, b) -> Stream.concat(a.stream(), b.stream()).toList()));
    }
    ShardGradient gradient =
        new ShardGradient(
            objective, training.lanes(), labels, TrainerAccess.TRAINERS.localSteps(fit.trainer()));
    denominators =
        new DenominatorCache(
            objective.terms().size(),
            training.lanes().shards(),
            (first, count) ->
                scan(
                    "counting the labels",
                    () -> training.denominators(objective, first, count, scanTasks)));
    workload =
        fit.workload(
            new Workload.Steps(gradient, training.formats()),
            validation == null ? null : fit.measuring(validation, training.lanes().shards()));
    aggregator =
        new Aggregator(
            validation == null
                ? training.records()
                : training.records().union(validation.records()),
            workload,
            tasks,
            lock);
    lock.whenLost(aggregator::dismissWorkers);
  }

  /** Checks all rows and lays them out. {@code held} is empty where there is no validation. */
  public static SparkGradientSource open(
      FitContext fit, int shards, List<RowSource> rows, List<RowSource> held) {
    List<Shards> laidOut = new ArrayList<>();
    try {
      return fit.lock()
          .during(
              () -> {
                fit.requireExecutors();
                Shards training =
                    fit.layOut(
                            "training",
                            rows,
                            shards,
                            count -> Lanes.of(fit.trainer(), count, shards))
                        .orElseThrow(() -> new DataException("there are no rows to train on"));
                laidOut.add(training);
                Shards validation = null;
                if (!held.isEmpty()) {
                  validation = layOutValidation(fit, held, shards, training.lanes());
                  laidOut.add(validation);
                }
                return new SparkGradientSource(fit, fit.tasks(shards), training, validation);
              });
    } catch (Throwable e) { // Spark throws checked exceptions without declaring them.
      fit.lock().end(() -> laidOut.forEach(Shards::close));
      throw e;
    }
  }

  private static Shards layOutValidation(
      FitContext fit, List<RowSource> held, int count, Lanes lanes) {
    Optional<Shards> shards;
    try {
      shards = fit.layOut("validation", held, count, lanes::inOrder);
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
  public AlteredRows altered() {
    return training.altered().plus(validation == null ? AlteredRows.NONE : validation.altered());
  }

  @Override
  public double[] denominators(long batch) {
    return denominators.of(batch);
  }

  @Override
  public Sums sums(
      Batches batches, List<Tensor> values, Map<Integer, Tensor> upstream, Meter meter) {
    return onWorkers(
        "batch " + (batches.first() + 1),
        () -> aggregator.sums(training, batches, values, upstream, meter));
  }

  @Override
  public Map<Integer, SparseRows> outputs(long batch, List<Tensor> values, Meter meter) {
    return onWorkers(
        "batch " + (batch + 1), () -> aggregator.outputs(training, batch, values, meter));
  }

  private <T> T onWorkers(String doing, Supplier<T> work) {
    return lock.during(() -> fit.retrying(doing, work));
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
    return scan("hashing the data", () -> shards.fingerprint(plan, scanTasks));
  }

  /** Runs a job of its own over the shards, which needs the workers' slots. */
  private <T> T scan(String doing, Supplier<T> job) {
    return lock.during(
        () -> {
          aggregator.dismissWorkers();
          return fit.supervise(doing, job);
        });
  }

  @Override
  public Fingerprint validationFingerprint() {
    return fingerprint(requireNonNull(validation));
  }

  @Override
  public void close() {
    lock.end(
        () -> {
          try (training;
              validation) {
            aggregator.close();
          }
        });
  }
}
