package kindling.train;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.CheckReturnValue;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.OptionalDouble;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.DTypeException;
import kindling.Device;
import kindling.KindlingException;
import kindling.backend.Scope;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.optim.Optimizer;
import kindling.optim.Schedule;
import kindling.tensor.Tensor;
import kindling.train.internal.Lanes;
import kindling.train.internal.LossTerms;
import kindling.train.internal.Measures;
import kindling.train.internal.ShardMeasures;
import kindling.train.internal.TrainerAccess;
import org.jspecify.annotations.Nullable;

/**
 * The settings of a fit, and the way to run one on this machine. It is immutable: each setter
 * returns a copy. The same settings, rows and shard count give the same weights, bit for bit, here
 * and on Spark.
 */
public final class Trainer {
  /** Keeps a batch's bookkeeping in arrays of modest size. */
  private static final long MAX_BATCH_SIZE = 1 << 24;

  final Options options;

  private Trainer(Options options) {
    this.options = options;
  }

  /** One epoch in batches of 32, with seed 0. The loss is for the network's first output. */
  public static Trainer of(Loss loss, Optimizer optimizer) {
    return new Trainer(new Options(LossTerms.of(Objects.requireNonNull(loss, "loss")), optimizer));
  }

  /**
   * For a network with several outputs. A step's loss is the sum, over the heads, of the head's
   * weight times its mean loss over those rows of the step that have its label.
   */
  public static Trainer of(List<Head> heads, Optimizer optimizer) {
    Options options =
        new Options(LossTerms.ofHeads(heads.stream().map(head -> head.term).toList()), optimizer);
    options.metrics =
        IntStream.range(0, heads.size()).boxed().flatMap(i -> heads.get(i).measured(i)).toList();
    return new Trainer(options);
  }

  private Trainer with(Consumer<Options> change) {
    Options copy = options.copy();
    change.accept(copy);
    return new Trainer(copy);
  }

  /** How many times every row is used. Unset, it is one, or as many as {@link #maxSteps} take. */
  @CheckReturnValue
  public Trainer epochs(int count) {
    return with(
        copy -> copy.epochs = OptionalInt.of((int) within("epochs", count, Integer.MAX_VALUE)));
  }

  /** Ends the fit after this many steps, even in the middle of an epoch. */
  @CheckReturnValue
  public Trainer maxSteps(long count) {
    return with(copy -> copy.maxSteps = OptionalLong.of(within("maxSteps", count, Long.MAX_VALUE)));
  }

  /** Rows to a batch, over all shards together. An epoch's last batch may have fewer. */
  @CheckReturnValue
  public Trainer batchSize(long rows) {
    return with(copy -> copy.batchSize = (int) within("batchSize", rows, MAX_BATCH_SIZE));
  }

  /**
   * Batches to a step. Their gradients are added, as those of one large batch that need not fit in
   * memory. An epoch's last step may have fewer.
   */
  @CheckReturnValue
  public Trainer accumulate(int batches) {
    return with(copy -> copy.accumulate = (int) within("accumulate", batches, MAX_BATCH_SIZE));
  }

  /**
   * Has each shard take so many optimizer steps on its own copy of the weights, before the network
   * moves by the shards' mean change. Such a round needs only one exchange, and counts as one step
   * everywhere else: for listeners, schedules, limits and checkpoints. The optimizer's momentum
   * starts at zero in each round, and its squared gradients are averaged. One gives plain steps.
   */
  @CheckReturnValue
  public Trainer localSteps(int count) {
    return with(copy -> copy.localSteps = (int) within("localSteps", count, MAX_BATCH_SIZE));
  }

  /**
   * What takes the mean change of a round of {@link #localSteps} for its gradient. Unless set, it
   * is SGD at a rate of 0.7 with Nesterov's momentum of 0.9, as in DiLoCo. {@code Optimizer.sgd(1)}
   * just averages the shards' weights.
   */
  @CheckReturnValue
  public Trainer outerOptimizer(Optimizer value) {
    return with(copy -> copy.outerOptimizer = Objects.requireNonNull(value, "outerOptimizer"));
  }

  /** Off, every epoch takes the rows in the order in which they are given. */
  @CheckReturnValue
  public Trainer shuffle(boolean on) {
    return with(copy -> copy.shuffle = on);
  }

  /** Decides the order of the rows, and the random numbers that layers draw. */
  @CheckReturnValue
  public Trainer seed(long value) {
    return with(copy -> copy.seed = value);
  }

  /**
   * Into how many parts each batch is divided, at most the batch size. On Spark they are computed
   * side by side, and here one after another. Unset, it is one here and the number of task slots on
   * Spark; but where a layer or the loss couples rows, it is one for every 64 rows in both.
   */
  @CheckReturnValue
  public Trainer shards(int count) {
    return with(
        copy -> copy.shards = OptionalInt.of((int) within("shards", count, MAX_BATCH_SIZE)));
  }

  /**
   * Where the steps are computed; unset, it is where the network is. The network itself ends the
   * fit where it began. On Spark, any GPU stands for the one that Spark has assigned to each task.
   */
  @CheckReturnValue
  public Trainer device(Device value) {
    return with(copy -> copy.device = Objects.requireNonNull(value, "device"));
  }

  /** Scales the optimizer's learning rates, step by step. */
  @CheckReturnValue
  public Trainer schedule(Schedule value) {
    return with(copy -> copy.schedule = Objects.requireNonNull(value, "schedule"));
  }

  /**
   * Scales a step's gradients down together where their Euclidean norm is above the limit. With an
   * infinite limit, steps only report the norm.
   */
  @CheckReturnValue
  public Trainer clipNorm(double limit) {
    return with(copy -> copy.clipNorm = OptionalDouble.of(positive("clipNorm", limit)));
  }

  /** Holds each element of a gradient between {@code -limit} and the limit, before any norm. */
  @CheckReturnValue
  public Trainer clipValue(double limit) {
    return with(copy -> copy.clipValue = positive("clipValue", limit));
  }

  /**
   * Keeps an exponential moving average of the weights, which is what validation measures and what
   * the network holds in the end. Each step keeps this share of the average, such as 0.99. Early
   * steps keep less, so that the first weights are soon forgotten.
   */
  @CheckReturnValue
  public Trainer movingAverage(double decay) {
    if (!(decay > 0 && decay < 1)) {
      throw new KindlingException("movingAverage must be above 0 and below 1, not " + decay);
    }
    return with(copy -> copy.movingAverage = OptionalDouble.of(decay));
  }

  /**
   * Keeps only the input of each transformer block, residual layer and block of a pretrained model,
   * and runs the block again in the backward pass. A step then takes about a third longer, in far
   * less memory.
   */
  @CheckReturnValue
  public Trainer recomputeActivations(boolean on) {
    return with(copy -> copy.recomputes = on);
  }

  /**
   * With BF16, mixed precision: in training steps, matrix products and convolutions round their
   * factors to BF16, so that a GPU's tensor cores can compute them. Weights, sums, activations,
   * attention, the loss and validation stay F32. A CPU rounds at the same points, and gains no
   * speed. The default, F32, rounds nothing.
   */
  @CheckReturnValue
  public Trainer precision(DType dtype) {
    if (dtype != DType.F32 && dtype != DType.BF16) {
      throw new DTypeException("precision must be F32 or BF16, not " + dtype);
    }
    return with(copy -> copy.precision = dtype);
  }

  /** What validation and {@link #evaluate} measure besides the loss. */
  @CheckReturnValue
  public Trainer metrics(Metric... values) {
    if (!options.terms.heads().isEmpty()) {
      throw new KindlingException(
          "metrics: this trainer has heads; give each head its own metrics");
    }
    return with(copy -> copy.metrics = MetricChecks.distinct(values));
  }

  /** Validates after every so many steps, and not after each epoch. The last step is validated. */
  @CheckReturnValue
  public Trainer validateEvery(long steps) {
    return with(
        copy ->
            copy.validateEvery = OptionalLong.of(within("validateEvery", steps, Long.MAX_VALUE)));
  }

  /** Ends the fit when validation no longer improves. */
  @CheckReturnValue
  public Trainer earlyStopping(EarlyStopping rule) {
    return with(copy -> copy.earlyStopping = Objects.requireNonNull(rule, "rule"));
  }

  /**
   * Saves the fit's state into a folder after every so many steps, and at its end. A later fit that
   * finds a state there goes on from it, and ends with the bits of a fit that was never broken.
   *
   * @param folder a local path or, with the Spark connector, any Hadoop URI
   */
  @CheckReturnValue
  public Trainer checkpoints(String folder, long steps) {
    return with(
        copy -> {
          copy.checkpoints = Objects.requireNonNull(folder, "folder");
          copy.checkpointSteps = within("the steps between checkpoints", steps, Long.MAX_VALUE);
        });
  }

  @CheckReturnValue
  public Trainer checkpoints(Path folder, long steps) {
    return checkpoints(folder.toAbsolutePath().toString(), steps);
  }

  /** Begins with the weights of an earlier fit, unless there is a checkpoint to resume. */
  @CheckReturnValue
  public Trainer warmStart(WarmStart source) {
    return with(copy -> copy.warmStart = Objects.requireNonNull(source, "source"));
  }

  /** Shows the fit on standard error: as a bar on a terminal, and otherwise as a few lines. */
  @CheckReturnValue
  public Trainer progress(boolean on) {
    return with(copy -> copy.progress = on);
  }

  /** Adds a listener, which is called after each step on the thread that called {@code fit}. */
  @CheckReturnValue
  public Trainer onStep(Consumer<? super Step> listener) {
    return with(copy -> copy.stepListeners = plus(copy.stepListeners, listener));
  }

  /** Adds a listener, which is called after each validation. */
  @CheckReturnValue
  public Trainer onValidation(Consumer<? super Validation> listener) {
    return with(copy -> copy.validationListeners = plus(copy.validationListeners, listener));
  }

  /** Adds a condition that ends the fit after a step. With checkpoints, a later fit goes on. */
  @CheckReturnValue
  public Trainer stopWhen(Predicate<? super Step> condition) {
    return with(copy -> copy.stops = plus(copy.stops, condition));
  }

  private static <T> List<T> plus(List<T> list, T more) {
    List<T> longer = new ArrayList<>(list);
    longer.add(more);
    return List.copyOf(longer);
  }

  private static long within(String setting, long value, long limit) {
    if (value < 1 || value > limit) {
      throw new KindlingException(setting + " must be from 1 to " + limit + ", not " + value);
    }
    return value;
  }

  private static double positive(String setting, double value) {
    if (!(value > 0)) {
      throw new KindlingException(setting + " must be above zero, not " + value);
    }
    return value;
  }

  /** Where there are heads, the first one's. */
  public Loss loss() {
    return options.terms.list().get(0).loss();
  }

  public Optimizer optimizer() {
    return options.optimizer;
  }

  public OptionalInt epochs() {
    return options.epochs;
  }

  public long batchSize() {
    return options.batchSize;
  }

  public boolean shuffle() {
    return options.shuffle;
  }

  public long seed() {
    return options.seed;
  }

  public OptionalInt shards() {
    return options.shards;
  }

  public Optional<Device> device() {
    return Optional.ofNullable(options.device);
  }

  /** Trains the network in place on rows of features and their labels. */
  @CanIgnoreReturnValue
  public History fit(Network network, Tensor features, Tensor labels) {
    return fit(
        network, NamedTensors.of(NamedTensors.FEATURES, features, NamedTensors.LABEL, labels));
  }

  /**
   * Trains the network in place on named inputs, and on {@code label} and {@code exampleWeight} if
   * they are there. If it throws, the network holds the last whole step, or the best weights of
   * early stopping, unless the GPU that held them has failed.
   */
  @CanIgnoreReturnValue
  public History fit(Network network, NamedTensors data) {
    return start(network, data).runToEnd();
  }

  /** Trains, and measures the network on other rows after each epoch. */
  @CanIgnoreReturnValue
  public History fit(Network network, NamedTensors data, NamedTensors validation) {
    return start(network, data, validation).runToEnd();
  }

  /** Begins a fit whose batches you supply, one step at a time. */
  public Training start(Network network) {
    return new Training(this, network, deviceFor(network), 1, null);
  }

  /** Begins a fit whose steps you take yourself. */
  public Training start(Network network, NamedTensors data) {
    return open(network, data, null);
  }

  public Training start(Network network, NamedTensors data, NamedTensors validation) {
    return open(network, data, Objects.requireNonNull(validation, "validation"));
  }

  private Training open(Network network, NamedTensors data, @Nullable NamedTensors validation) {
    Device device = deviceFor(network);
    Plan plan = NetworkAccess.NETWORKS.plan(network);
    return new Training(
        this,
        network,
        device,
        1,
        shards -> new LocalGradients(this, plan, device, shards, data, validation));
  }

  private Device deviceFor(Network network) {
    return device().orElseGet(network::device);
  }

  /** The rows of each step in an epoch, which is counted from 1, as {@code fit} takes them. */
  public Iterable<NamedTensors> batches(NamedTensors data, int epoch) {
    within("epoch", epoch, Integer.MAX_VALUE);
    if (data.rows() == 0) {
      return List.of();
    }
    Lanes lanes = Lanes.of(this, data.rows(), 1);
    Timeline timeline = Timeline.of(options, lanes);
    long first = (epoch - 1) * timeline.stepsPerEpoch();
    return () ->
        LongStream.range(first, first + timeline.stepsPerEpoch())
            .mapToObj(
                step ->
                    timeline
                        .batches(step)
                        .flatMap(batch -> Arrays.stream(lanes.rowsAt(batch, 0)))
                        .toArray())
            .map(rows -> LocalRows.select(data, rows))
            .iterator();
  }

  /** The loss and the metrics on rows of features and their labels. */
  public Evaluation evaluate(Network network, Tensor features, Tensor labels) {
    return evaluate(
        network, NamedTensors.of(NamedTensors.FEATURES, features, NamedTensors.LABEL, labels));
  }

  /** The loss and the metrics over every row, in scoring mode. With no rows they are NaN. */
  public Evaluation evaluate(Network network, NamedTensors data) {
    Plan plan = NetworkAccess.NETWORKS.plan(network);
    Device device = deviceFor(network);
    ShardMeasures measures = TrainerAccess.TRAINERS.measures(this, plan, Map.of());
    if (data.rows() == 0) {
      return Evaluation.of(measures, Measures.NONE);
    }
    Lanes lanes = Lanes.of(this, data.rows(), Lanes.shardCount(this, plan, 1)).inOrder(data.rows());
    NamedTensors rows = HeadLabels.separate(measures.objective(), data);
    LocalRows.check(plan, rows);
    LocalGradients.checkItemIds(measures.objective(), rows);
    try (Scope ignored = Scope.open()) {
      List<Tensor> values =
          NetworkAccess.NETWORKS.values(network).stream().map(value -> value.to(device)).toList();
      return Evaluation.of(measures, LocalRows.measure(measures, lanes, rows, values));
    }
  }
}
