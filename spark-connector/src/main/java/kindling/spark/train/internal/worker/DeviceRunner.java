package kindling.spark.train.internal.worker;

import java.util.List;
import java.util.function.Function;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.tensor.Tensor;
import kindling.train.internal.Meter;
import kindling.train.internal.ShardGradient;
import kindling.train.internal.Sums;

/** Computes for a worker on one device. Weights come from the host, and sums go back to it. */
sealed interface DeviceRunner extends AutoCloseable permits CpuRunner, GpuRunner {
  /**
   * The summed gradients of each subtree that the order has to compute. They also go to that
   * subtree's chunker, as early as they can be. {@code feed} has the order's shards.
   */
  List<Sums> sums(
      ShardGradient gradient,
      WorkOrder order,
      List<Tensor> weights,
      BatchFeed feed,
      Meter meter,
      List<GradientChunker> chunkers);

  /** Runs a pass with no gradients, and gives that pass the weights on this device. */
  <T> T measure(WorkOrder order, List<Tensor> weights, Function<List<Tensor>, T> pass);

  /** Whether a shard's rows for a step are here already, so that its reader need not move. */
  default boolean holds(int shard, long step) {
    return false;
  }

  /** Gives up the rows that are held, for good. Returns whether that made any room. */
  default boolean evictRows() {
    return false;
  }

  @Override
  default void close() {}
}
