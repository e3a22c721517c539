package kindling.spark.tensor.internal.operations;

import java.util.ArrayList;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import kindling.DType;
import kindling.Device;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaRDD;
import scala.Tuple2;

/**
 * Joins blocks into one tensor on the driver. A task in the driver's own JVM, as in local mode,
 * copies its blocks straight into place: Spark's way for a task's result copies them several times.
 */
final class BlockCollector {
  /** The tensors that are being filled. Only tasks in the driver's JVM find any. */
  private static final Map<UUID, Tensor> DESTINATIONS = new ConcurrentHashMap<>();

  private BlockCollector() {}

  static Tensor collect(JavaRDD<Tensor> blocks, Grid grid, BlockRuns runs, DType dtype) {
    Tensor whole = Tensor.on(Device.CPU, dtype).zeros(grid.shape()).keep();
    UUID key = UUID.randomUUID();
    DESTINATIONS.put(key, whole);
    try {
      blocks
          .mapPartitionsWithIndex(
              (partition, own) -> placeOrSend(key, grid, runs.start(partition), own), false)
          .collect()
          .forEach(sent -> place(whole, grid, sent._1(), sent._2()));
      return whole;
    } finally {
      DESTINATIONS.remove(key);
    }
  }

  private static Iterator<Tuple2<Integer, Tensor>> placeOrSend(
      UUID key, Grid grid, int first, Iterator<Tensor> blocks) {
    Tensor whole = DESTINATIONS.get(key);
    List<Tuple2<Integer, Tensor>> sent = new ArrayList<>();
    for (int number = first; blocks.hasNext(); number++) {
      if (whole == null) {
        sent.add(new Tuple2<>(number, blocks.next().to(Device.CPU)));
      } else {
        place(whole, grid, number, blocks.next());
      }
    }
    return sent.iterator();
  }

  private static void place(Tensor whole, Grid grid, int number, Tensor block) {
    grid.region(whole, grid.index(number)).copyInPlace(block.to(Device.CPU));
  }
}
