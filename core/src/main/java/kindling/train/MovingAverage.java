package kindling.train;

import java.util.List;
import java.util.stream.IntStream;
import kindling.backend.Heap;
import kindling.backend.Scope;
import kindling.nn.internal.Plan;
import kindling.tensor.Tensor;

/** The exponential moving average of a fit's weights; see {@link Trainer#movingAverage}. */
final class MovingAverage {
  /** Until the decay takes over, the average is over about the last ninth of the steps. */
  private static final double EARLY = 9;

  private final double decay;
  private final List<Tensor> values;
  private final List<Tensor> average;
  private final int[] changing;

  /**
   * Follows the tensors {@code values}, and starts as a copy of {@code first}. A sparse table is
   * its own average.
   */
  MovingAverage(double decay, List<Plan.Slot> slots, List<Tensor> values, List<Tensor> first) {
    this.decay = decay;
    this.values = values;
    changing =
        IntStream.range(0, slots.size())
            .filter(slot -> !slots.get(slot).frozen() && !slots.get(slot).sparse())
            .toArray();
    average =
        Heap.allocate(
            "a moving average of the weights",
            () ->
                IntStream.range(0, values.size())
                    .mapToObj(
                        slot ->
                            slots.get(slot).sparse()
                                ? values.get(slot)
                                : values.get(slot).copy().keep())
                    .toList());
    for (int slot : changing) {
      try (Scope ignored = Scope.open()) {
        average.get(slot).copyInPlace(first.get(slot).to(values.get(slot).device()));
      }
    }
  }

  List<Tensor> tensors() {
    return average;
  }

  /** Takes in the weights after a step, which is counted from 1. */
  void update(long step) {
    double share = Math.max(1 - decay, EARLY / (EARLY + (double) step));
    for (int slot : changing) {
      try (Scope ignored = Scope.open()) {
        average.get(slot).addInPlace(values.get(slot).sub(average.get(slot)).mul(share));
      }
    }
  }

  /**
   * Runs work while the weights' own tensors hold the average. Spark's workers tell new weights
   * from old ones by the writes to those tensors.
   */
  void lend(Runnable work) {
    swap();
    try {
      work.run();
    } finally {
      swap();
    }
  }

  private void swap() {
    for (int slot : changing) {
      try (Scope ignored = Scope.open()) {
        Tensor held = values.get(slot).copy();
        values.get(slot).copyInPlace(average.get(slot));
        average.get(slot).copyInPlace(held);
      }
    }
  }
}
