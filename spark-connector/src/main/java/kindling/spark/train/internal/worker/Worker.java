package kindling.spark.train.internal.worker;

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
import kindling.Device;
import kindling.DeviceException;
import kindling.DeviceLostException;
import kindling.nn.internal.Plan;
import kindling.nn.internal.SparseTables;
import kindling.spark.tensor.internal.TaskDevice;
import kindling.spark.tensor.internal.TaskThreads;
import kindling.spark.train.internal.data.ShardReader;
import kindling.spark.train.internal.jobs.ExecutorNumber;
import kindling.spark.train.internal.jobs.FitConfig;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.DriverReply.AskAgain;
import kindling.spark.train.internal.protocol.DriverReply.Stop;
import kindling.spark.train.internal.protocol.DriverReply.Work;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.Roster;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest.Leave;
import kindling.spark.train.internal.protocol.WorkerRequest.Ready;
import kindling.spark.train.internal.protocol.WorkerTimes;
import kindling.spark.train.internal.transport.Transport;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;
import kindling.train.internal.Meter;
import kindling.train.internal.Sums;
import org.apache.spark.TaskContext;
import org.jspecify.annotations.Nullable;

/**
 * A Spark task that stays for the whole fit. In a loop it asks the driver for work, and computes
 * the shards that it is given. A step's gradients go to its executor's {@link GradientReducer}, and
 * a validation is left to a {@link ValidationRunner}.
 */
public final class Worker {
  /**
   * Limits how long a worker lends its thread, since it cannot see meanwhile that its task was
   * killed.
   */
  private static final long LONGEST_LOAN_NANOS = 1_000_000_000;

  /**
   * All that a worker knows when it starts.
   *
   * @param job which of the fit's jobs it belongs to
   * @param withPeers whether its executor opens a port for the others
   * @param slots how many task slots' cores its kernels may use
   */
  public record Setup(
      Transport.Address address,
      int job,
      boolean withPeers,
      int slots,
      Workload workload,
      DriverClient.Traffic traffic)
      implements Serializable {}

  private final Workload workload;
  private final IntFunction<Iterator<byte[]>> openShard;
  private final DriverClient driver;
  private final DeviceRunner runner;
  private final ExecutorState executor;
  private final Pulse pulse;
  private @Nullable Roster roster;
  private Map<Integer, ShardReader> readers = Map.of();

  /** The last step's reducer, which may still be reading {@link #lastSums}. */
  private @Nullable GradientReducer reducer;

  private List<Sums> lastSums = List.of();

  private Worker(
      Workload workload,
      IntFunction<Iterator<byte[]>> openShard,
      DriverClient driver,
      DeviceRunner runner,
      ExecutorState executor,
      Pulse pulse) {
    this.pulse = pulse;
    this.workload = workload;
    this.openShard = openShard;
    this.driver = driver;
    this.runner = runner;
    this.executor = executor;
  }

  /** The task's whole life. It returns when the driver says so, or leaves the worker idle. */
  public static void run(Setup setup, TaskContext task, IntFunction<Iterator<byte[]>> openShard) {
    Workload workload = setup.workload();
    FitConfig config = workload.config();
    TaskThreads.limit(setup.slots());
    try (Transport.Connection connection =
            setup.address().connect(task.taskAttemptId(), setup.job(), !config.simulated());
        ExecutorState executor =
            ExecutorState.join(
                setup, config.simulated() ? task.taskAttemptId() : ExecutorNumber.current());
        Pulse pulse = new Pulse(connection, executor);
        DeviceRunner runner =
            workload.device().isCuda()
                ? new GpuRunner(
                    workload.plan(),
                    () -> TaskDevice.of(workload.device(), task),
                    config.gpuReserve())
                : new CpuRunner()) {
      DriverClient driver = new DriverClient(connection, task, setup.traffic(), config);
      if (!config.sharesMemory()) {
        pulse.beat(driver::lose);
      }
      Worker worker = new Worker(workload, openShard, driver, runner, executor, pulse);
      while (worker.serveOneOrder()) {
        task.killTaskIfInterrupted();
      }
      // Only now, because a task's accumulators are not safe from the transport's threads.
      setup.traffic().sent().add(executor.sent.getAndSet(0));
      setup.traffic().received().add(executor.received.getAndSet(0));
    }
  }

  /** Returns whether to go on. */
  private boolean serveOneOrder() {
    DriverReply reply = askForWork();
    if (reply == null) {
      // The driver is busy elsewhere, perhaps with a job that needs this slot.
      driver.ask(new Leave());
      return false;
    }
    if (reply instanceof Work work) {
      releaseLastSums();
      carryOut(work);
    } else if (reply instanceof AskAgain && reducer != null) {
      reducer.throwIfFailed();
    }
    return !(reply instanceof Stop);
  }

  /** Null if the driver says nothing within the idle timeout. */
  private @Nullable DriverReply askForWork() {
    CompletableFuture<DriverReply> reply =
        driver.send(new Ready(executor.number, executor.address()));
    Duration patience = workload.config().idleTimeout();
    if (workload.config().sharesMemory()) {
      // Lend this idle thread to a slower worker, then to the optimizer. The loan has a time limit,
      // because a listener could keep it for ever.
      long start = System.nanoTime();
      TaskThreads.lendUntil(reply::isDone, Math.min(patience.toNanos() / 2, LONGEST_LOAN_NANOS));
      patience = patience.minusNanos(Math.min(patience.toNanos() / 2, System.nanoTime() - start));
    }
    return reply.isDone() ? driver.await(reply) : driver.await(reply, patience);
  }

  private void carryOut(Work work) {
    WorkOrder order = work.order();
    roster = order.newRoster() == null ? roster : order.newRoster();
    ExecutorState.Part part = executor.partIn(order, roster, driver.connection);
    if (part == null) {
      return;
    }
    Meter meter = new Meter();
    long start = System.nanoTime();
    pulse.awaitsPeers = order.amongPeers();
    List<Tensor> weights =
        work.weights() instanceof Payload.Shared inDriver
            ? shaped(inDriver.tensors())
            : driver.await(executor.fetch(order, part, driver.connection));
    pulse.awaitsPeers = false;
    meter.exchange = System.nanoTime() - start;
    boolean attemptHasEnded = weights.isEmpty() && !workload.plan().slots().isEmpty();
    if (attemptHasEnded) {
      return;
    }
    RowExchange rows = new RowExchange(driver, workload, order.attempt(), executor);
    reducer = part.reducer();
    SparseTables.reading(
        rows,
        () -> {
          switch (order.header().task()) {
            case VALIDATION ->
                new ValidationRunner(workload, driver, runner, openShard, order).run(weights);
            case OUTPUTS -> sendOutputs(requireNonNull(workload.steps()), order, weights, rows);
            case STEP ->
                computeStep(requireNonNull(workload.steps()), order, weights, part, rows, meter);
          }
        });
  }

  private void sendOutputs(
      Workload.Steps steps, WorkOrder order, List<Tensor> weights, RowExchange rows) {
    openShards(steps, order);
    for (Subtree shard : order.toCompute()) {
      ShardReader reader = requireNonNull(readers.get(shard.start()));
      reader.moveTo(order.step());
      Map<Integer, SparseRows> outputs;
      try {
        outputs =
            runner.measure(
                order,
                weights,
                values ->
                    steps
                        .gradient()
                        .outputs(
                            order.step(),
                            shard.start(),
                            values,
                            (batch, unused) -> reader.batch(batch)));
      } catch (Exception | AssertionError | LinkageError | StackOverflowError e) {
        driver.report(order.attempt(), e);
        return;
      }
      rows.send(shard, outputs);
    }
  }

  private List<Tensor> shaped(List<Tensor> flat) {
    List<Tensor> weights = new ArrayList<>(flat.size());
    for (Plan.Slot slot : workload.plan().slots()) {
      weights.add(
          slot.sparse()
              ? SparseTables.placeholder(Device.CPU, workload.plan().dtype())
              : flat.get(weights.size()).reshape(slot.sizes()));
    }
    return weights;
  }

  private void computeStep(
      Workload.Steps steps,
      WorkOrder order,
      List<Tensor> weights,
      ExecutorState.Part own,
      RowExchange rows,
      Meter meter) {
    GradientReducer to = requireNonNull(own.reducer());
    long start = System.nanoTime();
    openShards(steps, order);
    meter.data += System.nanoTime() - start;
    List<GradientChunker> chunkers =
        order.toCompute().stream()
            .map(
                part ->
                    new GradientChunker(to, part, own.chunks().trained(), weights.size(), meter))
            .toList();
    try {
      BatchFeed feed = new BatchFeed(readers, driver, workload.config(), order.attempt());
      lastSums =
          executor.sharingWeights(
              order,
              weights,
              () -> runner.sums(steps.gradient(), order, weights, feed, meter, chunkers));
    } catch (Disturbance e) {
      e.failTaskIfCaused();
      return;
    } catch (DeviceLostException e) {
      throw driver.reportLoss(order.attempt(), e);
    } catch (Exception | AssertionError | LinkageError | StackOverflowError e) {
      to.throwIfFailed();
      if (e instanceof DeviceException && runner.evictRows()) {
        // The step may have needed the GPU memory that the rows took.
        computeStep(steps, order, weights, own, rows, meter);
      } else {
        driver.report(order.attempt(), e);
      }
      return;
    }
    if (workload.plan().trainsSparseTables()) {
      long computed = System.nanoTime();
      for (int part = 0; part < lastSums.size(); part++) {
        rows.send(order.toCompute().get(part), lastSums.get(part).rows());
      }
      meter.exchange += System.nanoTime() - computed;
    }
    for (int part = 0; part < chunkers.size(); part++) {
      chunkers.get(part).finish(part == 0 ? WorkerTimes.of(meter) : WorkerTimes.NONE);
    }
  }

  /**
   * Gives the last step's sums back to the pool. After a discarded attempt another thread may still
   * be reading them, so they are then left to the garbage collector.
   */
  private void releaseLastSums() {
    if (reducer != null && reducer.isDelivered()) {
      lastSums.forEach(Sums::release);
    }
    lastSums = List.of();
    reducer = null;
  }

  /** Moves a reader to the order's step for each of its shards, and closes all other readers. */
  private void openShards(Workload.Steps steps, WorkOrder order) {
    Map<Integer, ShardReader> assigned = new HashMap<>();
    for (Subtree part : order.toCompute()) {
      for (int shard = part.start(); shard < part.end(); shard++) {
        ShardReader reader = readers.get(shard);
        assigned.put(shard, reader != null ? reader : newReader(steps, shard));
      }
    }
    readers.forEach(
        (shard, reader) -> {
          if (!assigned.containsKey(shard)) {
            reader.close();
          }
        });
    readers = assigned;
    assigned.forEach(
        (shard, reader) -> {
          if (!runner.holds(shard, order.step())) {
            reader.moveTo(order.step());
          }
        });
  }

  private ShardReader newReader(Workload.Steps steps, int shard) {
    return new ShardReader(
        steps.gradient().lanes(), shard, steps.formats(), () -> openShard.apply(shard));
  }
}
