package kindling.spark.train.internal.worker;

import java.util.ArrayList;
import java.util.List;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.WorkerTimes;
import kindling.tensor.MemoryScope;
import kindling.tensor.Tensor;
import kindling.train.internal.Sums;
import org.jspecify.annotations.Nullable;

/**
 * One chunk of a subtree's sum.
 *
 * @param times of the subtree's workers, on the last chunk
 * @param onRead null if the tensors were made here and may be overwritten. Otherwise they are a
 *     worker's, whose backward pass may still read them, and this runs once nothing here needs
 *     them.
 */
record PartialSum(List<Tensor> tensors, WorkerTimes times, @Nullable Runnable onRead) {
  /** Uses both up. Addition commutes, so either may be the left one. */
  PartialSum plus(PartialSum other) {
    if (onRead != null && other.onRead == null) {
      return other.plus(this);
    }
    List<Tensor> sum = new ArrayList<>();
    try (MemoryScope ignored = MemoryScope.open()) {
      for (int i = 0; i < tensors.size(); i++) {
        Tensor term = other.tensors.get(i);
        sum.add(onRead == null ? tensors.get(i).addInPlace(term) : tensors.get(i).add(term).keep());
      }
    }
    if (onRead != null) {
      release();
    }
    other.release();
    return new PartialSum(sum, times.plus(other.times), null);
  }

  Payload payload() {
    return new Payload.Shared(tensors);
  }

  void release() {
    if (onRead == null) {
      new Sums(tensors).release();
    } else {
      onRead.run();
    }
  }
}
