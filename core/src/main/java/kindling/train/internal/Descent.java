package kindling.train.internal;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.KindlingException;
import kindling.backend.Scope;
import kindling.nn.internal.Plan;
import kindling.optim.Optimizer;
import kindling.optim.OptimizerState;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;

/**
 * Checks a step's sums, clips them, and moves the weights.
 *
 * @param clipNorm NaN for none
 * @param clipValue infinite for none
 */
public record Descent(List<Plan.Slot> slots, double clipNorm, double clipValue) {
  /** Keeps a zero norm from dividing, as in PyTorch. */
  private static final double NORM_EPSILON = 1e-6;

  /** Starts an optimizer on those of the slots' values that it trains. */
  public OptimizerState start(Optimizer optimizer, List<Tensor> values) {
    return optimizer.start(
        named(slots, values, slot -> !slot.statistic() && !slot.frozen()),
        named(slots, values, slot -> !slot.statistic() && slot.frozen()).keySet());
  }

  /** The tensors of some slots, by name. */
  public static Map<String, Tensor> named(
      List<Plan.Slot> slots, List<Tensor> tensors, Predicate<Plan.Slot> wanted) {
    Map<String, Tensor> named = new LinkedHashMap<>();
    for (int slot = 0; slot < tensors.size(); slot++) {
      if (wanted.test(slots.get(slot))) {
        named.put(slots.get(slot).name(), tensors.get(slot));
      }
    }
    return named;
  }

  /**
   * Changes nothing unless every value is finite. Returns the gradients' norm, or NaN where nothing
   * asks for it.
   *
   * @param when names the step in an error
   */
  @CanIgnoreReturnValue
  public double take(
      StepSums step, List<Tensor> values, OptimizerState optimizer, Supplier<String> when) {
    OptionalInt failing = step.firstFailing();
    // Wait for the GPU to report a bad index, which may have affected neither the loss nor a
    // gradient.
    values.get(0).device().synchronize();
    Optional<String> fault = step.terms().fault(step.totals());
    if (fault.isPresent()) {
      throw diverged(fault.get(), when.get());
    }
    if (failing.isPresent()) {
      Plan.Slot slot = slots.get(failing.getAsInt());
      throw diverged(
          (slot.statistic() ? "the statistic \"" : "the gradient of \"")
              + slot.name()
              + "\" is not finite",
          when.get());
    }
    try (Scope ignored = Scope.open()) {
      double norm = step.scale() == 0 ? Double.NaN : descend(step, optimizer, when);
      TensorAccess.TENSORS
          .data(values.get(0))
          .backend()
          .together(() -> moveStatistics(step, values));
      return norm;
    }
  }

  private void moveStatistics(StepSums step, List<Tensor> values) {
    for (int slot = 0; slot < slots.size(); slot++) {
      if (slots.get(slot).statistic() && !slots.get(slot).frozen()) {
        values.get(slot).addInPlace(step.sums().slot(slot).div(step.rows()));
      }
    }
  }

  private double descend(StepSums step, OptimizerState optimizer, Supplier<String> when) {
    Predicate<Plan.Slot> trained = slot -> !slot.statistic() && !slot.frozen() && !slot.sparse();
    Map<String, SparseRows> tables = new LinkedHashMap<>();
    step.sums().rows().forEach((slot, rows) -> tables.put(slots.get(slot).name(), rows));
    Map<String, Tensor> gradients =
        named(slots, step.sums().tensors().subList(0, slots.size()), trained);
    double scale = step.scale();
    if (Double.isFinite(clipValue)) {
      UnaryOperator<Tensor> clipped = sum -> sum.mul(step.scale()).clamp(-clipValue, clipValue);
      gradients.replaceAll((name, sum) -> clipped.apply(sum));
      tables.replaceAll((name, rows) -> rows.map(clipped));
      scale = 1;
    }
    double norm = Double.NaN;
    if (!Double.isNaN(clipNorm)) {
      double dense =
          step.squares().isEmpty() || Double.isFinite(clipValue)
              ? norm(gradients.values())
              : Math.sqrt(
                  IntStream.range(0, slots.size())
                      .filter(slot -> trained.test(slots.get(slot)))
                      .mapToDouble(step.squares()::get)
                      .sum());
      norm = norm(dense, tables.values()) * scale;
      if (!Double.isFinite(norm)) {
        throw diverged("the gradients' norm is " + norm, when.get());
      }
      scale *= Math.min(1, clipNorm / (norm + NORM_EPSILON));
    }
    optimizer.step(gradients, tables, scale);
    return norm;
  }

  public static KindlingException diverged(String finding, String when) {
    return new KindlingException(
        finding + " " + when + "; lower the learning rate, or scale the inputs and labels");
  }

  /** The norm of gradients of which the dense ones have this norm. */
  public static double norm(double dense, Collection<SparseRows> tables) {
    return StrictMath.hypot(dense, norm(tables.stream().map(SparseRows::values).toList()));
  }

  public static double norm(Collection<Tensor> gradients) {
    if (gradients.isEmpty()) {
      return 0;
    }
    try (Scope ignored = Scope.open()) {
      List<Double> squares =
          StepSums.squares(
              gradients.stream().map(x -> TensorAccess.TENSORS.data(x.contiguous())).toList());
      if (!squares.isEmpty()) {
        return Math.sqrt(squares.stream().mapToDouble(Double::doubleValue).sum());
      }
      double norm = normIn(gradients, UnaryOperator.identity());
      // Squares overflow in F32 long before the norm does.
      return Double.isFinite(norm) ? norm : normIn(gradients, x -> x.to(DType.F64));
    }
  }

  private static double normIn(Collection<Tensor> gradients, UnaryOperator<Tensor> cast) {
    List<Tensor> squares = gradients.stream().map(x -> cast.apply(x).square().sum()).toList();
    double total = 0;
    for (double square : Tensor.stack(squares, 0).toDoubleArray()) {
      total += square;
    }
    return Math.sqrt(total);
  }
}
