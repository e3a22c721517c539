package kindling.spark.train.internal.worker;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.IntFunction;
import kindling.DeviceException;
import kindling.DeviceLostException;
import kindling.nn.NamedTensors;
import kindling.spark.train.internal.data.ShardReader;
import kindling.spark.train.internal.jobs.FitConfig;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.DriverReply.AskAgain;
import kindling.spark.train.internal.protocol.DriverReply.Granted;
import kindling.spark.train.internal.protocol.FlatMeasures;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest;
import kindling.spark.train.internal.protocol.WorkerRequest.AwaitTicket;
import kindling.spark.train.internal.protocol.WorkerRequest.Heartbeat;
import kindling.spark.train.internal.protocol.WorkerRequest.PushMeasures;
import kindling.tensor.Tensor;

/**
 * A worker's part in one attempt at a validation. It streams each shard's batches, tells the driver
 * now and then that it is making progress, and holds each result until the driver grants its
 * ticket.
 */
final class ValidationRunner {
  private final Workload.Measuring rows;
  private final FitConfig config;
  private final DriverClient driver;
  private final DeviceRunner runner;
  private final IntFunction<Iterator<byte[]>> openPartition;
  private final WorkOrder order;

  /** The measured shards that have not been sent, by ticket. */
  private final TreeMap<Long, double[]> unsent = new TreeMap<>();

  private long ticketLimit;
  private long lastReport;

  ValidationRunner(
      Workload workload,
      DriverClient driver,
      DeviceRunner runner,
      IntFunction<Iterator<byte[]>> openPartition,
      WorkOrder order) {
    rows = requireNonNull(workload.measuring());
    config = workload.config();
    this.driver = driver;
    this.runner = runner;
    this.openPartition = openPartition;
    this.order = order;
    lastReport = config.clock().nanos();
    ticketLimit = order.ticketLimit();
  }

  void run(List<Tensor> weights) {
    try {
      for (Subtree shard : order.toSend()) {
        unsent.put((long) shard.index(), measure(shard.start(), weights));
        sendGranted();
      }
      while (!unsent.isEmpty()) {
        ask(new AwaitTicket(order.attempt(), unsent.firstKey()));
        sendGranted();
      }
    } catch (Disturbance e) {
      e.failTaskIfCaused();
    }
  }

  private double[] measure(int shard, List<Tensor> weights) {
    ShardReader reader =
        new ShardReader(
            rows.lanes(),
            shard,
            rows.formats(),
            () -> openPartition.apply(rows.firstPartition() + shard));
    try (reader) {
      return FlatMeasures.flatten(
          runner.measure(
              order,
              weights,
              values ->
                  rows.how().measure(rows.lanes(), shard, values, batch -> read(reader, batch))));
    } catch (Disturbance e) {
      throw e;
    } catch (DeviceLostException e) {
      throw driver.reportLoss(order.attempt(), e);
    } catch (Exception | AssertionError | LinkageError | StackOverflowError e) {
      if (e instanceof DeviceException && runner.evictRows()) {
        // The pass may have run out of the memory that the training rows took.
        return measure(shard, weights);
      }
      driver.report(order.attempt(), e);
      throw new Disturbance(null);
    }
  }

  private NamedTensors read(ShardReader reader, long batch) {
    try {
      if (config.clock().nanos() - lastReport > config.heartbeatInterval().toNanos()) {
        ask(new Heartbeat(order.attempt()));
      }
      reader.moveTo(batch);
    } catch (Disturbance e) {
      throw e;
    } catch (Exception e) { // Spark throws checked exceptions without declaring them.
      throw new Disturbance(e);
    }
    return reader.batch(batch);
  }

  private void sendGranted() {
    int chunk = (int) Math.min(Integer.MAX_VALUE, config.chunkBytes() / Double.BYTES);
    while (!unsent.isEmpty() && unsent.firstKey() < ticketLimit) {
      Map.Entry<Long, double[]> shard = unsent.pollFirstEntry();
      double[] flat = shard.getValue();
      for (int start = 0, end; start < flat.length; start = end) {
        end = start + Math.min(chunk, flat.length - start);
        ask(
            new PushMeasures(
                order.attempt(),
                shard.getKey(),
                start,
                flat.length,
                Arrays.copyOfRange(flat, start, end)));
      }
    }
  }

  /** Throws if the attempt has ended. */
  private void ask(WorkerRequest request) {
    DriverReply reply = driver.ask(request);
    if (reply instanceof Granted grant) {
      ticketLimit = grant.ticketLimit();
    } else if (!(reply instanceof AskAgain)) {
      throw new Disturbance(null);
    }
    lastReport = config.clock().nanos();
  }
}
