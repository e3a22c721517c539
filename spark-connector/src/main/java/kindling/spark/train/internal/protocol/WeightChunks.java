package kindling.spark.train.internal.protocol;

import java.util.List;
import kindling.Layout;
import kindling.nn.internal.Plan;
import kindling.tensor.Tensor;

/** The chunks of all weights, numbered through the trained ones and then the frozen ones. */
public record WeightChunks(ChunkLayout trained, ChunkLayout frozen) {
  private static final int PEER_CHUNKS = 64;
  private static final int LEAST_PEER_BYTES = 15 << 10;

  public static WeightChunks of(Plan plan, long chunkBytes) {
    return new WeightChunks(
        ChunkLayout.ofTrained(plan, chunkBytes), ChunkLayout.ofFrozen(plan, chunkBytes));
  }

  /**
   * Smaller ones, because a chunk goes from executor to executor, and only whole chunks are passed
   * on.
   */
  public static WeightChunks amongPeers(Plan plan, long mostBytes) {
    return new WeightChunks(
        ChunkLayout.ofTrained(plan, peerBytes(plan, false, mostBytes)),
        ChunkLayout.ofFrozen(plan, peerBytes(plan, true, mostBytes)));
  }

  private static long peerBytes(Plan plan, boolean frozen, long mostBytes) {
    long values =
        plan.slots().stream()
            .filter(slot -> slot.frozen() == frozen)
            .mapToLong(slot -> Layout.of(slot.heldSizes()).count())
            .sum();
    // Just under a power of two, so that a chunk and its header fill a buffer.
    long bytes = Long.highestOneBit(values * plan.dtype().bytes() / PEER_CHUNKS) / 32 * 31;
    return Math.min(mostBytes, Math.max(LEAST_PEER_BYTES, bytes));
  }

  public long largestBytes() {
    return Math.max(trained.bytes, frozen.bytes);
  }

  public List<Tensor> views(int chunk, List<Tensor> weights) {
    return chunk < trained.count()
        ? trained.views(chunk, weights)
        : frozen.views(chunk - trained.count(), weights);
  }
}
