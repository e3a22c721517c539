package kindling.spark.train;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import kindling.Device;
import kindling.backend.cpu.WarmUp;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.internal.Networks;
import kindling.nn.internal.Plan;
import kindling.spark.tensor.internal.ExecutorClasses;
import kindling.spark.tensor.internal.TaskDevice;
import kindling.tensor.Tensor;
import kindling.train.Evaluation;
import kindling.train.Trainer;
import kindling.train.internal.ItemIds;
import kindling.train.internal.Lanes;
import kindling.train.internal.Loops;
import kindling.train.internal.Measures;
import org.apache.spark.SparkContext;
import org.jspecify.annotations.Nullable;

/** One fit or evaluation on one SparkContext, as far as it is known before any row is read. */
record Launch(
    Trainer trainer,
    Plan plan,
    Device device,
    SparkContext context,
    Settings settings,
    int maxWorkers,
    Turn turn,
    List<Source> sources) {
  /** Refuses what cannot be sent to executors. */
  static Launch of(
      Trainer trainer, Network network, SparkContext context, Settings settings, int maxWorkers) {
    Plan plan = Networks.BRIDGE.plan(network);
    Failures.requireSerializable(Loops.BRIDGE.measures(trainer, plan, Map.of()));
    Device device = trainer.device().orElseGet(network::device);
    WarmUp.begin();
    return new Launch(
        trainer,
        plan,
        device,
        context,
        settings,
        maxWorkers,
        new Turn(context, settings, Clock.SYSTEM),
        new ArrayList<>());
  }

  int tasks(int shards) {
    return Math.min(maxWorkers, shards);
  }

  /** Runs ordinary jobs, with a limit on their wait for slots, and again if executors are lost. */
  @CanIgnoreReturnValue
  <T> T supervise(String doing, Supplier<T> jobs) {
    return retrying(doing, () -> watched(doing, jobs));
  }

  private <T> T watched(String doing, Supplier<T> jobs) {
    return turn.cancellation.guard(
        () -> Watchdog.over(context, settings.timeout(), doing, turn::noteProgress, jobs));
  }

  /** Runs work again when Spark gives it up over lost executors. */
  <T> T retrying(String doing, Supplier<T> work) {
    return Restarts.run(context, doing, () -> watched(doing, this::restoreSources), work);
  }

  private List<Source> restoreSources() {
    sources.forEach(source -> source.restore().run());
    return sources;
  }

  /** Plans the input, for which Spark SQL or a distributed tensor may run jobs. */
  List<Source> read(Supplier<List<Source>> reading) {
    String doing = "preparing the input";
    List<Source> read =
        turn.during(() -> supervise(doing, () -> JobLabel.run(context, doing, reading)));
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
              Loops.BRIDGE.measures(trainer, plan, Map.of()));
          TaskDevice.check(device, context);
          return device;
        };
    supervise(doing, () -> JobLabel.run(context, doing, check));
  }

  /** Empty if there are no rows. */
  Optional<Shards> layOut(
      String purpose, List<Source> input, int shards, LongFunction<Lanes> lanesOfRows) {
    return supervise(
        "reading the " + purpose + " data",
        () -> Shards.layOut(purpose, input, settings.workers(tasks(shards)), lanesOfRows));
  }

  Workload workload(Workload.@Nullable Steps steps, Workload.@Nullable Measuring measuring) {
    return new Workload(plan, device, settings, steps, measuring);
  }

  Workload.Measuring measuring(Shards rows, int firstPartition) {
    return new Workload.Measuring(
        Loops.BRIDGE.measures(trainer, plan, rows.columns()),
        rows.lanes(),
        rows.formats(),
        firstPartition);
  }

  /** A validation with no fit around it. */
  Evaluation evaluate(Supplier<List<Source>> reading, List<Tensor> values) {
    int shards = Lanes.shardCount(trainer, plan, settings.taskSlots());
    try {
      List<Source> input = read(reading);
      Measures measures = turn.during(() -> measure(input, shards, values));
      return Loops.BRIDGE.evaluation(Loops.BRIDGE.measures(trainer, plan, Map.of()), measures);
    } finally {
      turn.end(() -> {});
    }
  }

  private Measures measure(List<Source> input, int shards, List<Tensor> values) {
    requireExecutors();
    Optional<Shards> laidOut =
        layOut("evaluation", input, shards, rows -> Lanes.of(trainer, rows, shards).inOrder(rows));
    if (laidOut.isEmpty()) {
      return Measures.NONE;
    }
    try (Shards rows = laidOut.get()) {
      String label = rows.columns().getOrDefault(NamedTensors.LABEL, NamedTensors.LABEL);
      ItemIds.check(trainer.loss(), rows.extremeLabels(), label);
      Workload.Measuring measuring = measuring(rows, 0);
      try (Aggregator aggregator =
          new Aggregator(rows.records(), workload(null, measuring), tasks(shards), turn)) {
        List<Tensor> weights = values.stream().map(value -> value.detach().to(Device.CPU)).toList();
        return retrying("the evaluation", () -> aggregator.measure(rows, measuring.how(), weights));
      }
    }
  }
}
