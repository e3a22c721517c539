package kindling.spark.train.internal.transport;

import static kindling.spark.train.internal.protocol.MessageCodec.REPLIES;
import static kindling.spark.train.internal.protocol.MessageCodec.REQUESTS;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.Frame;
import kindling.spark.train.internal.protocol.WorkerRequest;
import org.jspecify.annotations.Nullable;

/** The end of a connection that sends requests. */
final class Asking implements Transport.Connection, FrameChannel.Listener {
  private record Pending(Consumer<DriverReply> answer, Consumer<Throwable> failure) {}

  private final Map<Long, Pending> open = new ConcurrentHashMap<>();
  private final AtomicLong numbers = new AtomicLong();
  private volatile @Nullable FrameChannel frames;

  /** Takes the channel whose listener this is. */
  @CanIgnoreReturnValue
  Asking over(FrameChannel channel) {
    frames = channel;
    return this;
  }

  @Override
  public void ask(
      WorkerRequest request, Consumer<DriverReply> answer, Consumer<Throwable> failure) {
    long number = numbers.incrementAndGet();
    open.put(number, new Pending(answer, failure));
    Objects.requireNonNull(frames).send(number, REQUESTS.encode(request));
  }

  @Override
  public void receive(FrameChannel from, long number, Frame frame, Runnable done) {
    Pending pending = open.get(number);
    if (pending != null) {
      pending.answer().accept(REPLIES.decode(frame));
      open.remove(number);
    }
    done.run();
  }

  @Override
  public void ended(Throwable cause) {
    for (long number : List.copyOf(open.keySet())) {
      Pending pending = open.remove(number);
      if (pending != null) {
        pending.failure().accept(cause);
      }
    }
  }

  @Override
  public boolean isClosed() {
    return Objects.requireNonNull(frames).isClosed();
  }

  @Override
  public void close() {
    Objects.requireNonNull(frames).close();
  }
}
