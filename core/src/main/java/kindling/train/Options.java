package kindling.train;

import java.util.List;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import kindling.DType;
import kindling.DTypeException;
import kindling.Device;
import kindling.nn.internal.Plan;
import kindling.optim.Optimizer;
import kindling.optim.Schedule;
import kindling.train.internal.LocalSteps;
import kindling.train.internal.LossTerms;
import kindling.train.internal.RoundPlan;
import org.jspecify.annotations.Nullable;

/** A trainer's settings. Fields are assigned only on a fresh copy, before anybody else sees it. */
final class Options implements Cloneable {
  final LossTerms terms;
  final Optimizer optimizer;
  OptionalInt epochs = OptionalInt.empty();
  OptionalLong maxSteps = OptionalLong.empty();
  int batchSize = 32;
  int accumulate = 1;
  int localSteps = 1;
  Optimizer outerOptimizer = Optimizer.sgd(0.7).momentum(0.9).nesterov(true);
  boolean shuffle = true;
  long seed;
  OptionalInt shards = OptionalInt.empty();
  @Nullable Device device;
  @Nullable Schedule schedule;
  OptionalDouble clipNorm = OptionalDouble.empty();
  double clipValue = Double.POSITIVE_INFINITY;
  OptionalDouble movingAverage = OptionalDouble.empty();
  List<Metric> metrics = List.of();
  OptionalLong validateEvery = OptionalLong.empty();
  @Nullable EarlyStopping earlyStopping;
  @Nullable String checkpoints;
  long checkpointSteps;
  @Nullable WarmStart warmStart;
  boolean recomputes;
  DType precision = DType.F32;
  boolean progress;
  List<Consumer<? super Step>> stepListeners = List.of();
  List<Consumer<? super Validation>> validationListeners = List.of();
  List<Predicate<? super Step>> stops = List.of();

  Options(LossTerms terms, Optimizer optimizer) {
    this.terms = terms;
    this.optimizer = Objects.requireNonNull(optimizer, "optimizer");
  }

  /** The plan as training passes run it. */
  Plan trained(Plan plan) {
    if (precision != DType.F32 && plan.dtype() != DType.F32) {
      throw new DTypeException(
          "precision " + precision + " needs a network in F32, and this one is in " + plan.dtype());
    }
    Plan passes = plan.training(recomputes, precision != DType.F32);
    return localSteps == 1 ? passes : RoundPlan.of(passes);
  }

  /** The batches between two updates of the network. */
  long batchesPerStep() {
    return (long) accumulate * localSteps;
  }

  /** A step's {@link LossTerms#factors}. Shards that take local steps count their own. */
  List<Double> factors(Supplier<double[]> denominators) {
    return localSteps > 1 ? List.of() : terms.factors(denominators);
  }

  /** Null for plain steps. */
  @Nullable LocalSteps rounds() {
    return localSteps == 1
        ? null
        : new LocalSteps(optimizer, accumulate, clipNorm.orElse(Double.NaN), clipValue);
  }

  Options copy() {
    try {
      return (Options) clone();
    } catch (CloneNotSupportedException e) {
      throw new AssertionError(e);
    }
  }
}
