package kindling.spark.train.internal.worker;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import kindling.nn.internal.Plan;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.DriverReply.WeightChunk;
import kindling.spark.train.internal.protocol.WeightChunks;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest.FetchWeights;
import kindling.spark.train.internal.protocol.WorkerRequest.WeightsReceived;
import kindling.spark.train.internal.transport.Transport;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;
import org.jspecify.annotations.Nullable;

/**
 * An executor's one copy of the weights, fetched only when they have changed. Each answer from the
 * driver sends the next request, so the fetch depends on no task.
 *
 * <p>The weights may be overwritten while a stalled task still reads them, but by then its attempt
 * has been discarded.
 */
final class WeightCache {
  /** Requests under way at once: enough to hide a round trip. */
  private static final int AHEAD = 8;

  private final Plan plan;
  private final long executor;
  private final WeightChunks chunks;
  private final AtomicLong received;
  private List<Tensor> weights = List.of();
  private long version = WorkOrder.NO_VERSION;
  private long frozenVersion = WorkOrder.NO_VERSION;
  private @Nullable Fetch latest;

  WeightCache(Plan plan, long executor, WeightChunks chunks, AtomicLong received) {
    this.plan = plan;
    this.executor = executor;
    this.chunks = chunks;
    this.received = received;
  }

  /** The weights for an order, or none if its attempt has ended. */
  CompletableFuture<List<Tensor>> forOrder(WorkOrder order, Transport.Connection connection) {
    Fetch fetch;
    synchronized (this) {
      if (latest != null && latest.order.attempt() >= order.attempt()) {
        return latest.order.attempt() == order.attempt()
            ? latest.result
            : CompletableFuture.completedFuture(List.of());
      }
      if (weights.isEmpty()) {
        weights =
            plan.slots().stream()
                .map(slot -> RawBytes.allocate(plan.dtype(), slot.heldSizes()))
                .toList();
      }
      fetch = new Fetch(order, connection);
      latest = fetch;
    }
    fetch.start();
    return fetch.result;
  }

  private final class Fetch {
    final WorkOrder order;
    final CompletableFuture<List<Tensor>> result = new CompletableFuture<>();
    private final Transport.Connection connection;
    private final AtomicInteger next;
    private final int end;
    private int missing;

    /**
     * Called under the cache's lock. Weights that are being overwritten have no version until the
     * last chunk is in.
     */
    Fetch(WorkOrder order, Transport.Connection connection) {
      this.order = order;
      this.connection = connection;
      version = version == order.header().version() ? version : WorkOrder.NO_VERSION;
      frozenVersion =
          frozenVersion == order.header().frozenVersion() ? frozenVersion : WorkOrder.NO_VERSION;
      next = new AtomicInteger(version == WorkOrder.NO_VERSION ? 0 : chunks.trained().count());
      end =
          chunks.trained().count()
              + (frozenVersion == WorkOrder.NO_VERSION ? chunks.frozen().count() : 0);
      missing = end - next.get();
      if (missing == 0) {
        finish();
      }
    }

    void start() {
      for (int i = 0; i < AHEAD; i++) {
        ask(0);
      }
    }

    /** Asks for the next chunk, if there is one, and says how many answers have come since. */
    private void ask(int arrived) {
      int chunk = next.getAndIncrement();
      if (chunk < end) {
        connection.ask(
            new FetchWeights(order.attempt(), executor, arrived, chunk),
            answer -> take(chunk, answer),
            result::completeExceptionally);
      } else if (arrived > 0) {
        connection.ask(
            new WeightsReceived(executor, arrived), answer -> {}, result::completeExceptionally);
      }
    }

    private void take(int chunk, DriverReply answer) {
      synchronized (WeightCache.this) {
        if (!(answer instanceof WeightChunk fetched) || !equals(latest)) {
          result.complete(List.of());
          return;
        }
        fetched.values().copyTo(chunks.views(chunk, weights));
        received.addAndGet(fetched.values().bytes());
        if (--missing == 0) {
          finish();
        }
      }
      ask(1);
    }

    private void finish() {
      version = order.header().version();
      frozenVersion = order.header().frozenVersion();
      result.complete(weights);
    }
  }
}
