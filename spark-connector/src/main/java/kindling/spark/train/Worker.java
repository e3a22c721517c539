package kindling.spark.train;

import static java.util.Objects.requireNonNull;

import java.io.Serializable;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import kindling.DeviceException;
import kindling.backend.cpu.Threads;
import kindling.internal.Seeds;
import kindling.nn.internal.Plan;
import kindling.spark.tensor.internal.TaskDevice;
import kindling.spark.train.Message.Kind;
import kindling.tensor.Tensor;
import kindling.train.internal.Meter;
import kindling.train.internal.Sums;
import org.apache.spark.SparkEnv;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/**
 * A resident task. It asks the driver for work, computes the shards it is dealt and hands their
 * sums to its executor's {@link Outbox}, or sends their measures.
 */
final class Worker {
  /** A worker that lends its thread does not see that its task has been killed. */
  private static final long LONGEST_LOAN_NANOS = 1_000_000_000;

  /** All that a worker is told before it starts. */
  record Brief(Exchange.Address address, int job, Workload workload, DriverLink.Traffic traffic)
      implements Serializable {}

  private final Workload workload;
  private final IntFunction<Iterator<byte[]>> openShard;
  private final DriverLink driver;
  private final Station station;
  private final Team team;
  private Map<Integer, ShardReader> readers = Map.of();
  private @Nullable Outbox outbox;
  private List<Sums> lent = List.of();

  private Worker(
      Brief brief,
      TaskContext task,
      IntFunction<Iterator<byte[]>> openShard,
      Station station,
      Team team,
      Exchange.Line line) {
    workload = brief.workload();
    this.station = station;
    this.openShard = openShard;
    this.team = team;
    driver = new DriverLink(line, task, brief.traffic(), workload.settings());
  }

  @SuppressWarnings("deprecation") // Spark before 4.3 has nothing in place of cpus().
  static void run(Brief brief, TaskContext task, IntFunction<Iterator<byte[]>> openShard) {
    Workload workload = brief.workload();
    try (Exchange.Line line =
            brief
                .address()
                .connect(task.taskAttemptId(), brief.job(), !workload.settings().simulated());
        Team team =
            Team.join(brief, workload.settings().simulated() ? task.taskAttemptId() : executor());
        Station station =
            workload.device().isCuda()
                ? new GpuStation(
                    workload.plan(),
                    () -> TaskDevice.of(workload.device(), task),
                    workload.settings().gpuReserve())
                : new CpuStation()) {
      Worker worker = new Worker(brief, task, openShard, station, team, line);
      while (Threads.limitedTo(task.cpus(), worker::serve)) {
        task.killTaskIfInterrupted();
      }
      // A task's accumulators are not safe from other threads.
      brief.traffic().sent().add(team.sent.getAndSet(0));
      brief.traffic().received().add(team.received.getAndSet(0));
    }
  }

  /** A number for the executor that this runs on. */
  static long executor() {
    return Seeds.derive(0, SparkEnv.get().executorId());
  }

  /** Asks for one order and carries it out. Returns whether to go on. */
  private boolean serve() {
    CompletableFuture<Message> next = driver.send(Message.of(Kind.READY, team.executor));
    Duration patience = workload.settings().idleTimeout();
    if (workload.settings().sharesMemory()) {
      // To a slower worker, and then to the driver's update. A listener's kernels may never end.
      long start = System.nanoTime();
      Threads.lendUntil(next::isDone, Math.min(patience.toNanos() / 2, LONGEST_LOAN_NANOS));
      patience = patience.minusNanos(Math.min(patience.toNanos() / 2, System.nanoTime() - start));
    }
    Message answer = next.isDone() ? driver.await(next) : driver.await(next, patience);
    if (answer == null) {
      // The driver is busy elsewhere, perhaps with a job that needs this slot.
      driver.ask(Message.of(Kind.LEAVE));
      return false;
    }
    if (answer.kind == Kind.ORDER || answer.kind == Kind.MEASURE) {
      settle();
      carryOut(answer);
    } else if (answer.kind == Kind.WAIT && outbox != null) {
      outbox.requireSound();
    }
    return answer.kind != Kind.STOP;
  }

  private void carryOut(Message message) {
    Order order = Order.fromNumbers(message.numbers);
    Meter meter = new Meter();
    long start = System.nanoTime();
    // In the driver's JVM a worker reads the weights where they are.
    List<Tensor> weights =
        message.sharesTensors()
            ? shaped(message.tensors())
            : driver.await(team.weights.of(order, driver.line));
    meter.exchange = System.nanoTime() - start;
    if (weights.isEmpty() && !workload.plan().slots().isEmpty()) {
      return;
    }
    if (message.kind == Kind.MEASURE) {
      new Surveyor(workload, driver, station, openShard, order).run(weights);
      return;
    }
    outbox = team.outbox(order, driver.line);
    if (outbox != null) {
      compute(requireNonNull(workload.steps()), order, weights, outbox, meter);
    }
  }

  private List<Tensor> shaped(List<Tensor> flat) {
    List<Tensor> weights = new ArrayList<>(flat.size());
    for (Plan.Slot slot : workload.plan().slots()) {
      weights.add(flat.get(weights.size()).reshape(slot.sizes()));
    }
    return weights;
  }

  private void compute(
      Workload.Steps steps, Order order, List<Tensor> weights, Outbox to, Meter meter) {
    long start = System.nanoTime();
    Map<Integer, ShardReader> dealt = open(steps, order);
    meter.data += System.nanoTime() - start;
    List<Handover> handovers =
        order.parts().stream()
            .map(part -> new Handover(to, part, team.chunks, weights.size(), meter))
            .toList();
    try {
      lent = station.sums(steps.gradient(), order, weights, dealt, meter, handovers);
    } catch (Exception | AssertionError | LinkageError | StackOverflowError e) {
      to.requireSound();
      if (e instanceof DeviceException && station.evictRows()) {
        // The step may have run out of the memory that the rows took.
        compute(steps, order, weights, to, meter);
      } else {
        driver.report(order.attempt(), e);
      }
      return;
    }
    to.count(Effort.of(meter));
    handovers.forEach(Handover::finish);
  }

  /**
   * Takes back the last step's sums. After a discarded attempt another thread may still be reading
   * them, so they are then left to the collector.
   */
  private void settle() {
    if (outbox != null && outbox.isDelivered()) {
      lent.forEach(Sums::release);
    }
    lent = List.of();
    outbox = null;
  }

  /** Brings the order's shards to its step, and lets go of all others. */
  private Map<Integer, ShardReader> open(Workload.Steps steps, Order order) {
    Map<Integer, ShardReader> dealt = new HashMap<>();
    for (Order.Piece part : order.parts()) {
      IntStream.range(part.start(), part.end())
          .forEach(
              shard -> {
                ShardReader reader = readers.get(shard);
                dealt.put(
                    shard,
                    reader != null
                        ? reader
                        : new ShardReader(
                            steps.gradient().lanes(),
                            shard,
                            steps.formats(),
                            () -> openShard.apply(shard)));
              });
    }
    readers.forEach(
        (shard, reader) -> {
          if (!dealt.containsKey(shard)) {
            reader.close();
          }
        });
    readers = dealt;
    dealt.forEach(
        (shard, reader) -> {
          if (!station.holds(shard, order.step())) {
            reader.moveTo(order.step());
          }
        });
    return dealt;
  }
}
