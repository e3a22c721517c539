package kindling.spark.train.internal.worker;

import static java.util.Objects.requireNonNull;

import java.util.Map;
import java.util.concurrent.CompletableFuture;
import kindling.spark.train.internal.data.ShardReader;
import kindling.spark.train.internal.jobs.FitConfig;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.WorkerRequest;
import org.jspecify.annotations.Nullable;

/**
 * A worker's shards in one attempt at a step. Between batches it tells the driver now and then that
 * it is making progress, and learns whether to go on. So a step of many batches may take any time.
 */
final class BatchFeed {
  final Map<Integer, ShardReader> readers;
  private final DriverClient driver;
  private final FitConfig config;
  private final long attempt;
  private long lastReport;
  private @Nullable CompletableFuture<DriverReply> answer;

  BatchFeed(
      Map<Integer, ShardReader> readers, DriverClient driver, FitConfig config, long attempt) {
    this.readers = readers;
    this.driver = driver;
    this.config = config;
    this.attempt = attempt;
    lastReport = config.clock().nanos();
  }

  /**
   * A shard's reader, before one of its batches.
   *
   * @param needsRows false if the batch's rows are on the device already
   */
  ShardReader before(long batch, int shard, boolean needsRows) {
    ShardReader reader = requireNonNull(readers.get(shard));
    boolean wanted;
    try {
      wanted = report();
      if (wanted && needsRows) {
        reader.moveTo(batch);
      }
    } catch (Exception e) { // Spark throws checked exceptions without declaring them.
      throw new Disturbance(e);
    }
    if (!wanted) {
      throw new Disturbance(null);
    }
    return reader;
  }

  /** Returns whether the attempt goes on, as far as is known. It never waits. */
  private boolean report() {
    driver.requireAlive();
    if (answer != null) {
      if (!answer.isDone()) {
        return true;
      }
      if (!(driver.await(answer) instanceof DriverReply.Granted)) {
        return false;
      }
      answer = null;
    }
    if (config.clock().nanos() - lastReport > config.heartbeatInterval().toNanos()) {
      lastReport = config.clock().nanos();
      answer = driver.send(new WorkerRequest.Heartbeat(attempt));
    }
    return true;
  }
}
