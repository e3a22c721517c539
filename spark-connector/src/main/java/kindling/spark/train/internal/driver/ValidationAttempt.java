package kindling.spark.train.internal.driver;

import java.util.ArrayList;
import java.util.List;
import kindling.spark.train.internal.protocol.FlatMeasures;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest.PushMeasures;
import kindling.spark.train.internal.transport.Transport.Call;
import kindling.train.internal.Measures;
import kindling.train.internal.ShardMeasures;

/**
 * One attempt at a validation. A shard's ticket is its place among the shards that were missing
 * when the attempt began. One ticket is granted at a time, so the driver holds only one shard's
 * metrics besides the total.
 */
final class ValidationAttempt extends Attempt {
  /** The shards that have been merged so far, which the next attempt need not measure again. */
  static final class Merged {
    private final ShardMeasures how;
    private int shards;
    private Measures total = Measures.NONE;

    Merged(ShardMeasures how) {
      this.how = how;
    }

    Measures total() {
      return total;
    }
  }

  private final Merged merged;

  /** The worker of each ticket. */
  private final List<Long> owners = new ArrayList<>();

  private double[] arriving = {};
  private int nextTicket;

  ValidationAttempt(WorkOrder.Header header, ShardAssignment assignment, Merged merged) {
    super(header, assignment);
    this.merged = merged;
    for (int shard = merged.shards; shard < assignment.shards(); shard++) {
      Subtree one = new Subtree(subtrees.size(), shard, shard + 1);
      long worker = assignment.workers()[shard];
      subtrees.add(one);
      owners.add(worker);
      shares
          .computeIfAbsent(worker, unused -> new Share(new ArrayList<>(), List.of()))
          .toSend()
          .add(one);
    }
  }

  /** Takes a run of the next shard's values, and merges the shard when it is whole. */
  void push(PushMeasures push, Call call) {
    if (push.offset() == 0) {
      arriving = new double[push.length()];
    }
    System.arraycopy(push.values(), 0, arriving, push.offset(), push.values().length);
    boolean whole = push.offset() + push.values().length == arriving.length;
    nextTicket += whole ? 1 : 0;
    // The reply goes first, because the merge is the user's code and may throw.
    grant(call);
    if (whole) {
      merged.total = merged.how.merge(merged.total, FlatMeasures.unflatten(arriving));
      merged.shards++;
      grantNewestTicket();
    }
  }

  @Override
  long ticketLimit() {
    return nextTicket + 1L;
  }

  @Override
  boolean needs(long worker) {
    return owners.lastIndexOf(worker) >= nextTicket;
  }

  @Override
  List<Long> awaited() {
    return List.of(owners.get(nextTicket));
  }

  @Override
  boolean isComplete() {
    return nextTicket == subtrees.size();
  }
}
