package kindling.train;

import com.google.errorprone.annotations.CheckReturnValue;
import kindling.nn.Loss;
import kindling.tensor.Tensor;

/** A metric of one's own; see {@link Metric#mean}. */
public final class MeanMetric implements Metric {
  private static final long serialVersionUID = 1;

  private final String name;
  private final Loss perExample;
  private final boolean higherIsBetter;

  MeanMetric(String name, Loss perExample, boolean higherIsBetter) {
    this.name = MetricChecks.requireName(name);
    this.perExample = perExample;
    this.higherIsBetter = higherIsBetter;
  }

  /** At first, lower is better. */
  @CheckReturnValue
  public MeanMetric higherIsBetter(boolean higherIsBetter) {
    return new MeanMetric(name, perExample, higherIsBetter);
  }

  @Override
  public boolean higherIsBetter() {
    return higherIsBetter;
  }

  @Override
  public String name() {
    return name;
  }

  @Override
  public double[] measure(Tensor output, Tensor target, Tensor weights) {
    long rows = output.size(0);
    double[] factors = MetricChecks.weights(name, weights, rows);
    double[] values =
        MetricChecks.eachRow(
            name + ": the function must give", perExample.perExample(output, target), rows);
    double[] counts =
        MetricChecks.eachRow(
            name + ": the loss's weights must give", perExample.weights(target), rows);
    double[] state = new double[2];
    for (int row = 0; row < factors.length; row++) {
      if (factors[row] > 0) {
        state[0] += factors[row] * values[row];
        state[1] += factors[row] * counts[row];
      }
    }
    return state;
  }

  @Override
  public double value(double[] state) {
    return state[1] == 0 ? Double.NaN : state[0] / state[1];
  }

  @Override
  public String toString() {
    return "mean(" + name + ", " + (higherIsBetter ? "higher" : "lower") + " is better)";
  }
}
