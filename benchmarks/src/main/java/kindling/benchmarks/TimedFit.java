package kindling.benchmarks;

import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Function;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.Step;
import kindling.train.Timing;
import kindling.train.Trainer;

/**
 * Trains a classifier with Adam. The rate covers every step after the warm-up, with batch assembly
 * and, on Spark, the exchange of gradients.
 */
record TimedFit(
    long totalSteps,
    int batch,
    int warmUpSteps,
    Predicate<Step> isDone,
    UnaryOperator<Trainer> settings) {
  static final int WARM_UP = 20;

  TimedFit(long totalSteps, int batch, int warmUpSteps) {
    this(totalSteps, batch, warmUpSteps, step -> false, UnaryOperator.identity());
  }

  /** The same, but it may end early. */
  TimedFit until(Predicate<Step> condition) {
    return new TimedFit(totalSteps, batch, warmUpSteps, condition, settings);
  }

  /** The same with another number of steps after the warm-up. */
  TimedFit timing(long steps) {
    return new TimedFit(Math.addExact(warmUpSteps, steps), batch, warmUpSteps, isDone, settings);
  }

  /** The same with more settings for its trainer. */
  TimedFit with(UnaryOperator<Trainer> others) {
    return new TimedFit(totalSteps, batch, warmUpSteps, isDone, others);
  }

  private static double rate(List<Step> steps, int from, int to) {
    long nanos = steps.get(to - 1).elapsed().minus(steps.get(from - 1).elapsed()).toNanos();
    return steps.subList(from, to).stream().mapToLong(Step::examples).sum() * 1e9 / nanos;
  }

  /** {@code fit} trains the network with the trainer that it is given, locally or on Spark. */
  void run(Network network, Function<Trainer, History> fit, boolean oneJvm, Result result) {
    List<Step> steps = new ArrayList<>();
    long quarterFrom = totalSteps - (totalSteps - warmUpSteps) / 4;
    Allocation allocation = new Allocation(quarterFrom, totalSteps);
    History history =
        fit.apply(
            settings
                .apply(Trainer.of(Loss.crossEntropy(), Optimizer.adam(1e-3)))
                .maxSteps(totalSteps)
                .batchSize(batch)
                .seed(0)
                .onStep(steps::add)
                .onStep(allocation)
                .stopWhen(step -> step.number() > warmUpSteps && isDone.test(step)));

    long nanos =
        steps.get(steps.size() - 1).elapsed().minus(steps.get(warmUpSteps - 1).elapsed()).toNanos();
    result
        .add("shards", history.shards())
        .add("parameters", network.parameters().values().stream().mapToLong(Tensor::numel).sum())
        .add("steps", history.steps())
        .add("samples_per_second", rate(steps, warmUpSteps, steps.size()), 1)
        .add("microseconds_per_step", nanos / 1e3 / (steps.size() - warmUpSteps), 1);
    int quarter = (steps.size() - warmUpSteps) / 4;
    if (quarter > 0) {
      // The JIT compiler competes for the cores at first.
      result
          .add("first_quarter_per_second", rate(steps, warmUpSteps, warmUpSteps + quarter), 1)
          .add("last_quarter_per_second", rate(steps, steps.size() - quarter, steps.size()), 1);
    }
    if (oneJvm) {
      allocation.report(result, history.shards());
    }
    Map<String, Function<Timing, Duration>> parts =
        new TreeMap<>(
            Map.of(
                "data",
                Timing::data,
                "compute",
                Timing::compute,
                "exchange",
                Timing::exchange,
                "wait",
                Timing::waiting,
                "update",
                Timing::update));
    parts.forEach(
        (name, part) ->
            result.add(
                name + "_microseconds",
                steps.stream()
                        .skip(warmUpSteps)
                        .collect(
                            Collectors.averagingLong(step -> part.apply(step.timing()).toNanos()))
                    / 1e3,
                0));
  }
}
