package kindling.nn.internal.graph;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import kindling.backend.Scope;
import kindling.tensor.Autograd;
import kindling.tensor.GradOptions;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * A part of a training pass that keeps only its input, and runs again when its gradients are
 * needed.
 */
final class Recomputation {
  private final ForwardContext context;
  private final Tensor input;
  private final UnaryOperator<Tensor> part;
  private final ForwardContext.Moment start;

  /** The weights that the part reads and that need a gradient, by slot. */
  private final Map<Integer, Tensor> weights = new LinkedHashMap<>();

  private @Nullable List<Tensor> gradients;

  Recomputation(ForwardContext context, Tensor input, UnaryOperator<Tensor> part) {
    this.context = context;
    this.input = input;
    this.part = part;
    start = context.moment();
  }

  Tensor run() {
    Tensor output =
        contained(
                () ->
                    List.of(
                        context.reading(
                            this::noted, () -> Autograd.noGrad(() -> part.apply(input)))))
            .get(0);
    List<Tensor> operands = operands();
    List<UnaryOperator<Tensor>> byOperand = new ArrayList<>();
    for (int i = 0; i < operands.size(); i++) {
      int place = i;
      byOperand.add(upstream -> gradients(upstream).get(place));
    }
    return operands.isEmpty()
        ? output
        : TENSORS.record("recomputed", output, operands, byOperand, input);
  }

  private Tensor noted(int slot, Tensor value) {
    if (value.requiresGrad()) {
      weights.put(slot, value);
    }
    return value;
  }

  private List<Tensor> operands() {
    return Stream.concat(weights.values().stream(), Stream.of(input).filter(Tensor::requiresGrad))
        .toList();
  }

  private List<Tensor> gradients(Tensor upstream) {
    if (gradients == null) {
      List<Tensor> leaves =
          operands().stream().map(operand -> operand.detach().requireGrad()).toList();
      Map<Integer, Tensor> bySlot = new HashMap<>();
      weights.keySet().forEach(slot -> bySlot.put(slot, leaves.get(bySlot.size())));
      Tensor x = input.requiresGrad() ? leaves.get(leaves.size() - 1) : input;
      ForwardContext.Moment now = context.moment();
      context.returnTo(start);
      gradients =
          contained(
              () -> {
                Tensor y =
                    context.reading(
                        bySlot::getOrDefault,
                        () -> TENSORS.recording(() -> context.inPrecision(() -> part.apply(x))));
                return y.requiresGrad()
                    ? Autograd.grad(y, leaves, upstream, GradOptions.defaults())
                    : leaves.stream().map(Tensor::zerosLike).toList();
              });
      context.returnTo(now);
    }
    return gradients;
  }

  /** Copies of what some work gives. All that it allocated goes back to the pool at once. */
  private List<Tensor> contained(Supplier<List<Tensor>> work) {
    Scope outer = Scope.current();
    try (Scope inner = Scope.open()) {
      List<Tensor> copies = work.get().stream().map(result -> result.detach().copy()).toList();
      context.proposals().values().forEach(Tensor::keep);
      copies.forEach(copy -> inner.handOver(TENSORS.data(copy).storage(), outer));
      return copies;
    }
  }
}
