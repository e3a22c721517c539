package kindling.spark.train.internal.driver;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import kindling.spark.train.internal.exchange.RowSum;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.DriverReply.Granted;
import kindling.spark.train.internal.protocol.Roster;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest.PushRows;
import kindling.spark.train.internal.transport.Transport.Call;
import org.jspecify.annotations.Nullable;

/**
 * One attempt at a step or a validation: which worker computes what, and which tickets have been
 * granted. {@link WorkOrder} explains the tickets.
 */
abstract sealed class Attempt permits StepAttempt, ValidationAttempt, OutputsAttempt {
  /**
   * The subtrees of one worker's {@link WorkOrder}. The workers of one executor may share {@code
   * toSend}.
   */
  record Share(List<Subtree> toSend, List<Subtree> toCompute) {}

  final WorkOrder.Header header;

  /** The subtrees that the driver gets, in the order of their indices. */
  final List<Subtree> subtrees = new ArrayList<>();

  /** The shares of the workers that have not got their orders yet. */
  final Map<Long, Share> shares = new HashMap<>();

  final RowSum rows = new RowSum();

  /** The calls that wait for a ticket, by that ticket. */
  private final Map<Long, Call> waiting = new HashMap<>();

  private final ShardAssignment assignment;

  /** The rank of each worker's executor. It is made when first needed, from the shares. */
  private final Map<Long, Integer> ranks = new HashMap<>();

  private final List<Long> executors = new ArrayList<>();
  private @Nullable Roster roster;

  Attempt(WorkOrder.Header header, ShardAssignment assignment) {
    this.header = header;
    this.assignment = assignment;
  }

  /** The executors that take part, by rank. Call it before any order is taken. */
  final List<Long> executors() {
    if (executors.isEmpty()) {
      Map<Long, Integer> ofExecutors = new LinkedHashMap<>();
      for (int shard = 0; shard < assignment.shards(); shard++) {
        if (shares.containsKey(assignment.workers()[shard])) {
          ofExecutors.putIfAbsent(assignment.executors()[shard], ofExecutors.size());
          ranks.put(assignment.workers()[shard], ofExecutors.get(assignment.executors()[shard]));
        }
      }
      executors.addAll(ofExecutors.keySet());
    }
    return executors;
  }

  final int rankOf(long worker) {
    return requireNonNull(ranks.get(worker));
  }

  /** The subtrees of a {@link Roster}. Only a step has any. */
  List<Subtree> subtreesByRank() {
    return List.of();
  }

  void exchangeAmong(Roster peers) {
    roster = peers;
  }

  /** Null in a star. */
  final @Nullable Roster roster() {
    return roster;
  }

  /** Hands out a worker's order, once. */
  final @Nullable WorkOrder takeOrder(long worker, boolean withRoster) {
    Share own = shares.remove(worker);
    return own == null
        ? null
        : new WorkOrder(
            header,
            ticketLimit(),
            subtrees.size(),
            own.toSend(),
            own.toCompute(),
            roster == null ? WorkOrder.STAR : rankOf(worker),
            withRoster ? roster : null);
  }

  void pushRows(PushRows push, Call call) {
    rows.add(push);
    grant(call);
  }

  final void awaitTicket(long ticket, Call call) {
    if (ticket < ticketLimit()) {
      grant(call);
    } else {
      waiting.put(ticket, call);
    }
  }

  final void grant(Call call) {
    call.reply(new Granted(ticketLimit()));
  }

  /** Answers whoever waits for the ticket that has just been granted. */
  final void grantNewestTicket() {
    Call due = waiting.remove(ticketLimit() - 1);
    if (due != null) {
      grant(due);
    }
  }

  /** Answers all who wait for a ticket, without granting it. */
  final void replyToWaiting(DriverReply reply) {
    waiting.values().forEach(call -> call.reply(reply));
    waiting.clear();
  }

  /** Answers every call that is still held. */
  void abandon(DriverReply reply) {
    replyToWaiting(reply);
  }

  /** Tickets below it are granted. */
  abstract long ticketLimit();

  /** Whether the attempt cannot end without this worker. */
  abstract boolean needs(long worker);

  /** The workers that compute the chunk or the shard whose ticket is next. */
  abstract List<Long> awaited();

  abstract boolean isComplete();
}
