package kindling.train;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.IntFunction;
import kindling.DataException;
import kindling.Device;
import kindling.KindlingException;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.optim.Schedule;
import kindling.tensor.Tensor;
import kindling.train.internal.AlteredRows;
import kindling.train.internal.Batches;
import kindling.train.internal.GradientSource;
import kindling.train.internal.Lanes;
import kindling.train.internal.Meter;
import kindling.train.internal.Objective;
import kindling.train.internal.Progress;
import kindling.train.internal.ShardMeasures;
import kindling.train.internal.StepSums;
import kindling.train.internal.Sums;
import kindling.train.internal.TrainerAccess;
import kindling.train.internal.WholeBatchLoss;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A fit that is under way. {@code fit} is short for taking its steps until there are none, and then
 * {@link #finish}; a loop of your own gets the same schedule, clipping, validation, checkpoints and
 * listeners. For one thread. Close it, or a GPU fit's weights do not come back and Spark's workers
 * are not let go.
 *
 * <p>This is the one training loop. Trainers differ only in where a step's gradient comes from.
 */
public final class Training implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Training.class);

  private final Trainer trainer;
  private final Options options;
  private final Network network;
  private final Plan plan;
  private final ShardMeasures measures;
  private final int shards;

  /** Whether a step needs a {@link WholeBatchLoss}. */
  private final boolean joinsShards;

  private final @Nullable GradientSource source;
  private final Timeline timeline;
  private final Device device;
  private final FitRecord fitRecord;
  private final StepTimer timer = new StepTimer();
  private final @Nullable Checkpoints checkpoints;
  private final @Nullable Progress progress;

  /** Null once the fit is closed, so that it keeps no tensor on a GPU. */
  private @Nullable Weights weights;

  private boolean stopped;
  private boolean closed;
  private boolean validationTried;

  /** Set by {@link #finish} before its last validation, which must not count as an early stop. */
  private @Nullable Boolean endedEarly;

  /**
   * @param device where the weights are held and updated, and where the source's sums are
   * @param slots the shard count where nothing else decides it
   * @param open takes the shard count, and is called once all that needs no data has been checked;
   *     null for a fit with no rows of its own
   */
  Training(
      Trainer trainer,
      Network network,
      Device device,
      int slots,
      @Nullable IntFunction<GradientSource> open) {
    this.trainer = trainer;
    this.network = network;
    this.device = device;
    options = trainer.options;
    plan = NetworkAccess.NETWORKS.plan(network);
    Weights.requireTrainable(plan);
    if (options.localSteps > 1 && plan.trainsSparseTables()) {
      throw new KindlingException(
          "localSteps gives each shard a copy of all trained weights, so it cannot train a sparse table; freeze the table, or make it dense");
    }
    measures = TrainerAccess.TRAINERS.measures(trainer, plan, Map.of());
    if (options.earlyStopping != null) {
      options.earlyStopping.requireMeasured(options.terms, options.metrics);
    }
    checkpoints =
        options.checkpoints == null ? null : new Checkpoints(options.checkpoints, options, network);
    Checkpoint resumed = checkpoints == null ? null : checkpoints.latest();
    Checkpoint.Tensors first =
        resumed != null
            ? resumed.tensors()
            : options.warmStart == null ? null : options.warmStart.read(network);
    shards =
        resumed != null && trainer.shards().isEmpty()
            ? resumed.shards()
            : Lanes.shardCount(trainer, plan, slots);
    joinsShards =
        shards > 1
            && options.localSteps == 1
            && WholeBatchLoss.concerns(options.terms)
            && (checkpoints == null || checkpoints.hasNegativesOfBatch());
    fitRecord = resumed == null ? new FitRecord() : resumed.fitRecord();
    source = open == null ? null : open.apply(shards);
    try {
      requireValidationData();
      timeline =
          source == null ? Timeline.withoutData(options) : Timeline.of(options, source.lanes());
      if (checkpoints != null) {
        checkpoints.begin(shards, source, resumed, timeline);
      }
      weights = new Weights(network, device, options, first);
    } catch (RuntimeException | Error e) {
      try (source) {
        throw e;
      }
    }
    progress = options.progress ? Progress.onStandardError() : null;
    if (source != null) {
      LOG.info(
          "Training on {} rows in {} shards for {} steps, of which {} are done",
          source.lanes().rows(),
          shards,
          timeline.lastStep(),
          fitRecord.steps);
    }
    if (shards == options.batchSize
        && (plan.couplesRows() || (options.terms.couplesRows() && !joinsShards))) {
      LOG.warn(
          "Each shard has one row, so batch norm or an in-batch loss sees no other; use fewer shards or a larger batch");
    }
    fitRecord.startClock();
  }

  private void requireValidationData() {
    if (!validates() && (options.earlyStopping != null || options.validateEvery.isPresent())) {
      throw new KindlingException(
          (options.earlyStopping != null ? "earlyStopping" : "validateEvery")
              + " needs validation data; give it to fit after the training data");
    }
  }

  private Weights weights() {
    if (weights == null) {
      throw new KindlingException("the fit has been closed");
    }
    return weights;
  }

  private boolean validates() {
    return source != null && source.validates();
  }

  History runToEnd() {
    try (Training self = this) {
      while (self.hasNext()) {
        trainStep();
      }
      return finish();
    }
  }

  /** The steps that have been taken, those before a resumed checkpoint included. */
  public long steps() {
    return fitRecord.steps;
  }

  /** False after the last step, and once early stopping or a condition has ended the fit. */
  public boolean hasNext() {
    return !closed && !stopped && !stoppedEarly() && fitRecord.steps < timeline.lastStep();
  }

  private boolean stoppedEarly() {
    if (endedEarly != null) {
      return endedEarly;
    }
    return options.earlyStopping != null
        && fitRecord.steps < timeline.lastStep()
        && verdict().exhausted();
  }

  private EarlyStopping.Verdict verdict() {
    return fitRecord.verdict(Objects.requireNonNull(options.earlyStopping), options.metrics);
  }

  /** Takes the next step, on the fit's own rows. */
  @CanIgnoreReturnValue
  public Step trainStep() {
    return commit(ownSums());
  }

  /** Takes the next step on these rows, which are computed in this process. */
  @CanIgnoreReturnValue
  public Step trainStep(NamedTensors batch) {
    return commit(givenSums(batch));
  }

  /** The gradients of the next step, on the fit's own rows. Nothing changes. */
  public Gradients computeGradients() {
    return gradients(ownSums());
  }

  /** The gradients of the next step on these rows. Nothing changes. */
  public Gradients computeGradients(NamedTensors batch) {
    return gradients(givenSums(batch));
  }

  /** Takes the next step with these gradients. */
  @CanIgnoreReturnValue
  public Step apply(Gradients gradients) {
    requireNext();
    return commit(gradients.toSums(measures.objective().plan(), device));
  }

  private Gradients gradients(StepSums sums) {
    try {
      return Gradients.of(measures.objective().plan(), sums);
    } finally {
      sums.sums().release();
    }
  }

  private void requireNext() {
    if (!hasNext()) {
      throw new KindlingException("the fit has ended, after step " + fitRecord.steps);
    }
    if (!NetworkAccess.NETWORKS.plan(network).slots().equals(plan.slots())) {
      throw new KindlingException(
          "the network was frozen or unfrozen during a fit; end it, and start another");
    }
    if (Thread.currentThread().isInterrupted()) {
      throw new KindlingException("the fit was interrupted after step " + fitRecord.steps);
    }
    if (!validationTried && fitRecord.steps == 0 && source != null && source.validates()) {
      // Rows or metrics that do not suit the network must show now, and not after an epoch's work.
      source.validate(weights().given);
      validationTried = true;
    }
  }

  private StepSums ownSums() {
    requireNext();
    if (source == null) {
      throw new KindlingException("this fit was started with no data; give each step its batch");
    }
    GradientSource from = source;
    return timer.gradient(meter -> sumsOfBatches(from, meter));
  }

  private StepSums sumsOfBatches(GradientSource from, Meter meter) {
    long step = fitRecord.steps;
    List<Double> factors =
        options.factors(
            () ->
                timeline
                    .batches(step)
                    .mapToObj(from::denominators)
                    .reduce(Objective::add)
                    .orElseThrow());
    long[] all = timeline.batches(step).toArray();
    Batches batches = Batches.of(from.lanes(), all[0], all.length, factors, pace());
    long rows = Arrays.stream(all).map(from.lanes()::rowsIn).sum();
    if (!joinsShards) {
      return read(from.sums(batches, weights().given, Map.of(), meter), rows);
    }
    Sums sums = null;
    for (long batch : all) {
      Map<Integer, Tensor> upstream =
          WholeBatchLoss.upstream(
              measures.objective(),
              from.outputs(batch, weights().given, meter),
              options.batchSize,
              device);
      Sums next =
          from.sums(
              batches.fromUpstream(batch, from.lanes().shardsIn(batch)),
              weights().given,
              upstream,
              meter);
      sums = sums == null ? next : sums.absorb(next);
    }
    return read(Objects.requireNonNull(sums), rows);
  }

  private StepSums read(Sums sums, long rows) {
    StepSums step = StepSums.read(sums, rows, options.terms, options.clipNorm.isPresent());
    return options.localSteps > 1 ? step.ofRound() : step;
  }

  private Schedule.Position position() {
    return Schedule.Position.of(
        fitRecord.steps, timeline.total(), timeline.stepsPerEpoch(), fitRecord.losses(validates()));
  }

  /**
   * In a fit of local steps the schedule is for the shards' optimizer, and not for the outer one.
   */
  private Batches.Pace pace() {
    Schedule schedule = options.schedule;
    return schedule == null || options.localSteps == 1
        ? Batches.Pace.STEADY
        : new Batches.Pace(
            schedule.factor(position()), schedule.momentum(position()).orElse(Double.NaN));
  }

  private StepSums givenSums(NamedTensors rows) {
    requireNext();
    long batch = timeline.firstBatch(fitRecord.steps);
    StepSums sums =
        timer.gradient(
            meter ->
                read(
                    LocalGradients.ofGiven(
                        trainer,
                        plan,
                        shards,
                        joinsShards,
                        batch,
                        pace(),
                        rows,
                        weights().given,
                        meter),
                    rows.rows()));
    if (options.terms.fault(sums.totals()).isPresent()) {
      // Search the rows only after a failure, since checking every batch would make a GPU wait.
      LocalRows.check(plan, HeadLabels.separate(measures.objective(), rows));
    }
    return sums;
  }

  private Step commit(StepSums sums) {
    long index = fitRecord.steps;
    double norm;
    long start = System.nanoTime();
    try {
      if (options.schedule != null && options.localSteps == 1) {
        weights().optimizer.follow(options.schedule, position());
      }
      norm = weights().update(sums, index + 1);
    } finally {
      sums.sums().release();
    }
    boolean endsEpoch = timeline.endsEpoch(index);
    if (endsEpoch && !fitRecord.epoch.totals.hasWeight() && !sums.totals().hasWeight()) {
      throw new DataException("no row has any weight: all weights are zero, or all labels ignored");
    }
    double rate =
        options.localSteps == 1
            ? weights().optimizer.learningRate()
            : options.optimizer.learningRate() * pace().rateFactor();
    fitRecord.addStep(sums, endsEpoch);
    Step step =
        new Step(
            index,
            timeline,
            sums,
            rate,
            norm,
            fitRecord.elapsed(),
            timer.endStep(System.nanoTime() - start));
    if (progress != null) {
      progress.accept(step);
    }
    options.stepListeners.forEach(listener -> listener.accept(step));
    boolean due =
        options.validateEvery.isEmpty()
            ? endsEpoch
            : step.number() % options.validateEvery.getAsLong() == 0;
    if (source != null && source.validates() && due) {
      validate(source);
    }
    stopped = options.stops.stream().anyMatch(condition -> condition.test(step));
    if (checkpoints != null && step.number() % options.checkpointSteps == 0) {
      checkpoints.save(fitRecord, weights());
    }
    return step;
  }

  private void validate(GradientSource from) {
    weights().asResult(() -> validateCurrent(from));
  }

  private void validateCurrent(GradientSource from) {
    Validation validation =
        fitRecord.addValidation(
            Math.toIntExact(timeline.epochOf(fitRecord.steps - 1) + 1),
            options.terms,
            Evaluation.of(measures, from.validate(weights().given)));
    if (options.earlyStopping != null
        && options.earlyStopping.restoresBest()
        && verdict().best().equals(Optional.of(validation))) {
      weights().markBest();
    }
    if (options.earlyStopping != null && verdict().best().isEmpty()) {
      LOG.warn("Early stopping ({}) has nothing to go by: {}", options.earlyStopping, validation);
    }
    if (progress != null) {
      progress.validated(validation);
    }
    options.validationListeners.forEach(listener -> listener.accept(validation));
  }

  /** What has been done so far. */
  public History history() {
    return new History(
        fitRecord,
        options.terms,
        timer,
        shards,
        options.earlyStopping == null ? Optional.empty() : verdict().best(),
        stoppedEarly(),
        source == null ? AlteredRows.NONE : source.altered());
  }

  /**
   * Ends the fit where it is: saves a last checkpoint, validates the last step if that has not been
   * done, and closes.
   */
  @CanIgnoreReturnValue
  public History finish() {
    if (closed) {
      throw new KindlingException("the fit has been closed");
    }
    try (Training self = this) {
      if (checkpoints != null) {
        checkpoints.save(fitRecord, weights());
      }
      // Validate after saving the checkpoint, because a fit that resumes from it would not have
      // validated at this step.
      endedEarly = stoppedEarly();
      if (source != null && source.validates() && fitRecord.recent.steps > 0) {
        validate(source);
      }
      if (!weights().holdsBest()) {
        weights().requireFinite(fitRecord.steps);
      }
      return self.history();
    }
  }

  /**
   * Lets go of the fit's workers and memory. The network holds the last whole step, or the best
   * weights of early stopping.
   */
  @Override
  public void close() {
    if (!closed) {
      closed = true;
      try {
        closeParts();
      } finally {
        DevicePlacement.releaseIfExclusive(network, device);
      }
      if (checkpoints != null) {
        checkpoints.leave(network);
      }
    }
  }

  private void closeParts() {
    Weights held = weights;
    weights = null;
    try (source;
        held;
        progress) {
      fitRecord.stopClock();
    }
  }
}
