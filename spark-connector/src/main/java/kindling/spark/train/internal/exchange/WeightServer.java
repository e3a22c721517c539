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
public final class WeightServer implements WeightSource {
  /**
   * After this long a reply no longer counts, so that a frozen executor cannot block the others.
   */
  private static final long IN_FLIGHT_NANOS = TimeUnit.SECONDS.toNanos(2);

  private record Sent(long executor, long time) {}

  private record Queued(FetchWeights request, List<Tensor> weights, Consumer<DriverReply> reply) {}

  private final WeightChunks chunks;
  private final long maxInFlight;
  private final Deque<Sent> inFlight = new ArrayDeque<>();
  private final Deque<Queued> queue = new ArrayDeque<>();

  public WeightServer(WeightChunks chunks, long budgetBytes) {
    this.chunks = chunks;
    maxInFlight = Math.max(1, budgetBytes / chunks.trained().bytes);
  }

  @Override
  public void request(FetchWeights request, List<Tensor> weights, Consumer<DriverReply> reply) {
    queue.add(new Queued(request, weights, reply));
  }

  @Override
  public void received(long executor, int count) {
    int left = count;
    for (Iterator<Sent> each = inFlight.iterator(); left > 0 && each.hasNext(); ) {
      if (each.next().executor() == executor) {
        each.remove();
        left--;
      }
    }
  }

  @Override
  @CanIgnoreReturnValue
  public long answerDue(long nowNanos) {
    while (!inFlight.isEmpty() && nowNanos - inFlight.element().time() > IN_FLIGHT_NANOS) {
      inFlight.remove();
    }
    long bytes = 0;
    while (!queue.isEmpty() && inFlight.size() < maxInFlight) {
      Queued due = queue.remove();
      Payload values = new Payload.Shared(chunks.views(due.request().chunk(), due.weights()));
      bytes += values.bytes();
      inFlight.add(new Sent(due.request().executor(), nowNanos));
      due.reply().accept(new WeightChunk(values));
    }
    return bytes;
  }

  @Override
  public void abandon(DriverReply reply) {
    queue.forEach(each -> each.reply().accept(reply));
    queue.clear();
    inFlight.clear();
  }
}
