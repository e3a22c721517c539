package kindling.tensor.internal;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.List;
import java.util.function.Supplier;
import kindling.backend.cpu.PackedWeights;
import kindling.tensor.Tensor;

/** Tensors that many passes read, so that the CPU's kernels keep their {@link PackedWeights}. */
public final class FixedWeights {
  private final PackedWeights packed;

  private FixedWeights(PackedWeights packed) {
    this.packed = packed;
  }

  /** For as long as the result is held. */
  public static FixedWeights lasting(List<Tensor> weights) {
    return new FixedWeights(PackedWeights.lasting(weights.stream().map(TENSORS::data).toList()));
  }

  /** For one step or call. */
  public static FixedWeights brief(List<Tensor> weights) {
    return new FixedWeights(PackedWeights.brief(weights.stream().map(TENSORS::data).toList()));
  }

  /** Runs some passes on this thread. Other threads may do so at the same time. */
  public <T> T during(Supplier<T> passes) {
    return packed.during(passes);
  }
}
