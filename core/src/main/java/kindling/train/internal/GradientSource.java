package kindling.train.internal;

import java.util.List;
import kindling.tensor.Tensor;

/** Where the loop gets each step's gradient. */
public interface GradientSource {
  Lanes lanes();

  /**
   * The sums over all shards of a step, counted from zero, at these values of the network's slots.
   */
  Sums sums(long step, List<Tensor> values);
}
