package kindling.spark.train.internal.driver;

import static java.util.Objects.requireNonNull;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import kindling.Device;
import kindling.DeviceLostException;
import kindling.nn.internal.Plan;
import kindling.spark.train.internal.data.Shards;
import kindling.spark.train.internal.exchange.WeightServer;
import kindling.spark.train.internal.jobs.ContextLock;
import kindling.spark.train.internal.jobs.Failures;
import kindling.spark.train.internal.jobs.FitClock;
import kindling.spark.train.internal.jobs.FitConfig;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.DriverReply.AskAgain;
import kindling.spark.train.internal.protocol.DriverReply.Discard;
import kindling.spark.train.internal.protocol.DriverReply.Noted;
import kindling.spark.train.internal.protocol.DriverReply.Stop;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.WeightChunks;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest;
import kindling.spark.train.internal.protocol.WorkerRequest.AwaitTicket;
import kindling.spark.train.internal.protocol.WorkerRequest.FetchRows;
import kindling.spark.train.internal.protocol.WorkerRequest.FetchWeights;
import kindling.spark.train.internal.protocol.WorkerRequest.Heartbeat;
import kindling.spark.train.internal.protocol.WorkerRequest.PushGradients;
import kindling.spark.train.internal.protocol.WorkerRequest.PushMeasures;
import kindling.spark.train.internal.protocol.WorkerRequest.PushRows;
import kindling.spark.train.internal.protocol.WorkerRequest.Ready;
import kindling.spark.train.internal.protocol.WorkerRequest.ReportError;
import kindling.spark.train.internal.protocol.WorkerRequest.WeightsReceived;
import kindling.spark.train.internal.transport.Transport.Call;
import kindling.spark.train.internal.worker.Workload;
import kindling.tensor.MemoryScope;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;
import kindling.tensor.internal.ChosenRows;
import kindling.tensor.internal.TensorMemory;
import kindling.train.internal.Batches;
import kindling.train.internal.Measures;
import kindling.train.internal.Meter;
import kindling.train.internal.ShardMeasures;
import kindling.train.internal.Sums;
import org.apache.spark.api.java.JavaRDD;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Has the workers compute a step or a validation, and gathers what they send. It all happens on the
 * caller's thread, in {@link #runAttempts}, which assigns the shards and then answers one request
 * after another in {@link #handle}.
 *
 * <p>Each shard counts exactly once. When a worker dies or misses its deadline, a step's attempt is
 * discarded whole and made again, and a validation goes on from its first shard that has not been
 * merged. No worker starts before there is work.
 */
final class Aggregator implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Aggregator.class);
  private static final long POLL_MILLIS = 50;

  /**
   * A step or a validation, which may take several attempts.
   *
   * @param homes the executor that caches each shard
   * @param shards how many shards, from the first on, have rows in it
   */
  private record Goal(
      String name,
      WorkOrder.Task task,
      Batches batches,
      List<Long> homes,
      int shards,
      List<Tensor> weights,
      GpuLosses gpuLosses,
      BiFunction<WorkOrder.Header, ShardAssignment, Attempt> newAttempt) {}

  private final ContextLock lock;
  private final Plan plan;
  private final FitConfig config;
  private final FitClock clock;
  private final int expectedWorkers;
  private final boolean localMode;

  private final int terms;
  private final WeightChunks chunks;
  private final WeightChunks peerChunks;
  private final PeerChoice peers;
  private final Pulses pulses = new Pulses();
  private final WorkerRegistry workers;
  private final WeightServer weightSource;
  private final WorkerJobs jobs;
  private final ProgressWatch watch;
  private @Nullable Attempt attempt;

  /** The tables of the step under way that are not the network's. */
  private Map<Integer, Tensor> upstream = Map.of();

  private long attemptCount;
  private long weightBytes;
  private long gradientBytes;
  private long attemptBegan;
  private long lastStepNanos;
  private long lastKeepAlive;

  /** {@code shards} has the training shards, if there are any, and then the validation shards. */
  Aggregator(JavaRDD<byte[]> shards, Workload workload, int tasks, ContextLock lock) {
    this.lock = lock;
    plan = workload.plan();
    config = workload.config();
    clock = config.clock();
    expectedWorkers = config.workers(tasks);
    localMode = shards.context().isLocal();
    terms = workload.steps() == null ? 0 : workload.steps().gradient().objective().terms().size();
    chunks = WeightChunks.of(plan, config.chunkBytes());
    peerChunks = WeightChunks.amongPeers(plan, config.chunkBytes());
    workers = new WorkerRegistry(clock);
    weightSource = new WeightServer(config.aggregatorBytes());
    jobs = new WorkerJobs(shards, workload, tasks);
    peers = new PeerChoice(jobs.mayHavePeers());
    watch = new ProgressWatch(config, shards.context(), workers, pulses, peers);
    lastKeepAlive = clock.nanos();
  }

  /** The sums of some batches over all shards. */
  Sums sums(
      Shards rows,
      Batches batches,
      List<Tensor> weights,
      Map<Integer, Tensor> tables,
      Meter meter) {
    upstream = tables;
    weightBytes = 0;
    gradientBytes = 0;
    try (MemoryScope ignored = MemoryScope.open()) {
      Sums total = Sums.allocate(plan, terms);
      String name = "batch " + (batches.first() + 1);
      Goal goal =
          new Goal(
              name,
              WorkOrder.Task.STEP,
              batches,
              rows.homes(),
              rows.lanes().shardsIn(batches.first()),
              weights,
              new GpuLosses(name, localMode),
              (header, assignment) ->
                  new StepAttempt(
                      header,
                      assignment,
                      chunks.trained(),
                      peerChunks.trained(),
                      config.aggregatorBytes(),
                      total,
                      config.sharesMemory()));
      StepAttempt step = (StepAttempt) reach(goal);
      lastStepNanos = clock.nanos() - attemptBegan;
      step.report(meter);
      meter.weightBytes += weightBytes;
      meter.gradientBytes += gradientBytes;
      total.tensors().forEach(Tensor::keep);
      total.rows().putAll(step.rows.total(goal.shards()));
      return step.total();
    }
  }

  /** What the shards of one batch give to a loss over all of it. */
  Map<Integer, SparseRows> outputs(Shards rows, long batch, List<Tensor> weights, Meter meter) {
    weightBytes = 0;
    gradientBytes = 0;
    long start = System.nanoTime();
    int shards = rows.lanes().shardsIn(batch);
    String name = "the outputs of batch " + (batch + 1);
    Goal goal =
        new Goal(
            name,
            WorkOrder.Task.OUTPUTS,
            Batches.plain(rows.lanes(), batch),
            rows.homes(),
            shards,
            weights,
            new GpuLosses(name, localMode),
            OutputsAttempt::new);
    Map<Integer, SparseRows> outputs = reach(goal).rows.total(shards);
    meter.compute += System.nanoTime() - start;
    meter.weightBytes += weightBytes;
    meter.gradientBytes += gradientBytes;
    return outputs;
  }

  /** The loss and the metrics over all rows. */
  Measures measure(Shards rows, ShardMeasures how, List<Tensor> weights) {
    ValidationAttempt.Merged merged = new ValidationAttempt.Merged(how);
    String name = "the evaluation";
    reach(
        new Goal(
            name,
            WorkOrder.Task.VALIDATION,
            Batches.plain(rows.lanes(), 0),
            rows.homes(),
            rows.lanes().shardsIn(0),
            weights,
            new GpuLosses(name, localMode),
            (header, assignment) -> new ValidationAttempt(header, assignment, merged)));
    return merged.total();
  }

  /** Runs attempts at the goal until one is complete, and returns that one. */
  @CanIgnoreReturnValue
  private Attempt reach(Goal goal) {
    try {
      runAttempts(goal);
      peers.completed(requireNonNull(attempt), clock.nanos());
      return requireNonNull(attempt);
    } catch (InterruptedException e) {
      throw Failures.interrupted(e);
    } finally {
      if (!isComplete()) {
        // After an error the caller may never take another step, so the workers must not wait.
        dismissWorkers();
      }
      attempt = null;
    }
  }

  private boolean isComplete() {
    return attempt != null && attempt.isComplete();
  }

  private void runAttempts(Goal goal) throws InterruptedException {
    watch.restart(false);
    StepDeadline deadline =
        new StepDeadline(config.stepDeadline(), config.timeout(), lastStepNanos);
    // Events from between the steps go first, so that a worker that has just arrived gets shards.
    for (WorkerJobs.Event event = jobs.poll(0); event != null; event = jobs.poll(0)) {
      handle(event, goal);
    }
    if (watch.findsDecommissioned()) {
      LOG.info("An executor is being decommissioned, so the workers start again without it");
      dismissWorkers();
    }
    while (!isComplete()) {
      lock.cancellation.check();
      if (jobs.needsStart()) {
        dismissWorkers();
        jobs.start();
      }
      if (attempt == null && workers.haveArrived(expectedWorkers)) {
        begin(goal);
      }
      WorkerJobs.Event event = jobs.poll(POLL_MILLIS);
      if (event != null) {
        handle(event, goal);
      }
      long now = clock.nanos();
      weightBytes += weightSource.answerDue(now);
      deadline.noteReturns(workers::isOnTime);
      if (event == null && attempt != null && !attempt.isComplete()) {
        switch (watch.checkDeadline(goal.name(), attempt, deadline, now)) {
          case NEW_ATTEMPT -> discardAttempt(new Discard());
          case NEW_WORKERS -> dismissWorkers();
          case NONE -> {}
        }
      }
      if (!isComplete()) {
        watch.requireProgress(goal.name(), attempt, now);
      }
      keepWorkersAlive(now);
    }
  }

  private void begin(Goal goal) {
    ShardAssignment assignment = workers.assign(goal.homes(), goal.shards());
    if (assignment != null) {
      WorkOrder.Header header =
          new WorkOrder.Header(
              ++attemptCount,
              goal.task(),
              goal.batches(),
              version(goal.weights(), false),
              version(goal.weights(), true));
      attempt = goal.newAttempt().apply(header, assignment);
      attemptBegan = clock.nanos();
      peers.arrange(attempt, workers::portOf, attemptBegan);
      watch.attemptBegan(attemptBegan);
      workers.dispatch(attempt, goal.weights());
    }
  }

  /** Counts the writes to the frozen weights, which a listener may make, or to all others. */
  private long version(List<Tensor> weights, boolean frozen) {
    long writes = 0;
    for (int slot = 0; slot < weights.size(); slot++) {
      if (plan.slots().get(slot).frozen() == frozen) {
        writes += TensorMemory.writeCount(weights.get(slot));
      }
    }
    return writes;
  }

  /** A worker that hears nothing gives up its slot, so each that waits is told to ask again. */
  private void keepWorkersAlive(long now) {
    if (now - lastKeepAlive > config.probeInterval().toNanos()) {
      pulses.probe(now);
      workers.replyToIdle(new AskAgain());
      if (attempt != null) {
        attempt.replyToWaiting(new AskAgain());
      }
      lastKeepAlive = now;
    }
  }

  private void handle(WorkerJobs.Event event, Goal goal) {
    if (event instanceof WorkerJobs.TaskDied death) {
      workers.remove(death.worker());
      pulses.remove(death.worker());
      if (attempt != null && attempt.needs(death.worker())) {
        discardAttempt(new Discard());
      }
      return;
    }
    Call call = ((WorkerJobs.Called) event).call();
    WorkerRequest request = call.request();
    if (jobs.isRetired(call.job())) {
      call.reply(new Stop());
    } else if (request instanceof Ready ready) {
      workers.register(call, ready);
      if (attempt != null) {
        workers.dispatch(call.worker(), attempt, goal.weights());
      }
    } else if (request instanceof WorkerRequest.StandBy pulse) {
      if (pulses.take(call, pulse, clock.nanos())) {
        noteProgress(true);
      }
    } else if (request instanceof WeightsReceived receipt) {
      weightSource.received(receipt.executor(), receipt.received());
      call.reply(new Noted());
    } else if (!(request instanceof WorkerRequest.InAttempt own)) {
      throw new AssertionError("the aggregator does not handle " + request);
    } else if (attempt != null && own.attempt() == attempt.header.attempt()) {
      handleInAttempt(call, attempt, goal);
    } else {
      call.reply(new Discard());
    }
  }

  private void handleInAttempt(Call call, Attempt current, Goal goal) {
    WorkerRequest request = call.request();
    if (request instanceof FetchWeights fetch) {
      weightSource.received(fetch.executor(), fetch.received());
      weightSource.request(
          fetch, current.roster() == null ? chunks : peerChunks, goal.weights(), call.replies());
      noteProgress(true);
    } else if (request instanceof PushGradients push) {
      long limitBefore = current.ticketLimit();
      gradientBytes += push.sums().bytes();
      ((StepAttempt) current).push(push, call);
      if (current.ticketLimit() > limitBefore) {
        noteProgress(true);
      }
    } else if (request instanceof FetchRows fetch) {
      call.reply(rowsFor(fetch, goal.weights()));
      noteProgress(current.awaited().contains(call.worker()));
    } else if (request instanceof PushRows push) {
      gradientBytes += push.rows().bytes();
      noteProgress(current.awaited().contains(call.worker()));
      current.pushRows(push, call);
    } else if (request instanceof PushMeasures push) {
      ((ValidationAttempt) current).push(push, call);
      noteProgress(true);
    } else if (request instanceof AwaitTicket wait) {
      if (current.header.validation()) {
        // In a validation, a worker waits for a ticket only when it has measured all its shards.
        workers.markComputed(call.worker());
      }
      current.awaitTicket(wait.ticket(), call);
    } else if (request instanceof Heartbeat) {
      noteProgress(current.awaited().contains(call.worker()));
      current.grant(call);
    } else if (request instanceof WorkerRequest.ReportUnreachable report) {
      call.reply(new Discard());
      peers.failed(current, report.cause());
      discardAttempt(new Discard());
    } else if (request instanceof ReportError report) {
      call.reply(new Discard());
      RuntimeException error = Failures.unpack(report.error());
      if (!(error instanceof DeviceLostException loss)) {
        throw error;
      }
      workers.executorOf(call.worker()).ifPresent(executor -> goal.gpuLosses().add(executor, loss));
      workers.remove(call.worker());
      discardAttempt(new Discard());
      noteProgress(true);
    } else {
      throw new AssertionError("the aggregator does not handle " + request);
    }
  }

  /**
   * As many of the rows as fit in a chunk. The network may take them later, so no scope has them.
   */
  private DriverReply rowsFor(FetchRows fetch, List<Tensor> weights) {
    Tensor table =
        fetch.table() < 0
            ? requireNonNull(upstream.get(fetch.table()))
            : weights.get(fetch.table());
    long fitting = Math.max(1, config.chunkBytes() / (table.size(1) * table.dtype().bytes()));
    long[] ids = Arrays.copyOf(fetch.ids(), (int) Math.min(fitting, fetch.ids().length));
    Tensor rows = new ChosenRows(ids, Device.CPU).read(table).keep();
    weightBytes += rows.nbytes();
    gradientBytes += (long) Long.BYTES * fetch.ids().length;
    return new DriverReply.Rows(ids.length, new Payload.Shared(List.of(rows)));
  }

  private void noteProgress(boolean awaited) {
    lock.noteProgress();
    watch.restart(awaited);
  }

  private void discardAttempt(DriverReply reply) {
    weightSource.abandon(reply);
    if (attempt != null) {
      attempt.abandon(reply);
      pulses.discard(attempt.header.attempt(), clock.nanos());
      attempt = null;
    }
  }

  /** Has the workers give up their slots. New ones start when there is work again. */
  void dismissWorkers() {
    jobs.retire();
    discardAttempt(new Stop());
    workers.dismiss();
    pulses.dismiss();
  }

  @Override
  public void close() {
    try (jobs) {
      dismissWorkers();
    }
  }
}
