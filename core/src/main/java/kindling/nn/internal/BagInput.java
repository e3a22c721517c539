package kindling.nn.internal;

import org.jspecify.annotations.Nullable;

/**
 * An input that only {@code embeddingBag} or {@code sparseLinear} layers read, and that they get
 * unchanged. Its rows may have any length, whatever the lengths of other inputs.
 */
public sealed interface BagInput {
  /** The id that fills up a short row, and is part of no bag. */
  long NO_ID = -1;

  record Ids() implements BagInput {}

  /**
   * A weight for each id of a bag.
   *
   * @param ids the input with those ids; null if a layer computes them
   */
  record Weights(@Nullable String ids) implements BagInput {}

  /** Vectors of this size, which may come as pairs of an index and a value. */
  record SparseVectors(long size) implements BagInput {}
}
