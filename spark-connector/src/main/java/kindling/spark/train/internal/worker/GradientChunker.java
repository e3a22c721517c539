package kindling.spark.train.internal.worker;

import java.util.Arrays;
import java.util.BitSet;
import java.util.function.ObjIntConsumer;
import kindling.spark.train.internal.protocol.ChunkLayout;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.spark.train.internal.protocol.WorkerTimes;
import kindling.tensor.Tensor;
import kindling.train.internal.Meter;

/**
 * Takes one subtree's gradients as the backward pass finishes them, and gives each chunk to the
 * {@link GradientReducer} as soon as it is whole. So sending overlaps with computing.
 */
public final class GradientChunker implements ObjIntConsumer<Tensor> {
  private final GradientReducer reducer;
  private final Subtree part;
  private final ChunkLayout chunks;
  private final Meter meter;
  private final Tensor[] sums;
  private final BitSet present = new BitSet();
  private int next;

  GradientChunker(
      GradientReducer reducer, Subtree part, ChunkLayout chunks, int slots, Meter meter) {
    this.reducer = reducer;
    this.part = part;
    this.chunks = chunks;
    this.meter = meter;
    sums = new Tensor[slots + 1];
  }

  /**
   * Takes one slot's gradient. The meter counts the whole backward pass as compute time, so this
   * moves its own share to the exchange time.
   */
  @Override
  public void accept(Tensor sum, int slot) {
    sums[slot] = sum;
    present.set(slot);
    long start = System.nanoTime();
    while (next < chunks.count() - 1 && chunks.isWhole(next, present)) {
      pass(WorkerTimes.NONE);
    }
    long spent = System.nanoTime() - start;
    meter.compute -= spent;
    meter.exchange += spent;
  }

  /** The last chunk ends the step, so it waits until the pass has ended without an error. */
  void finish(WorkerTimes times) {
    pass(times);
  }

  private void pass(WorkerTimes times) {
    reducer.add(part, next, chunks.views(next, Arrays.asList(sums)), times);
    next++;
  }
}
