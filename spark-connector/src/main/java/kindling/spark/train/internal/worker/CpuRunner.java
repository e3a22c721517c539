package kindling.spark.train.internal.worker;

import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.tensor.Tensor;
import kindling.train.internal.Meter;
import kindling.train.internal.ShardGradient;
import kindling.train.internal.Sums;

/** Computes on the weights where they are. */
record CpuRunner() implements DeviceRunner {
  @Override
  public List<Sums> sums(
      ShardGradient gradient,
      WorkOrder order,
      List<Tensor> weights,
      BatchFeed feed,
      Meter meter,
      List<GradientChunker> chunkers) {
    ShardGradient.Rows batches = (batch, shard) -> feed.before(batch, shard, true).batch(batch);
    List<Sums> sums = new ArrayList<>();
    for (Subtree part : order.toCompute()) {
      sums.add(
          gradient.sum(
              order.header().batches(),
              part.start(),
              part.end(),
              weights,
              batches,
              meter,
              chunkers.get(sums.size())));
    }
    return sums;
  }

  @Override
  public <T> T measure(WorkOrder order, List<Tensor> weights, Function<List<Tensor>, T> pass) {
    return pass.apply(weights);
  }
}
