package kindling.optim;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.OptionalDouble;
import kindling.DType;
import kindling.backend.Fused;
import kindling.backend.Heap;
import kindling.backend.Strided;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;
import kindling.tensor.internal.ChosenRows;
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

  /**
   * Changes a part of the weight. The gradient has the buffers' dtype, and steps count from one.
   */
  abstract void update(Part part, Tensor gradient, Pace pace, long step);

  /** Whether there is a {@link #VELOCITY} only once a schedule has asked for momentum. */
  boolean velocityIsOptional() {
    return false;
  }

  final void step(Tensor gradient, Pace pace) {
    // A kernel writes the weight while it still reads the gradient.
    Tensor own = gradient.sharesMemory(weight) ? gradient.copy() : gradient;
    update(new Part(null), own.to(dtype()).contiguous(), pace, steps[0] + 1);
    steps[0]++;
    data(weight).storage().markWritten();
  }

  /** Changes the gradient's rows alone, of the weight and of its state. */
  final void step(SparseRows gradient, Pace pace) {
    ChosenRows rows = new ChosenRows(gradient.ids(), weight.device());
    Part part = new Part(rows);
    update(part, gradient.values().to(dtype()).contiguous(), pace, steps[0] + 1);
    steps[0]++;
    rows.write(part.weight, weight);
    part.copies.forEach((name, copy) -> rows.write(copy, buffer(name)));
  }

  /** The buffer of this name, which starts as zeros. */
  @CanIgnoreReturnValue
  final Tensor buffer(String name) {
    Tensor known = state.get(name);
    return known != null ? known : buffer(name, weight.shape());
  }

  @CanIgnoreReturnValue
  final Tensor buffer(String name, long[] shape) {
    return state.computeIfAbsent(
        name,
        absent ->
            Heap.allocate(
                "the optimizer's state",
                () -> Tensor.on(weight.device(), dtype()).zeros(shape).keep()));
  }

  /** What one update changes: the weight and its state, or copies of some of their rows. */
  final class Part {
    private final @Nullable ChosenRows rows;
    private final Tensor weight;
    private final Map<String, Tensor> copies = new HashMap<>();

    private Part(@Nullable ChosenRows rows) {
      this.rows = rows;
      weight = rows == null ? Updater.this.weight : rows.read(Updater.this.weight);
    }

    boolean isSparse() {
      return rows != null;
    }

    /** A sparse table has no weight decay, since that would change all its rows. */
    double decay(double weightDecay) {
      return isSparse() ? 0 : weightDecay;
    }

    Tensor weight() {
      return weight;
    }

    Tensor wideWeight() {
      return weight.to(dtype());
    }

    Tensor buffer(String name) {
      Tensor whole = Updater.this.buffer(name);
      ChosenRows chosen = rows;
      return chosen == null ? whole : copies.computeIfAbsent(name, absent -> chosen.read(whole));
    }

    /** The {@code g} of the kernels' formulas. */
    Tensor decayed(Tensor gradient, double scale, double weightDecay) {
      return gradient.mul(scale).add(wideWeight().mul(weightDecay));
    }
  }

  final Fused fused() {
    return data(weight).backend().fused();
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
