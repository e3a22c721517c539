package kindling.spark.train.internal.driver;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import kindling.Device;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.spark.tensor.internal.ExecutorClasses;
import kindling.spark.tensor.internal.TaskDevice;
import kindling.spark.tensor.internal.TaskThreads;
import kindling.spark.train.internal.data.RowSource;
import kindling.spark.train.internal.data.Shards;
import kindling.spark.train.internal.jobs.ContextLock;
import kindling.spark.train.internal.jobs.Failures;
import kindling.spark.train.internal.jobs.FitConfig;
import kindling.spark.train.internal.jobs.JobLabel;
import kindling.spark.train.internal.jobs.Restarts;
import kindling.spark.train.internal.jobs.SlotWatchdog;
import kindling.spark.train.internal.worker.Workload;
import kindling.tensor.Tensor;
import kindling.train.Evaluation;
import kindling.train.Trainer;
import kindling.train.internal.Lanes;
import kindling.train.internal.Measures;
import kindling.train.internal.Objective;
import kindling.train.internal.TrainerAccess;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;

/**
 * What one fit or evaluation knows before any row is read, and how it runs its ordinary jobs.
 *
 * @param sources the inputs that {@link #read} has planned so far
 */
public record FitContext(
    Trainer trainer,
    Plan plan,
    Device device,
    SparkContext context,
    FitConfig config,
    int maxWorkers,
    ContextLock lock,
    List<RowSource> sources) {
  /** Refuses what cannot be sent to executors. */
  public static FitContext of(
      Trainer trainer, Network network, SparkContext context, FitConfig config, int maxWorkers) {
    Plan plan = NetworkAccess.NETWORKS.plan(network);
    Failures.requireSerializable(TrainerAccess.TRAINERS.measures(trainer, plan, Map.of()));
    Device device = trainer.device().orElseGet(network::device);
    TaskThreads.warmUp();
    return new FitContext(
        trainer,
        plan,
        device,
        context,
        config,
        maxWorkers,
        new ContextLock(context, config),
        new ArrayList<>());
  }

  int tasks(int shards) {
    return Math.min(maxWorkers, shards);
  }

  /** Runs ordinary jobs, with a limit on their wait for slots, and again if executors are lost. */
  @CanIgnoreReturnValue
  public <T> T supervise(String doing, Supplier<T> jobs) {
    return retrying(doing, () -> watched(doing, jobs));
  }

  private <T> T watched(String doing, Supplier<T> jobs) {
    return lock.cancellation.guard(
        () -> SlotWatchdog.over(context, config.timeout(), doing, lock::noteProgress, jobs));
  }

  /** Runs work again when Spark gives it up over lost executors. */
  <T> T retrying(String doing, Supplier<T> work) {
    return Restarts.run(context, doing, () -> watched(doing, this::restoreSources), work);
  }

  private List<RowSource> restoreSources() {
    sources.forEach(source -> source.restore().run());
    return sources;
  }

  /** Plans the input, for which Spark SQL or a distributed tensor may run jobs. */
  public List<RowSource> read(Supplier<List<RowSource>> reading) {
    String doing = "preparing the input";
    List<RowSource> read =
        lock.during(() -> supervise(doing, () -> JobLabel.run(context, doing, reading)));
    sources.addAll(read);
    return read;
  }

  /** Refuses executors that lack the device, or a class of the user's. */
  void requireExecutors() {
    String doing = device.isCuda() ? "looking for a GPU" : "checking the executors";
    Supplier<Device> check =
        () -> {
          ExecutorClasses.require(
              context,
              "a layer, the loss or a metric",
              TrainerAccess.TRAINERS.measures(trainer, plan, Map.of()));
          TaskDevice.check(device, context);
          return device;
        };
    supervise(doing, () -> JobLabel.run(context, doing, check));
  }

  /** Empty if there are no rows. */
  Optional<Shards> layOut(
      String purpose, List<RowSource> input, int shards, LongFunction<Lanes> lanesOfRows) {
    return supervise(
        "reading the " + purpose + " data",
        () -> Shards.layOut(purpose, input, config.workers(tasks(shards)), lanesOfRows));
  }

  Workload workload(Workload.@Nullable Steps steps, Workload.@Nullable Measuring measuring) {
    return new Workload(
        steps == null ? plan : steps.gradient().objective().plan(),
        device,
        config,
        steps,
        measuring);
  }

  Objective objective(Shards rows) {
    return TrainerAccess.TRAINERS.measures(trainer, plan, rows.columns()).objective();
  }

  Workload.Measuring measuring(Shards rows, int firstPartition) {
    return new Workload.Measuring(
        TrainerAccess.TRAINERS.measures(trainer, plan, rows.columns()),
        rows.lanes(),
        rows.formats(),
        firstPartition);
  }

  /** Measures the network once, outside any fit. */
  public Evaluation evaluate(Supplier<List<RowSource>> reading, List<Tensor> values) {
    int shards = Lanes.shardCount(trainer, plan, config.taskSlots());
    try {
      List<RowSource> input = read(reading);
      Measures measures = lock.during(() -> measure(input, shards, values));
      return TrainerAccess.TRAINERS.evaluation(
          TrainerAccess.TRAINERS.measures(trainer, plan, Map.of()), measures);
    } finally {
      lock.end(() -> {});
    }
  }

  private Measures measure(List<RowSource> input, int shards, List<Tensor> values) {
    requireExecutors();
    Optional<Shards> laidOut =
        layOut("evaluation", input, shards, rows -> Lanes.of(trainer, rows, shards).inOrder(rows));
    if (laidOut.isEmpty()) {
      return Measures.NONE;
    }
    try (Shards rows = laidOut.get()) {
      objective(rows).checkItemIds(label -> rows.extremeLabels().getOrDefault(label, List.of()));
      Workload.Measuring measuring = measuring(rows, 0);
      try (Aggregator aggregator =
          new Aggregator(rows.records(), workload(null, measuring), tasks(shards), lock)) {
        List<Tensor> weights = values.stream().map(value -> value.detach().to(Device.CPU)).toList();
        return retrying("the evaluation", () -> aggregator.measure(rows, measuring.how(), weights));
      }
    }
  }
}
