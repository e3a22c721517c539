package kindling.onnx.internal.ops;

import kindling.Device;
import kindling.tensor.Tensor;
import kindling.tensor.internal.DropoutMask;

/**
 * What a run of a graph provides besides its inputs. By itself it has no seed and no statistics.
 */
@FunctionalInterface
public interface Environment {
  /** Stands for an axis that is not known. */
  int ANY_AXIS = -1;

  Device device();

  /** Uniform or standard normal values. {@code rowAxis} counts the rows of the batch. */
  default Tensor random(boolean normal, long[] shape, int rowAxis) {
    throw new Lacking("a seed for its random numbers; give run an Rng");
  }

  /** Zero with probability p, and otherwise {@code 1 / (1 - p)}. */
  default DropoutMask dropoutMask(double p, long[] shape, int rowAxis) {
    Tensor draws = random(false, shape, rowAxis);
    return DropoutMask.given(DropoutMask.fromDraws(draws, p, draws.dtype()));
  }

  /** Whether only the graph's outputs will be read, so that other values may be freed early. */
  default boolean onlyScores() {
    return false;
  }

  /** Whether a running statistic of this name may change now. */
  default boolean tracks(String statistic) {
    return false;
  }

  /** Moves a statistic that is {@linkplain #tracks tracked} a part of the way to a value. */
  default void move(String statistic, Tensor toward, double part) {}
}
