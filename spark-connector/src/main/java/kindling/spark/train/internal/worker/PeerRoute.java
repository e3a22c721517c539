package kindling.spark.train.internal.worker;

import java.util.Comparator;
import java.util.PriorityQueue;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Consumer;
import kindling.spark.train.internal.exchange.PeerTree;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.PortAddress;
import kindling.spark.train.internal.protocol.Roster;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest;
import kindling.spark.train.internal.protocol.WorkerRequest.PushPartial;
import kindling.spark.train.internal.protocol.WorkerRequest.ReportUnreachable;
import kindling.spark.train.internal.transport.PeerPort;
import kindling.spark.train.internal.transport.Transport;

/**
 * An executor's way to its peers in one attempt. If one cannot be reached, it tells the driver,
 * which then ends the attempt.
 */
final class PeerRoute {
  /**
   * Chunks under way for each hop. With many more, late chunks would fill the links while the
   * driver waits for early ones.
   */
  private static final int CHUNKS_PER_HOP = 4;

  private static final int MOST_UNANSWERED = 6;

  private record Queued(int rank, PushPartial push, PartialSum sum) {}

  private final PeerPort port;
  private final Roster roster;
  private final WorkOrder order;
  private final Transport.Connection driver;
  private final AtomicBoolean reported = new AtomicBoolean();

  /** How many chunks of weights to ask for at once: enough for the way through the whole tree. */
  final int ahead;

  /**
   * The earliest chunk goes first, since the driver needs it first. Its monitor guards the count
   * too.
   */
  private final PriorityQueue<Queued> unsent =
      new PriorityQueue<>(Comparator.comparingInt(queued -> queued.push().chunk()));

  private int unanswered;

  PeerRoute(PeerPort port, Roster roster, WorkOrder order, Transport.Connection driver) {
    this.port = port;
    this.roster = roster;
    this.order = order;
    this.driver = driver;
    int depth = Integer.SIZE - Integer.numberOfLeadingZeros(roster.ports().size() - 1);
    ahead = CHUNKS_PER_HOP * (depth + 1);
  }

  /** The rank that has a chunk of the weights for this executor, or {@link PeerTree#DRIVER}. */
  int source(int chunk) {
    return PeerTree.source(order.rank(), roster.ports().size(), chunk);
  }

  Subtree whole() {
    return new Subtree(0, 0, roster.subtrees().get(roster.subtrees().size() - 1).end());
  }

  /** Whether this executor sends the chunk's total to the driver. */
  boolean owns(int chunk) {
    return adds(whole(), chunk);
  }

  boolean adds(Subtree node, int chunk) {
    return PeerTree.site(roster, node.start(), node.end(), chunk) == order.rank();
  }

  /** Sends the sum of one half of a node to the executor that adds there. */
  void send(Subtree node, Subtree half, int chunk, PartialSum sum) {
    PushPartial push =
        new PushPartial(
            order.attempt(), chunk, half.start(), half.end(), sum.times(), sum.payload());
    synchronized (unsent) {
      unsent.add(new Queued(PeerTree.site(roster, node.start(), node.end(), chunk), push, sum));
    }
    sendNext(0);
  }

  private void sendNext(int answered) {
    Queued next;
    synchronized (unsent) {
      unanswered -= answered;
      if (unanswered == MOST_UNANSWERED || unsent.isEmpty()) {
        return;
      }
      next = unsent.remove();
      unanswered++;
    }
    ask(
        next.rank(),
        next.push(),
        reply -> {
          next.sum().release();
          if (reply instanceof DriverReply.Noted) {
            sendNext(1);
          }
        });
  }

  void ask(int rank, WorkerRequest request, Consumer<DriverReply> onReply) {
    PortAddress peer = roster.ports().get(rank);
    port.ask(
        peer,
        request,
        onReply,
        cause -> {
          if (!reported.getAndSet(true)) {
            String what = port.address.host() + " cannot reach " + peer + ": " + cause;
            // A failure of the driver's connection shows in the workers' own requests.
            driver.ask(new ReportUnreachable(order.attempt(), what), reply -> {}, failure -> {});
          }
        });
  }
}
