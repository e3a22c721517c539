package kindling.spark.train.internal.worker;

import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import kindling.spark.train.internal.protocol.ChunkLayout;
import kindling.spark.train.internal.protocol.WeightChunks;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.transport.Transport;
import org.jspecify.annotations.Nullable;

/**
 * What the workers of one job on one executor share: one copy of the weights, and one reducer in
 * which their sums are added. It lasts as long as any of them does.
 */
final class ExecutorState implements AutoCloseable {
  private record Key(String transport, int job, long executor) {}

  /** Its monitor guards the counts of workers too. */
  private static final Map<Key, ExecutorState> STATES = new HashMap<>();

  final long number;
  final ChunkLayout chunks;
  final WeightCache weights;

  /** Bytes that no task has yet counted for Spark's UI. */
  final AtomicLong sent = new AtomicLong();

  final AtomicLong received = new AtomicLong();

  private final Key key;
  private int workers;
  private @Nullable GradientReducer reducer;

  private ExecutorState(Key key, Workload workload) {
    this.key = key;
    number = key.executor();
    WeightChunks all = WeightChunks.of(workload.plan(), workload.config().chunkBytes());
    chunks = all.trained();
    weights = new WeightCache(workload.plan(), number, all, received);
  }

  static ExecutorState join(Worker.Setup setup, long executor) {
    synchronized (STATES) {
      ExecutorState state =
          STATES.computeIfAbsent(
              new Key(setup.address().name(), setup.job(), executor),
              key -> new ExecutorState(key, setup.workload()));
      state.workers++;
      return state;
    }
  }

  /** The reducer of the order's attempt, or null if a later attempt has begun. */
  synchronized @Nullable GradientReducer reducer(WorkOrder order, Transport.Connection connection) {
    if (reducer == null || reducer.attempt() < order.attempt()) {
      reducer = new GradientReducer(order, chunks.count(), connection, sent);
    }
    return reducer.attempt() == order.attempt() ? reducer : null;
  }

  @Override
  public void close() {
    synchronized (STATES) {
      if (--workers == 0) {
        STATES.remove(key);
      }
    }
  }
}
