package kindling.spark.train.internal.worker;

import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest.PushPartial;
import kindling.spark.train.internal.protocol.WorkerTimes;
import kindling.spark.train.internal.transport.Transport;
import kindling.tensor.Tensor;
import kindling.train.internal.TreeSum;
import org.jspecify.annotations.Nullable;

/**
 * An executor's additions in one attempt: those of its own workers' gradients and, among peers,
 * those that the {@link PeerTree} gives it. When both halves of a subtree have a chunk here, the
 * later thread adds them and takes the sum on. So no thread waits.
 */
public final class GradientReducer {
  private final WorkOrder order;
  private final @Nullable PeerRoute route;
  private final GradientUpload upload;

  /**
   * Chunks that wait for the other half of their subtree, by chunk and the shard at which the
   * halves meet.
   */
  private final Map<Long, PartialSum> unpaired = new ConcurrentHashMap<>();

  /** The workers' chunks that may still be read. */
  private final AtomicInteger borrowed = new AtomicInteger();

  /** The {@code route} is null in a star. */
  GradientReducer(
      WorkOrder order,
      int chunks,
      Transport.Connection driver,
      @Nullable PeerRoute route,
      AtomicLong bytesSent) {
    this.order = order;
    this.route = route;
    IntStream all = IntStream.range(0, chunks);
    LongStream tickets =
        route == null
            ? all.boxed()
                .flatMapToLong(
                    chunk -> order.toSend().stream().mapToLong(sent -> order.ticket(chunk, sent)))
            : all.filter(route::owns).asLongStream();
    upload = new GradientUpload(order, tickets.toArray(), driver, bytesSent);
  }

  long attempt() {
    return order.attempt();
  }

  /** Takes a chunk of a worker's part, which must be left alone until {@link #isDelivered}. */
  void add(Subtree part, int chunk, List<Tensor> tensors, WorkerTimes times) {
    borrowed.incrementAndGet();
    climb(part, chunk, new PartialSum(tensors, times, borrowed::decrementAndGet));
  }

  /** Takes a copy of a peer's chunk, and answers it. */
  void add(PushPartial push, Transport.Call call) {
    PartialSum sum = new PartialSum(push.sums().tensors(), push.times(), null);
    call.reply(new DriverReply.Noted());
    climb(new Subtree(0, push.start(), push.end()), push.chunk(), sum);
  }

  private void climb(Subtree from, int chunk, PartialSum first) {
    Subtree top = route == null ? order.toSend().get(from.index()) : route.whole();
    Subtree reached = from;
    PartialSum sum = first;
    for (int middle : TreeSum.junctions(from.start(), from.end(), top.start(), top.end())) {
      int half = Integer.lowestOneBit(middle);
      Subtree node = new Subtree(0, middle - half, Math.min(middle + half, top.end()));
      if (route != null && !route.adds(node, chunk)) {
        route.send(node, reached, chunk, sum);
        return;
      }
      long key = (long) chunk << Integer.SIZE | middle;
      PartialSum sibling = unpaired.putIfAbsent(key, sum);
      if (sibling == null) {
        return;
      }
      unpaired.remove(key);
      sum = sum.plus(sibling);
      reached = node;
    }
    upload.add(order.ticket(chunk, top), sum);
  }

  /** Whether nothing here reads a worker's tensors any more. */
  boolean isDelivered() {
    return borrowed.get() == 0;
  }

  /** Throws if a chunk could not be sent to the driver, which ends the task and so the attempt. */
  void throwIfFailed() {
    upload.throwIfFailed();
  }
}
