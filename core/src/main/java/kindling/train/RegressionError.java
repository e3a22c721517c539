package kindling.train;

import kindling.nn.internal.BadLabel;
import kindling.tensor.Tensor;

/** The metrics of regression. The state is the weighted sum of errors, and the sum of weights. */
record RegressionError(String name, boolean squared) implements Metric {
  static final RegressionError ABSOLUTE = new RegressionError("mae", false);
  static final RegressionError ROOT_MEAN_SQUARE = new RegressionError("rmse", true);

  @Override
  public double[] measure(Tensor output, Tensor target, Tensor weights) {
    if (!MetricChecks.arePaired(output, target)) {
      throw MetricChecks.mismatch(name, output, target, "they must have one shape");
    }
    double[] factors = MetricChecks.weights(name, weights, output.size(0));
    double[] actual = output.toDoubleArray();
    double[] wanted = target.toDoubleArray();
    double[] state = new double[2];
    for (int i = 0; i < actual.length; i++) {
      if (!Double.isFinite(wanted[i])) {
        throw BadLabel.error(wanted[i], "is not finite, and " + name + " needs a number");
      }
      double weight = factors[i / (actual.length / factors.length)];
      double error = Math.abs(actual[i] - wanted[i]);
      if (weight > 0) {
        state[0] += weight * (squared ? error * error : error);
        state[1] += weight;
      }
    }
    return state;
  }

  @Override
  public double value(double[] state) {
    double mean = state[0] / state[1];
    return squared ? Math.sqrt(mean) : mean;
  }

  @Override
  public String toString() {
    return name + "()";
  }
}
