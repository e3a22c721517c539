package kindling.optim;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.LinkedHashMap;
import java.util.Map;
import java.util.OptionalDouble;
import kindling.DType;
import kindling.backend.Fused;
import kindling.backend.Heap;
import kindling.backend.Strided;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * Updates one weight, and holds the optimizer's state for it. The state of a half-precision weight
 * is F32, since squares and epsilon would round to zero in F16.
 */
abstract class Updater {
  static final String STEP = "step";
  static final String VELOCITY = "momentum_buffer";

  /** What may change from step to step. Without a momentum, the rule's own applies. */
  record Pace(double gradientScale, double rateFactor, OptionalDouble momentum) {}

  final Tensor weight;

  /** By PyTorch's names. */
  final Map<String, Tensor> state = new LinkedHashMap<>();

  /** The state's step count is a view of this, so it is never read from a device. */
  private final long[] steps = new long[1];

  Updater(Tensor weight) {
    this.weight = weight;
    state.put(STEP, Tensor.wrap(steps).squeeze().keep());
  }

  /** Changes the weight. The gradient has the buffers' dtype, and steps count from one. */
  abstract void update(Tensor gradient, Pace pace, long step);

  /** Whether there is a {@link #VELOCITY} only once a schedule has asked for momentum. */
  boolean velocityIsOptional() {
    return false;
  }

  final void step(Tensor gradient, Pace pace) {
    // A kernel writes the weight while it still reads the gradient.
    Tensor own = gradient.sharesMemory(weight) ? gradient.copy() : gradient;
    update(own.to(dtype()).contiguous(), pace, steps[0] + 1);
    steps[0]++;
    data(weight).storage().markWritten();
  }

  /** The buffer of this name, which starts as zeros. */
  final Tensor buffer(String name) {
    return state.computeIfAbsent(
        name,
        absent ->
            Heap.allocate(
                "the optimizer's state",
                () -> Tensor.on(weight.device(), dtype()).zeros(weight.shape()).keep()));
  }

  final Fused fused() {
    return data(weight).backend().fused();
  }

  /** The {@code g} of the kernels' formulas. */
  final Tensor decayed(Tensor gradient, double scale, double weightDecay) {
    return gradient.mul(scale).add(wideWeight().mul(weightDecay));
  }

  final Tensor wideWeight() {
    return weight.to(dtype());
  }

  private DType dtype() {
    return DType.promote(weight.dtype(), DType.F32);
  }

  static Strided data(Tensor tensor) {
    return TENSORS.data(tensor);
  }

  static @Nullable Strided dataIfAny(@Nullable Tensor tensor) {
    return tensor == null ? null : data(tensor);
  }
}
