package kindling.spark.train.internal.worker;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import kindling.nn.internal.Plan;
import kindling.spark.train.internal.exchange.PeerTree;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.DriverReply.Discard;
import kindling.spark.train.internal.protocol.DriverReply.WeightChunk;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.WeightChunks;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest.FetchWeights;
import kindling.spark.train.internal.protocol.WorkerRequest.WeightsReceived;
import kindling.spark.train.internal.transport.Transport;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;
import org.jspecify.annotations.Nullable;

/**
 * An executor's one copy of the weights, fetched only when they have changed, and passed on to the
 * peers that ask. Each answer sends the next request, so the fetch depends on no task.
 *
 * <p>The weights may be overwritten while a stalled task still reads them, but by then its attempt
 * has been discarded.
 */
final class WeightCache {
  /** Requests to the driver under way at once, in a star: enough to hide a round trip. */
  private static final int AHEAD = 8;

  private final Plan plan;
  private final long executor;
  private final AtomicLong fromDriver;
  private final AtomicLong peerChunks;
  private List<Tensor> weights = List.of();
  private long version = WorkOrder.NO_VERSION;
  private long frozenVersion = WorkOrder.NO_VERSION;
  private @Nullable Fetch latest;
  private long discarded;

  /** It counts the bytes from the driver, and the chunks from peers. */
  WeightCache(Plan plan, long executor, AtomicLong fromDriver, AtomicLong peerChunks) {
    this.plan = plan;
    this.executor = executor;
    this.fromDriver = fromDriver;
    this.peerChunks = peerChunks;
  }

  /** The weights for an order, or none if its attempt has ended. The route is null in a star. */
  CompletableFuture<List<Tensor>> forOrder(
      WorkOrder order,
      WeightChunks chunks,
      Transport.Connection driver,
      @Nullable PeerRoute route) {
    Fetch fetch;
    synchronized (this) {
      if (latest != null && latest.order.attempt() == order.attempt()) {
        return latest.result;
      }
      if (order.attempt() <= discarded) {
        return CompletableFuture.completedFuture(List.of());
      }
      discardUpTo(order.attempt() - 1);
      if (weights.isEmpty()) {
        weights =
            plan.slots().stream()
                .map(slot -> RawBytes.allocate(plan.dtype(), slot.heldSizes()))
                .toList();
      }
      fetch = new Fetch(order, chunks, driver, route);
      latest = fetch;
    }
    for (int i = 0; i < (route == null ? AHEAD : route.ahead); i++) {
      fetch.askNext(0);
    }
    return fetch.result;
  }

  /** Ends every wait for the weights of these attempts. */
  synchronized void discardUpTo(long attempt) {
    discarded = Math.max(discarded, attempt);
    if (latest != null && latest.order.attempt() <= discarded) {
      latest.result.complete(List.of());
      latest.waiting.values().forEach(calls -> calls.forEach(call -> call.reply(new Discard())));
      latest.waiting.clear();
    }
  }

  /** Answers a peer, at once or when the chunk has come. */
  synchronized void serve(FetchWeights request, Transport.Call call) {
    if (latest == null
        || latest.order.attempt() != request.attempt()
        || request.attempt() <= discarded) {
      call.reply(new Discard());
    } else if (latest.missing.get(request.chunk())) {
      latest.waiting.computeIfAbsent(request.chunk(), chunk -> new ArrayList<>()).add(call);
    } else {
      call.reply(latest.reply(request.chunk()));
    }
  }

  private final class Fetch {
    final WorkOrder order;
    final CompletableFuture<List<Tensor>> result = new CompletableFuture<>();
    final BitSet missing = new BitSet();

    /** The peers' requests for missing chunks. */
    final Map<Integer, List<Transport.Call>> waiting = new HashMap<>();

    private final WeightChunks chunks;
    private final Transport.Connection driver;
    private final @Nullable PeerRoute route;
    private final AtomicInteger next;
    private final int end;

    /**
     * Called under the cache's lock. Weights that are being overwritten have no version until the
     * last chunk is in.
     */
    Fetch(
        WorkOrder order,
        WeightChunks chunks,
        Transport.Connection driver,
        @Nullable PeerRoute route) {
      this.order = order;
      this.chunks = chunks;
      this.driver = driver;
      this.route = route;
      version = version == order.header().version() ? version : WorkOrder.NO_VERSION;
      frozenVersion =
          frozenVersion == order.header().frozenVersion() ? frozenVersion : WorkOrder.NO_VERSION;
      next = new AtomicInteger(version == WorkOrder.NO_VERSION ? 0 : chunks.trained().count());
      end =
          chunks.trained().count()
              + (frozenVersion == WorkOrder.NO_VERSION ? chunks.frozen().count() : 0);
      missing.set(next.get(), end);
      finishIfWhole();
    }

    WeightChunk reply(int chunk) {
      return new WeightChunk(new Payload.Shared(chunks.views(chunk, weights)));
    }

    /**
     * Asks for the next chunk, if there is one, and tells the driver how many of its answers have
     * come since.
     */
    void askNext(int arrived) {
      int chunk = next.getAndIncrement();
      int source = route == null || chunk >= end ? PeerTree.DRIVER : route.source(chunk);
      if (chunk < end && source == PeerTree.DRIVER) {
        driver.ask(
            new FetchWeights(order.attempt(), executor, arrived, chunk),
            answer -> take(chunk, answer, true),
            result::completeExceptionally);
        return;
      }
      if (arrived > 0) {
        driver.ask(
            new WeightsReceived(executor, arrived), answer -> {}, result::completeExceptionally);
      }
      if (route != null && chunk < end) {
        route.ask(
            source,
            new FetchWeights(order.attempt(), executor, 0, chunk),
            answer -> take(chunk, answer, false));
      }
    }

    private void take(int chunk, DriverReply answer, boolean ofDriver) {
      synchronized (WeightCache.this) {
        if (!(answer instanceof WeightChunk fetched) || order.attempt() <= discarded) {
          discardUpTo(order.attempt());
          return;
        }
        fetched.values().copyTo(chunks.views(chunk, weights));
        if (ofDriver) {
          fromDriver.addAndGet(fetched.values().bytes());
        } else {
          peerChunks.incrementAndGet();
        }
        missing.clear(chunk);
        waiting.getOrDefault(chunk, List.of()).forEach(call -> call.reply(reply(chunk)));
        waiting.remove(chunk);
        finishIfWhole();
      }
      askNext(ofDriver ? 1 : 0);
    }

    private void finishIfWhole() {
      if (missing.isEmpty()) {
        version = order.header().version();
        frozenVersion = order.header().frozenVersion();
        result.complete(weights);
      }
    }
  }
}
