package kindling.spark.train.internal.exchange;

import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.Subtree;

/** Adds a step's gradients, a chunk at a time, into the step's total. */
public interface GradientSum {
  /**
   * Takes one chunk of one subtree's sums. Chunks come in order, and within each the subtrees.
   *
   * @return whether every payload so far has been read, so that its sender may reuse the memory
   */
  boolean add(int chunk, Subtree subtree, Payload sums);

  /** Whether every sum so far has been seen to be finite. */
  default boolean isChecked() {
    return false;
  }
}
