package kindling.train.internal;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import kindling.Layout;
import kindling.backend.Scope;
import kindling.nn.internal.Plan;
import kindling.optim.OptimizerState;
import kindling.tensor.Tensor;

/**
 * What an adaptive optimizer keeps from one round of {@link LocalSteps} to the next: its step count
 * and its squared gradients. Without them, each round would begin with steps that follow only the
 * gradient's sign, and a fit would level off early.
 *
 * <p>A parameter's squares are held as in Adafactor, by the means of their rows and columns, so
 * they add little to the exchange. One vector has those means, and then the count.
 */
public final class CarriedSquares {
  private static final String SUFFIX = "/carried_squares";

  /** PyTorch's names for the squares of Adam, RMSprop and Adagrad. */
  private static final List<String> SQUARES = List.of("exp_avg_sq", "square_avg", "sum");

  private CarriedSquares() {}

  /** A statistic for each trained parameter, so that a round averages it over the shards. */
  static List<Plan.Slot> slots(List<Plan.Slot> network) {
    List<Plan.Slot> carried = new ArrayList<>();
    for (Plan.Slot slot : network) {
      long count = Layout.of(slot.sizes()).count();
      if (!slot.statistic() && !slot.frozen() && count > 0) {
        long rows = slot.shape().isEmpty() ? 1 : slot.shape().get(0);
        carried.add(
            new Plan.Slot(
                slot.name() + SUFFIX, List.of(rows + count / rows + 1), true, false, false));
      }
    }
    return carried;
  }

  public static boolean isCarried(String name) {
    return name.endsWith(SUFFIX);
  }

  /** Gives a new optimizer what the values carry. */
  static void restore(List<Plan.Slot> slots, List<Tensor> values, OptimizerState optimizer) {
    forEach(
        slots,
        values,
        optimizer,
        (carried, squares, steps) -> {
          // Averaging may round a zero to just below it.
          Tensor rows = carried.narrow(0, 0, squares.size(0)).relu();
          Tensor columns = carried.narrow(0, squares.size(0), squares.size(1)).relu();
          Tensor shares = rows.div(rows.mean().add(Float.MIN_NORMAL));
          squares.copyInPlace(shares.unsqueeze(1).mul(columns));
          steps.copyInPlace(carried.select(0, -1).round().to(steps.device()).to(steps.dtype()));
        });
  }

  /** Writes the optimizer's squares to the values. */
  static void store(List<Plan.Slot> slots, List<Tensor> values, OptimizerState optimizer) {
    forEach(
        slots,
        values,
        optimizer,
        (carried, squares, steps) -> {
          carried.narrow(0, 0, squares.size(0)).copyInPlace(squares.mean(1));
          carried.narrow(0, squares.size(0), squares.size(1)).copyInPlace(squares.mean(0));
          carried.select(0, -1).copyInPlace(steps.to(carried.dtype()).to(carried.device()));
        });
  }

  private interface Visitor {
    /** {@code squares} is a matrix that views the optimizer's own. */
    void visit(Tensor carried, Tensor squares, Tensor steps);
  }

  private static void forEach(
      List<Plan.Slot> slots, List<Tensor> values, OptimizerState optimizer, Visitor visitor) {
    Map<String, Tensor> state = optimizer.tensors();
    Descent.named(slots, values, slot -> isCarried(slot.name()))
        .forEach(
            (name, carried) -> {
              String prefix = name.substring(0, name.length() - SUFFIX.length()) + "/";
              for (String word : SQUARES) {
                Tensor squares = state.get(prefix + word);
                if (squares != null) {
                  try (Scope ignored = Scope.open()) {
                    visitor.visit(
                        carried,
                        squares.reshape(squares.dim() == 0 ? 1 : squares.size(0), -1),
                        Objects.requireNonNull(state.get(prefix + "step")));
                  }
                }
              }
            });
  }
}
