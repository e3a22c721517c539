package kindling.spark.train;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.TimeUnit;
import java.util.function.BiFunction;
import kindling.backend.Scope;
import kindling.backend.cpu.CpuStorage;
import kindling.nn.internal.Plan;
import kindling.spark.train.Exchange.Request;
import kindling.spark.train.Message.Kind;
import kindling.tensor.Tensor;
import kindling.tensor.internal.Bridge;
import kindling.tensor.internal.RawBytes;
import kindling.train.internal.Measures;
import kindling.train.internal.Meter;
import kindling.train.internal.ShardMeasures;
import kindling.train.internal.Sums;
import org.apache.spark.api.java.JavaRDD;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The driver's side of the resident workers: it deals them the shards of a step or a validation,
 * and gathers what they send, all on the caller's thread. Each shard counts exactly once: a step
 * that is disturbed is discarded whole and made again, and a validation goes on from its first
 * shard that has not been merged. No worker starts before there is work.
 */
final class Aggregator implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Aggregator.class);
  private static final long POLL_MILLIS = 50;

  /**
   * How long the first worker of a job waits for the others, rather than fetch all their shards.
   */
  private static final long MUSTER_NANOS = TimeUnit.SECONDS.toNanos(2);

  /**
   * A step or a validation.
   *
   * @param homes the executor that caches each shard
   * @param shards how many shards, from the first on, have rows in it
   * @param begin makes an attempt at it
   */
  private record Errand(
      String name,
      long step,
      List<Long> homes,
      int shards,
      List<Tensor> values,
      BiFunction<Attempt.Heading, Deal, Attempt> begin) {}

  private final Turn turn;
  private final Plan plan;
  private final int expectedWorkers;
  private final Settings settings;
  private final Chunks chunks;
  private final Chunks frozenChunks;
  private final Crew crew = new Crew();
  private final Deliveries deliveries;
  private final WorkerJobs jobs;
  private @Nullable Attempt attempt;
  private long attempts;
  private long gradientBytes;
  private long lastStepNanos;
  private long lastSignOfLife = System.nanoTime();

  /**
   * When the deadline began to count: at the attempt's start, or the awaited worker's last news.
   */
  private long awaitedSince;

  /** When the timeout began to count: at the errand's start, or any worker's last news. */
  private long stalledSince;

  /** {@code shards} has the training shards, if there are any, and then the validation shards. */
  Aggregator(JavaRDD<byte[]> shards, Workload workload, int tasks, Turn turn) {
    this.turn = turn;
    plan = workload.plan();
    settings = workload.settings();
    expectedWorkers = settings.workers(tasks);
    chunks = Chunks.ofTrained(plan, settings.chunkBytes());
    frozenChunks = Chunks.ofFrozen(plan, settings.chunkBytes());
    deliveries = new Deliveries(settings.aggregatorBytes() / chunks.bytes);
    jobs = new WorkerJobs(shards, workload, tasks);
  }

  Sums sums(Shards rows, long batch, List<Tensor> values, Meter meter) {
    long weightsBefore = deliveries.bytes();
    long gradientsBefore = gradientBytes;
    try (Scope ignored = Scope.open()) {
      Sums total = Sums.allocate(plan);
      Round round =
          (Round)
              gather(
                  new Errand(
                      "batch " + (batch + 1),
                      batch,
                      rows.homes(),
                      rows.lanes().shardsIn(batch),
                      values,
                      (heading, deal) ->
                          new Round(
                              heading,
                              deal,
                              chunks,
                              settings.aggregatorBytes(),
                              total,
                              settings.sharesMemory())));
      lastStepNanos = round.age();
      round.report(meter);
      meter.weightBytes += deliveries.bytes() - weightsBefore;
      meter.gradientBytes += gradientBytes - gradientsBefore;
      total.tensors().forEach(Tensor::keep);
      return total;
    }
  }

  Measures measure(Shards rows, ShardMeasures how, List<Tensor> values) {
    Survey.Merged merged = new Survey.Merged(how);
    gather(
        new Errand(
            "the evaluation",
            0,
            rows.homes(),
            rows.lanes().shardsIn(0),
            values,
            (heading, deal) -> new Survey(heading, deal, merged)));
    return merged.total();
  }

  @CanIgnoreReturnValue
  private Attempt gather(Errand errand) {
    try {
      complete(errand);
      return Objects.requireNonNull(attempt);
    } catch (InterruptedException e) {
      throw Failures.interrupted(e);
    } finally {
      if (attempt == null || !attempt.isComplete()) {
        // A loop of the user's own may go on after an error, or leave the workers waiting.
        dismiss();
      }
      attempt = null;
    }
  }

  private void complete(Errand errand) throws InterruptedException {
    stalledSince = System.nanoTime();
    Deadline deadline = new Deadline(settings.stepDeadline(), settings.timeout(), lastStepNanos);
    // What came between steps goes first, so that a worker who has just arrived is dealt in.
    for (Request request = jobs.poll(0); request != null; request = jobs.poll(0)) {
      handle(request, errand.values());
    }
    while (attempt == null || !attempt.isComplete()) {
      turn.cancellation.check();
      if (jobs.hasEnded()) {
        dismiss();
        jobs.start();
      }
      if (attempt == null && crew.isMustered(expectedWorkers, MUSTER_NANOS)) {
        begin(errand);
      }
      Request request = jobs.poll(POLL_MILLIS);
      if (request != null) {
        handle(request, errand.values());
      }
      long now = System.nanoTime();
      deliveries.answerDue(now);
      deadline.noteReturns(crew::isOnTime);
      if (request == null
          && attempt != null
          && !attempt.isComplete()
          && now - awaitedSince > deadline.nanos()) {
        List<Long> late = crew.markLate(attempt.awaited(), attempt instanceof Round);
        if (!late.isEmpty()) {
          LOG.warn(
              "Tasks {} missed the deadline of {}; dealing their shards again",
              late,
              errand.name());
          discard(Kind.DISCARD);
          deadline.missedBy(late);
          stalledSince = now;
        }
      }
      keepAlive(errand, now);
    }
  }

  private void begin(Errand errand) {
    Deal deal = crew.deal(errand.homes(), errand.shards());
    if (deal != null) {
      attempt =
          errand
              .begin()
              .apply(
                  new Attempt.Heading(
                      ++attempts,
                      errand.step(),
                      version(errand.values(), false),
                      version(errand.values(), true)),
                  deal);
      awaitedSince = System.nanoTime();
      crew.dispatch(attempt, errand.values());
    }
  }

  /** Counts the writes to the frozen weights, which a listener may make, or to all others. */
  private long version(List<Tensor> values, boolean frozen) {
    long sum = 0;
    for (int slot = 0; slot < values.size(); slot++) {
      if (plan.slots().get(slot).frozen() == frozen) {
        sum += Integer.toUnsignedLong(Bridge.TENSORS.data(values.get(slot)).storage().version());
      }
    }
    return sum;
  }

  private void keepAlive(Errand errand, long now) {
    if (now - stalledSince > settings.timeout().toNanos()
        && (attempt == null || !attempt.isComplete())) {
      throw Failures.timedOut(
          errand.name()
              + " has waited "
              + (attempt == null ? "for a free task slot" : "for tasks " + attempt.awaited()),
          settings.timeout());
    }
    if (now - lastSignOfLife
        > Math.min(settings.idleTimeout().toNanos(), settings.timeout().toNanos()) / 4) {
      crew.answerIdle(Kind.WAIT);
      if (attempt != null) {
        attempt.answerWaiting(Kind.WAIT);
      }
      lastSignOfLife = now;
    }
  }

  private void handle(Request request, List<Tensor> values) {
    Message message = request.message();
    Attempt current = attempt;
    if (message.kind == Kind.LOST) {
      crew.remove(request.worker());
      if (current != null && current.needs(request.worker())) {
        discard(Kind.DISCARD);
      }
    } else if (jobs.isRetired(request.job())) {
      request.answer(Kind.STOP);
    } else if (message.kind == Kind.READY) {
      crew.ready(request);
      if (current != null) {
        crew.dispatch(request.worker(), current, values);
      }
    } else if (message.kind == Kind.PULLED) {
      deliveries.received(message.numbers[1], message.numbers[2]);
      request.answer(Kind.DONE);
    } else if (current == null || message.numbers[0] != current.heading.number()) {
      request.answer(Kind.DISCARD);
    } else {
      serve(request, current, values);
    }
  }

  private void serve(Request request, Attempt current, List<Tensor> values) {
    Message message = request.message();
    switch (message.kind) {
      case PULL -> {
        deliveries.received(message.numbers[1], message.numbers[2]);
        noteProgress();
        int chunk = (int) message.numbers[3];
        deliveries.request(
            request,
            () -> new Message(Kind.DONE, SharedWeights.views(chunk, chunks, frozenChunks, values)));
      }
      case FAILED -> {
        byte[] error = (byte[]) CpuStorage.array(RawBytes.dense(message.tensors().get(0)));
        error = Arrays.copyOf(error, (int) message.bytes());
        request.answer(Kind.DISCARD);
        throw Failures.unpack(error);
      }
      case ALIVE -> {
        noteProgress(request.worker(), current);
        request.answer(Kind.DONE, current.granted());
      }
      case AWAIT -> {
        if (current instanceof Survey) {
          crew.hasComputed(request.worker());
        }
        current.await(message.numbers[1], request);
      }
      case PUSH -> {
        long granted = current.granted();
        current.push(message.numbers[1], request);
        if (current instanceof Round) {
          gradientBytes += message.bytes();
        }
        if (current instanceof Survey || current.granted() > granted) {
          noteProgress();
        }
      }
      default -> throw new AssertionError("a worker does not send " + message.kind);
    }
  }

  /** The exchange of a large step may take any time, while its chunks keep moving. */
  private void noteProgress() {
    turn.noteProgress();
    stalledSince = System.nanoTime();
    awaitedSince = stalledSince;
  }

  /** A validation may take any time, so its limits count from the last news of it. */
  private void noteProgress(long worker, Attempt current) {
    turn.noteProgress();
    stalledSince = System.nanoTime();
    if (current.awaited().contains(worker)) {
      awaitedSince = stalledSince;
    }
  }

  private void discard(Kind answer) {
    deliveries.abandon(answer);
    if (attempt != null) {
      attempt.abandon(answer);
      attempt = null;
    }
  }

  /** Has the workers give up their slots. New ones start when there is work again. */
  void dismiss() {
    jobs.retire();
    discard(Kind.STOP);
    crew.dismiss();
  }

  @Override
  public void close() {
    try (jobs) {
      dismiss();
    }
  }
}
