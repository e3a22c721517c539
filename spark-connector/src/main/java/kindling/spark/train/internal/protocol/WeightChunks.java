package kindling.spark.train.internal.protocol;

import java.util.List;
import kindling.nn.internal.Plan;
import kindling.tensor.Tensor;

/** The chunks of all weights, numbered through the trained ones and then the frozen ones. */
public record WeightChunks(ChunkLayout trained, ChunkLayout frozen) {
  public static WeightChunks of(Plan plan, long chunkBytes) {
    return new WeightChunks(
        ChunkLayout.ofTrained(plan, chunkBytes), ChunkLayout.ofFrozen(plan, chunkBytes));
  }

  public List<Tensor> views(int chunk, List<Tensor> weights) {
    return chunk < trained.count()
        ? trained.views(chunk, weights)
        : frozen.views(chunk - trained.count(), weights);
  }
}
