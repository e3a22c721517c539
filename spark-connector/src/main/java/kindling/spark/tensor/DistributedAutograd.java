package kindling.spark.tensor;

import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import kindling.KindlingException;
import kindling.spark.tensor.internal.gradients.BackwardPass;
import kindling.spark.tensor.internal.operations.GradientTape;
import kindling.tensor.Tensor;
import kindling.tensor.ValueAndGrad;
import kindling.tensor.internal.TensorAccess;

/**
 * Gradients of distributed expressions as returned values, as {@link Autograd} gives them. Each
 * call runs jobs, and stores nothing on its inputs.
 */
public final class DistributedAutograd {
  private DistributedAutograd() {}

  /** The gradient of a one-element output by one input. */
  public static DistributedTensor grad(DistributedTensor output, DistributedTensor input) {
    return grad(output, List.of(input)).get(0);
  }

  /** Zeros for an input that the output does not depend on. */
  public static List<DistributedTensor> grad(
      DistributedTensor output, List<DistributedTensor> inputs) {
    GradientTape.nodeOf("grad", "output", output);
    BackwardPass.Result result =
        BackwardPass.toInputs("grad", output, inputs, false).compute(List.of());
    return inputs.stream().map(result::gradient).toList();
  }

  /** The gradient by a local tensor. */
  public static Tensor grad(DistributedTensor output, Tensor input) {
    GradientTape.nodeOf("grad", "output", output);
    if (!input.requiresGrad()) {
      throw new KindlingException(
          "grad: the input has no gradient history; call requireGrad() on it first");
    }
    return BackwardPass.toInputs("grad", output, List.of(), true)
        .compute(List.of())
        .localGradients(List.of(input))
        .get(0);
  }

  /** A one-element function's value and gradient at a point, from one forward pass. */
  public static ValueAndGrad<DistributedTensor> valueAndGrad(
      DistributedTensor point, UnaryOperator<DistributedTensor> function) {
    ValueAndGrad<Map<String, DistributedTensor>> named =
        valueAndGrads(Map.of("x", point), x -> function.apply(Objects.requireNonNull(x.get("x"))));
    return TensorAccess.TENSORS.valueAndGrad(
        named.value(), Objects.requireNonNull(named.grad().get("x")));
  }

  /**
   * The same for an output that is built already, by some of the tensors that it was built from.
   */
  public static ValueAndGrad<List<DistributedTensor>> valueAndGrad(
      DistributedTensor output, List<DistributedTensor> inputs) {
    BackwardPass.Result result =
        BackwardPass.toInputs("valueAndGrad", output, inputs, false).compute(List.of(output));
    return TensorAccess.TENSORS.valueAndGrad(
        result.values().get(0), inputs.stream().map(result::gradient).toList());
  }

  /** The same for a function of named parameters. */
  public static ValueAndGrad<Map<String, DistributedTensor>> valueAndGrads(
      Map<String, DistributedTensor> parameters,
      Function<Map<String, DistributedTensor>, DistributedTensor> function) {
    Map<String, DistributedTensor> tracked = new LinkedHashMap<>();
    parameters.forEach((name, value) -> tracked.put(name, value.detach().requireGrad()));
    DistributedTensor value =
        TensorAccess.TENSORS.recording(() -> function.apply(Collections.unmodifiableMap(tracked)));
    ValueAndGrad<List<DistributedTensor>> found =
        valueAndGrad(value, List.copyOf(tracked.values()));
    Iterator<DistributedTensor> each = found.grad().iterator();
    Map<String, DistributedTensor> gradients = new LinkedHashMap<>();
    tracked.keySet().forEach(name -> gradients.put(name, each.next()));
    return TensorAccess.TENSORS.valueAndGrad(found.value(), Collections.unmodifiableMap(gradients));
  }
}
