package kindling.spark.tensor.internal.fusion;

import java.io.Serializable;
import java.util.List;
import kindling.tensor.Tensor;

/** A reduction of a block that can take it in strips, and never needs it whole. */
public interface StripReduction extends Serializable {
  /** Whether positions along this axis are combined. */
  boolean reduces(int axis);

  Tensor[] partial(Tensor strip);

  /** The block's result, from those of its consecutive strips along an axis. */
  Tensor[] merge(List<Tensor[]> partials, int axis);
}
