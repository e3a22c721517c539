package kindling.spark.train.internal.worker;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import kindling.KindlingException;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.DriverReply.AskAgain;
import kindling.spark.train.internal.protocol.DriverReply.Granted;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest.AwaitTicket;
import kindling.spark.train.internal.protocol.WorkerRequest.PushGradients;
import kindling.spark.train.internal.protocol.WorkerTimes;
import kindling.spark.train.internal.transport.Transport;
import kindling.tensor.Tensor;
import kindling.tensor.internal.PoolScope;
import kindling.train.internal.Sums;
import kindling.train.internal.TreeSum;
import org.jspecify.annotations.Nullable;

/**
 * Adds up the gradients of an executor's workers in one attempt, and sends them to the driver. When
 * both halves of a subtree have finished a chunk, the later thread adds them. No thread waits here:
 * a chunk is sent by the thread that completes it, or by the one that receives its ticket.
 */
public final class GradientReducer {
  /**
   * One chunk of a subtree's sum.
   *
   * @param own whether it was made here and may be overwritten. A worker's own tensors may still be
   *     read by its backward pass.
   */
  private record Partial(List<Tensor> tensors, boolean own) {
    /** Addition commutes, so either may be the left one. */
    Partial plus(Partial other) {
      if (!own && other.own) {
        return other.plus(this);
      }
      List<Tensor> sum = new ArrayList<>();
      try (PoolScope ignored = PoolScope.open()) {
        for (int i = 0; i < tensors.size(); i++) {
          Tensor term = other.tensors.get(i);
          sum.add(own ? tensors.get(i).addInPlace(term) : tensors.get(i).add(term).keep());
        }
      }
      other.release();
      return new Partial(sum, true);
    }

    void release() {
      if (own) {
        new Sums(tensors).release();
      }
    }
  }

  private final WorkOrder order;
  private final Transport.Connection connection;
  private final AtomicLong bytesSent;

  /**
   * Chunks that wait for the other half of their subtree, by chunk and the shard at which the
   * halves meet.
   */
  private final Map<Long, Partial> unpaired = new ConcurrentHashMap<>();

  /** Finished chunks, in the order of their tickets. */
  private final AtomicReferenceArray<@Nullable Partial> finished;

  private final AtomicLong ticketLimit;
  private final AtomicInteger unanswered;

  /** Calls of {@link #send} that are not done yet. The first caller does the work of them all. */
  private final AtomicInteger calls = new AtomicInteger();

  private int next;
  private volatile long askedFor = -1;
  private volatile boolean ended;
  private volatile @Nullable Throwable failure;
  private WorkerTimes times = WorkerTimes.NONE;

  GradientReducer(
      WorkOrder order, int chunks, Transport.Connection connection, AtomicLong bytesSent) {
    this.order = order;
    this.connection = connection;
    this.bytesSent = bytesSent;
    finished = new AtomicReferenceArray<>(chunks * order.toSend().size());
    unanswered = new AtomicInteger(finished.length());
    ticketLimit = new AtomicLong(order.ticketLimit());
  }

  long attempt() {
    return order.attempt();
  }

  /** A worker calls it before it adds its last chunk, since the times travel with that chunk. */
  synchronized void addTimes(WorkerTimes worker) {
    times = times.plus(worker);
  }

  private synchronized WorkerTimes times() {
    return times;
  }

  /** Takes a chunk of a worker's part, which must be left alone until {@link #isDelivered}. */
  void add(Subtree part, int chunk, List<Tensor> tensors) {
    Subtree whole = order.toSend().get(part.index());
    Partial sum = new Partial(tensors, false);
    for (int middle : TreeSum.junctions(part.start(), part.end(), whole.start(), whole.end())) {
      long key = (long) chunk << Integer.SIZE | middle;
      Partial sibling = unpaired.putIfAbsent(key, sum);
      if (sibling == null) {
        return;
      }
      unpaired.remove(key);
      sum = sum.plus(sibling);
    }
    finished.set(chunk * order.toSend().size() + part.index(), sum);
    send();
  }

  /** Whether the driver has all of it, so that nothing here is read any more. */
  boolean isDelivered() {
    return unanswered.get() == 0;
  }

  /** Throws if a chunk could not be sent, which ends the task and so the attempt. */
  void throwIfFailed() {
    Throwable cause = failure;
    if (cause != null) {
      throw new KindlingException("a worker could not send its gradients to the driver", cause);
    }
  }

  /**
   * No lock is held while sending, because the driver may answer on this thread or under its own
   * lock.
   */
  private void send() {
    if (calls.getAndIncrement() == 0) {
      try {
        for (int served = 1; served > 0; served = calls.addAndGet(-served)) {
          sendGranted();
        }
      } catch (RuntimeException | Error e) {
        failure = e;
        throw e;
      }
    }
  }

  private void sendGranted() {
    int subtrees = order.toSend().size();
    while (!ended && next < finished.length()) {
      Partial sum = finished.get(next);
      long ticket = order.ticket(next / subtrees, order.toSend().get(next % subtrees));
      if (sum == null) {
        return;
      }
      if (ticket >= ticketLimit.get()) {
        askForGrant(ticket);
        return;
      }
      finished.set(next++, null);
      push(ticket, sum, next == finished.length());
    }
  }

  private void askForGrant(long ticket) {
    if (askedFor != ticket) {
      askedFor = ticket;
      connection.ask(
          new AwaitTicket(order.attempt(), ticket),
          reply -> {
            if (reply instanceof AskAgain) {
              askedFor = -1;
            }
            goOn(reply);
          },
          cause -> failure = cause);
    }
  }

  private void push(long ticket, Partial sum, boolean last) {
    Payload payload = new Payload.Shared(sum.tensors());
    bytesSent.addAndGet(payload.bytes());
    connection.ask(
        new PushGradients(order.attempt(), ticket, last ? times() : WorkerTimes.NONE, payload),
        reply -> {
          if (reply instanceof Granted) {
            sum.release();
            unanswered.decrementAndGet();
          }
          goOn(reply);
        },
        cause -> failure = cause);
  }

  private void goOn(DriverReply reply) {
    if (reply instanceof Granted grant) {
      ticketLimit.accumulateAndGet(grant.ticketLimit(), Math::max);
    } else if (!(reply instanceof AskAgain)) {
      ended = true;
    }
    send();
  }
}
