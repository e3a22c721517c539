package kindling.spark.train.internal.exchange;

import java.util.List;
import kindling.spark.train.internal.protocol.ChunkLayout;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import kindling.train.internal.Sums;

/**
 * Adds the tree's two halves straight into the total, and checks it in the same pass. It holds on
 * to the left half until the right one comes, so it is for workers in the same JVM.
 */
public final class TwoHalvesSum implements GradientSum {
  private final ChunkLayout chunks;
  private final Sums total;
  private Payload left = Payload.NONE;
  private boolean finite = true;

  public TwoHalvesSum(ChunkLayout chunks, Sums total) {
    this.chunks = chunks;
    this.total = total;
  }

  @Override
  public boolean add(int chunk, Subtree subtree, Payload sums) {
    if (subtree.index() == 0) {
      left = sums;
      return false;
    }
    List<Tensor> places = chunks.views(chunk, total.tensors());
    List<Tensor> first = left.tensors();
    List<Tensor> second = sums.tensors();
    for (int i = 0; i < places.size(); i++) {
      finite &= TensorMemory.addAndCheck(places.get(i), first.get(i), second.get(i));
    }
    return true;
  }

  @Override
  public boolean isChecked() {
    return finite;
  }
}
