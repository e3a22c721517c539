package kindling.spark.train.internal.worker;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Supplier;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.PortAddress;
import kindling.spark.train.internal.protocol.Roster;
import kindling.spark.train.internal.protocol.WeightChunks;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest;
import kindling.spark.train.internal.protocol.WorkerRequest.FetchWeights;
import kindling.spark.train.internal.protocol.WorkerRequest.PushPartial;
import kindling.spark.train.internal.transport.PeerPort;
import kindling.spark.train.internal.transport.Transport;
import kindling.tensor.Tensor;
import kindling.tensor.internal.FixedWeights;
import org.jspecify.annotations.Nullable;

/**
 * What the workers of one job on one executor share: one copy of the weights, one reducer in which
 * their sums are added, and the port for other executors. It lasts as long as any of them does.
 */
final class ExecutorState implements AutoCloseable {
  private record Key(String transport, int job, long executor) {}

  /**
   * The executor's part in one attempt.
   *
   * @param reducer null unless it is a step
   */
  record Part(
      long attempt,
      WeightChunks chunks,
      @Nullable PeerRoute route,
      @Nullable GradientReducer reducer) {}

  /** With two shards, a copy that another core packed costs as much to fetch as to pack. */
  private static final int FEWEST_SHARING = 3;

  /** Its monitor guards the counts of workers too. */
  private static final Map<Key, ExecutorState> STATES = new HashMap<>();

  final long number;

  /** Bytes to and from the driver that no task has yet counted for Spark's UI. */
  final AtomicLong sent = new AtomicLong();

  final AtomicLong received = new AtomicLong();

  /** How many chunks have come from peers. */
  final AtomicLong peerChunks = new AtomicLong();

  private final Key key;
  private final WeightChunks inStar;
  private final WeightChunks amongPeers;
  private final WeightCache weights;
  private @Nullable PeerPort port;
  private int workers;
  private @Nullable Part part;

  /** The peers' calls for attempts after {@link #known}, whose orders have not come here yet. */
  private final List<Transport.Call> early = new ArrayList<>();

  private long known;

  /** For the attempt {@link #packedFor}. */
  private @Nullable FixedWeights packed;

  private long packedFor;

  private ExecutorState(Key key, Workload workload) {
    this.key = key;
    number = key.executor();
    inStar = WeightChunks.of(workload.plan(), workload.config().chunkBytes());
    amongPeers = WeightChunks.amongPeers(workload.plan(), workload.config().chunkBytes());
    weights = new WeightCache(workload.plan(), number, received, peerChunks);
  }

  static ExecutorState join(Worker.Setup setup, long executor) {
    synchronized (STATES) {
      ExecutorState state =
          STATES.computeIfAbsent(
              new Key(setup.address().name(), setup.job(), executor),
              key -> new ExecutorState(key, setup.workload()));
      if (state.workers++ == 0 && setup.withPeers()) {
        state.port = setup.address().listen(state::receive);
      }
      return state;
    }
  }

  /** Null if other executors cannot call this one. */
  @Nullable PortAddress address() {
    return port == null ? null : port.address;
  }

  /** Null if a later attempt has begun. The roster counts only among peers. */
  synchronized @Nullable Part partIn(
      WorkOrder order, @Nullable Roster roster, Transport.Connection driver) {
    if (part == null || part.attempt() < order.attempt()) {
      WeightChunks chunks = order.amongPeers() ? amongPeers : inStar;
      PeerRoute route =
          order.amongPeers()
              ? new PeerRoute(requireNonNull(port), requireNonNull(roster), order, driver)
              : null;
      GradientReducer reducer =
          order.header().task() == WorkOrder.Task.STEP
              ? new GradientReducer(order, chunks.trained().count(), driver, route, sent)
              : null;
      part = new Part(order.attempt(), chunks, route, reducer);
    }
    return part.attempt() == order.attempt() ? part : null;
  }

  /**
   * The weights for an order, or none if its attempt has ended. From now on its peers are served.
   */
  CompletableFuture<List<Tensor>> fetch(WorkOrder order, Part own, Transport.Connection driver) {
    CompletableFuture<List<Tensor>> fetched =
        weights.forOrder(order, own.chunks(), driver, own.route());
    answerUpTo(order.attempt());
    return fetched;
  }

  /** Runs a worker's passes. The weights are packed once for all the shards that compute here. */
  <T> T sharingWeights(WorkOrder order, List<Tensor> values, Supplier<T> passes) {
    int shards = order.toSend().stream().mapToInt(part -> part.end() - part.start()).sum();
    return shards >= FEWEST_SHARING ? packed(order.attempt(), values).during(passes) : passes.get();
  }

  private synchronized FixedWeights packed(long attempt, List<Tensor> values) {
    if (packed == null || packedFor != attempt) {
      packed = FixedWeights.brief(values);
      packedFor = attempt;
    }
    return packed;
  }

  /** Ends every wait that belongs to these attempts. */
  void discardUpTo(long attempt) {
    weights.discardUpTo(attempt);
    answerUpTo(attempt);
  }

  private void answerUpTo(long attempt) {
    List<Transport.Call> calls;
    synchronized (this) {
      known = Math.max(known, attempt);
      calls = List.copyOf(early);
      early.clear();
    }
    calls.forEach(this::receive);
  }

  private void receive(Transport.Call call) {
    long attempt = ((WorkerRequest.InAttempt) call.request()).attempt();
    GradientReducer reducer;
    synchronized (this) {
      if (attempt > known) {
        early.add(call);
        return;
      }
      reducer = part != null && part.attempt() == attempt ? part.reducer() : null;
    }
    if (call.request() instanceof FetchWeights fetch) {
      weights.serve(fetch, call);
    } else if (call.request() instanceof PushPartial push && reducer != null) {
      peerChunks.incrementAndGet();
      reducer.add(push, call);
    } else {
      call.reply(new DriverReply.Discard());
    }
  }

  @Override
  public void close() {
    synchronized (STATES) {
      if (--workers == 0) {
        STATES.remove(key);
        if (port != null) {
          port.close();
        }
      }
    }
  }
}
