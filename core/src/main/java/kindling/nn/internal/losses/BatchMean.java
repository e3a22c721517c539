package kindling.nn.internal.losses;

import java.util.Arrays;
import kindling.DType;
import kindling.DataException;
import kindling.ShapeException;
import kindling.internal.Numbers;
import kindling.nn.Loss;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Implements {@link Loss#mean}: the sum of the examples' losses over the sum of their weights. */
public final class BatchMean {
  private BatchMean() {}

  public static Tensor of(
      Loss loss, Tensor output, Tensor target, @Nullable Tensor exampleWeights) {
    Tensor each = loss.perExample(output, target);
    // The sum of a batch overflows F16 long before its mean does.
    Tensor losses = each.to(DType.F64);
    Tensor weights = loss.weights(target).to(each.device()).to(DType.F64);
    long rows = target.size(0);
    requireRows("a loss's perExample must give", losses, rows);
    requireRows("a loss's weights must give", weights, rows);
    if (exampleWeights != null) {
      Tensor given = Targets.withoutUnitAxis(exampleWeights).to(each.device()).to(DType.F64);
      requireRows("the example weights must be", given, rows);
      Tensor factors =
          Targets.checked(
              given,
              given.clamp(0, Double.MAX_VALUE).ne(given),
              weight ->
                  new DataException(
                      "an example's weight must be finite and at least zero, not "
                          + Numbers.text(weight.real())));
      losses = losses.mul(factors);
      weights = weights.mul(factors);
    }
    return losses
        .sum()
        .div(weights.sum())
        .to(each.dtype().isFloatingPoint() ? each.dtype() : DType.F64);
  }

  private static void requireRows(String rule, Tensor values, long rows) {
    if (!values.layout().hasShape(rows)) {
      throw new ShapeException(
          rule
              + " one value for each of the "
              + rows
              + " rows, not "
              + Arrays.toString(values.shape()));
    }
  }
}
