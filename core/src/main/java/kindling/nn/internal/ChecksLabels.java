package kindling.nn.internal;

import kindling.tensor.Tensor;

/**
 * A loss that can refuse a label on its own, so that a fit need not wait for the batch that holds
 * it.
 */
public interface ChecksLabels {
  /** Throws {@link BadLabel#error} if the label does not suit outputs like this one. */
  void check(double label, Tensor output);
}
