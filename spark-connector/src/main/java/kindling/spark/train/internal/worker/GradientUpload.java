package kindling.spark.train.internal.worker;

import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.AtomicReferenceArray;
import kindling.KindlingException;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.DriverReply.AskAgain;
import kindling.spark.train.internal.protocol.DriverReply.Granted;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest.AwaitTicket;
import kindling.spark.train.internal.protocol.WorkerRequest.PushGradients;
import kindling.spark.train.internal.transport.Transport;
import org.jspecify.annotations.Nullable;

/**
 * Sends an executor's finished chunks to the driver, in the order of their tickets. No thread waits
 * here: a chunk is sent by the thread that completes it, or by the one that receives its ticket.
 */
final class GradientUpload {
  private final long attempt;
  private final long[] tickets;
  private final Transport.Connection connection;
  private final AtomicLong bytesSent;

  /** By the place of their tickets. */
  private final AtomicReferenceArray<@Nullable PartialSum> finished;

  private final AtomicLong ticketLimit;

  /** Calls of {@link #send} that are not done yet. The first caller does the work of them all. */
  private final AtomicInteger calls = new AtomicInteger();

  private int next;
  private volatile long askedFor = -1;
  private volatile boolean ended;
  private volatile @Nullable Throwable failure;

  /** {@code tickets} has all that this executor will send, rising. */
  GradientUpload(
      WorkOrder order, long[] tickets, Transport.Connection connection, AtomicLong bytesSent) {
    attempt = order.attempt();
    this.tickets = tickets;
    this.connection = connection;
    this.bytesSent = bytesSent;
    finished = new AtomicReferenceArray<>(tickets.length);
    ticketLimit = new AtomicLong(order.ticketLimit());
  }

  void add(long ticket, PartialSum sum) {
    finished.set(Arrays.binarySearch(tickets, ticket), sum);
    send();
  }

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
    while (!ended && next < tickets.length) {
      PartialSum sum = finished.get(next);
      long ticket = tickets[next];
      if (sum == null) {
        return;
      }
      if (ticket >= ticketLimit.get()) {
        askForGrant(ticket);
        return;
      }
      finished.set(next++, null);
      push(ticket, sum);
    }
  }

  private void askForGrant(long ticket) {
    if (askedFor != ticket) {
      askedFor = ticket;
      connection.ask(
          new AwaitTicket(attempt, ticket),
          reply -> {
            if (reply instanceof AskAgain) {
              askedFor = -1;
            }
            goOn(reply);
          },
          cause -> failure = cause);
    }
  }

  private void push(long ticket, PartialSum sum) {
    bytesSent.addAndGet(sum.payload().bytes());
    connection.ask(
        new PushGradients(attempt, ticket, sum.times(), sum.payload()),
        reply -> {
          if (reply instanceof Granted) {
            sum.release();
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
