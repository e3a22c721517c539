package kindling.optim.internal;

import java.util.List;
import kindling.tensor.Tensor;

/** Some parameters and their loss, seen as a function of one vector. No vector is ever changed. */
public interface SearchSpace<V> {
  /** A loss with its gradient. */
  record Slope<V>(double loss, V gradient) {}

  /** The parameters' present values. */
  V position();

  void moveTo(V point);

  /** At the parameters' present values. */
  Slope<V> evaluate();

  /** A weighted sum. */
  V combine(double[] weights, List<V> vectors);

  /** The F64 matrix of each left vector's inner product with each right one. */
  Tensor dots(List<V> left, List<V> right);
}
