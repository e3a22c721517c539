package kindling.spark.train.internal.protocol;

import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import kindling.Layout;
import kindling.nn.internal.Plan;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import kindling.train.internal.Sums;

/**
 * Cuts a step's {@link Sums}, and the weights, into messages far below any of Spark's size limits.
 * The last layer comes first, as it does in the backward pass.
 */
public final class ChunkLayout {
  public final long bytes;

  /** The count of the totals, whose size depends on the loss. */
  private static final long WHOLE = -1;

  private record Segment(int tensor, long start, long count) {}

  private final List<List<Segment>> chunks = new ArrayList<>();

  /**
   * For the weights that are not frozen, and for a step's sums, whose last chunk also has the
   * totals.
   */
  public static ChunkLayout ofTrained(Plan plan, long bytes) {
    return new ChunkLayout(plan, bytes, false);
  }

  static ChunkLayout ofFrozen(Plan plan, long bytes) {
    return new ChunkLayout(plan, bytes, true);
  }

  private ChunkLayout(Plan plan, long bytes, boolean frozen) {
    this.bytes = bytes;
    long capacity = bytes / plan.dtype().bytes();
    List<Segment> chunk = new ArrayList<>();
    long room = capacity;
    for (int slot = plan.slots().size() - 1; slot >= 0; slot--) {
      Plan.Slot declared = plan.slots().get(slot);
      long size = declared.frozen() == frozen ? Layout.of(declared.heldSizes()).count() : 0;
      for (long start = 0; start < size; ) {
        if (room == 0) {
          chunks.add(chunk);
          chunk = new ArrayList<>();
          room = capacity;
        }
        long count = Math.min(room, size - start);
        chunk.add(new Segment(slot, start, count));
        start += count;
        room -= count;
      }
    }
    if (!frozen) {
      chunk.add(new Segment(plan.slots().size(), 0, WHOLE));
    }
    if (!chunk.isEmpty()) {
      chunks.add(chunk);
    }
  }

  public int count() {
    return chunks.size();
  }

  /**
   * Flat views of one chunk of dense tensors: a step's sums, or the weights, which have no totals.
   */
  public List<Tensor> views(int chunk, List<Tensor> tensors) {
    List<Tensor> views = new ArrayList<>();
    for (Segment segment : chunks.get(chunk)) {
      if (segment.tensor() < tensors.size()) {
        Tensor tensor = tensors.get(segment.tensor());
        long count = segment.count() == WHOLE ? tensor.numel() : segment.count();
        views.add(TensorMemory.flatView(tensor, segment.start(), count));
      }
    }
    return views;
  }

  /** Whether every tensor that has a part in the chunk is among these. */
  public boolean isWhole(int chunk, BitSet tensors) {
    return chunks.get(chunk).stream().allMatch(segment -> tensors.get(segment.tensor()));
  }
}
