package kindling.spark.train.internal.driver;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest.PushRows;
import kindling.spark.train.internal.transport.Transport.Call;

/**
 * One attempt at gathering a batch's outputs, for a {@link WholeBatchLoss}. It needs no tickets.
 */
final class OutputsAttempt extends Attempt {
  /** The worker of each shard that has not been sent whole. */
  private final Map<Integer, Long> missing = new HashMap<>();

  OutputsAttempt(WorkOrder.Header header, ShardAssignment assignment) {
    super(header, assignment);
    for (int shard = 0; shard < assignment.shards(); shard++) {
      long worker = assignment.workers()[shard];
      missing.put(shard, worker);
      shares
          .computeIfAbsent(worker, unused -> new Share(List.of(), new ArrayList<>()))
          .toCompute()
          .add(new Subtree(0, shard, shard + 1));
    }
  }

  @Override
  void pushRows(PushRows push, Call call) {
    super.pushRows(push, call);
    if (push.last()) {
      missing.remove(push.start());
    }
  }

  @Override
  long ticketLimit() {
    return 0;
  }

  @Override
  boolean needs(long worker) {
    return missing.containsValue(worker);
  }

  @Override
  List<Long> awaited() {
    return missing.values().stream().distinct().toList();
  }

  @Override
  boolean isComplete() {
    return missing.isEmpty();
  }
}
