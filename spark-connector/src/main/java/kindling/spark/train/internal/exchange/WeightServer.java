package kindling.spark.train.internal.exchange;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.DriverReply.WeightChunk;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.WeightChunks;
import kindling.spark.train.internal.protocol.WorkerRequest.FetchWeights;
import kindling.tensor.Tensor;

/**
 * Answers every executor's requests from one copy of the weights, within a budget. A reply stays in
 * memory until the network has taken it, so answering all at once would take memory for each
 * executor.
 */
public final class WeightServer {
  /**
   * After this long a reply no longer counts, so that a frozen executor cannot block the others.
   */
  private static final long IN_FLIGHT_NANOS = TimeUnit.SECONDS.toNanos(2);

  private record Sent(long executor, long time) {}

  private record Queued(
      FetchWeights request,
      WeightChunks chunks,
      List<Tensor> weights,
      Consumer<DriverReply> reply) {}

  private final long budgetBytes;
  private final Deque<Sent> inFlight = new ArrayDeque<>();
  private final Deque<Queued> queue = new ArrayDeque<>();

  public WeightServer(long budgetBytes) {
    this.budgetBytes = budgetBytes;
  }

  /** Queues a request for a chunk of these weights. */
  public void request(
      FetchWeights request,
      WeightChunks chunks,
      List<Tensor> weights,
      Consumer<DriverReply> reply) {
    queue.add(new Queued(request, chunks, weights, reply));
  }

  /** Notes that so many more chunks have reached an executor. */
  public void received(long executor, int count) {
    int left = count;
    for (Iterator<Sent> each = inFlight.iterator(); left > 0 && each.hasNext(); ) {
      if (each.next().executor() == executor) {
        each.remove();
        left--;
      }
    }
  }

  /** Answers the queued requests that there is room for, and returns the bytes that it sent. */
  @CanIgnoreReturnValue
  public long answerDue(long nowNanos) {
    while (!inFlight.isEmpty() && nowNanos - inFlight.element().time() > IN_FLIGHT_NANOS) {
      inFlight.remove();
    }
    long bytes = 0;
    while (!queue.isEmpty()
        && inFlight.size() < Math.max(1, budgetBytes / queue.element().chunks().largestBytes())) {
      Queued due = queue.remove();
      Payload values = new Payload.Shared(due.chunks().views(due.request().chunk(), due.weights()));
      bytes += values.bytes();
      inFlight.add(new Sent(due.request().executor(), nowNanos));
      due.reply().accept(new WeightChunk(values));
    }
    return bytes;
  }

  /** Gives every queued request this reply in place of weights. */
  public void abandon(DriverReply reply) {
    queue.forEach(each -> each.reply().accept(reply));
    queue.clear();
    inFlight.clear();
  }
}
