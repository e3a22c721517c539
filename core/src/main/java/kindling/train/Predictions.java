package kindling.train;

import java.util.Arrays;
import java.util.OptionalDouble;
import java.util.OptionalLong;
import kindling.DType;
import kindling.KindlingException;
import kindling.nn.internal.BadLabel;
import kindling.tensor.Tensor;

/**
 * A batch as a {@link ClassMetric} reads it: a label and a weight for each position. Outputs are
 * reduced on their device, so a wide vocabulary costs no more to read than two classes.
 */
final class Predictions {
  /** What an output with a NaN predicts. */
  static final int NONE = -1;

  /** In range. An ignored one is 0, and has no weight. */
  final int[] labels;

  final double[] weights;
  final int classes;

  private final String metric;
  private final Tensor output;
  private final Tensor target;
  private final double threshold;

  /** Whether each output is a yes or a no of its own. */
  private final boolean single;

  Predictions(
      String metric,
      Tensor output,
      Tensor target,
      Tensor rowWeights,
      OptionalDouble threshold,
      OptionalLong ignored) {
    this.metric = metric;
    this.output = output.detach();
    this.target = target;
    this.threshold = threshold.orElse(0);
    single = MetricChecks.arePaired(output, target);
    if (!single && !hasLabelForEachPosition(output, target)) {
      throw unsuited("there must be a label for each output, or one for each row of classes");
    }
    if (!single && threshold.isPresent()) {
      throw unsuited("a threshold is for one output to a label; among several, the highest wins");
    }
    classes = single ? 2 : Math.toIntExact(output.size(-1));
    double[] factors = MetricChecks.weights(metric, rowWeights, output.size(0));
    double[] given = target.toDoubleArray();
    labels = new int[given.length];
    weights = new double[given.length];
    for (int i = 0; i < given.length; i++) {
      if (ignored.isEmpty() || given[i] != (double) ignored.getAsLong()) {
        labels[i] = checked(given[i]);
        weights[i] = factors[i / (given.length / factors.length)];
      }
    }
  }

  private static boolean hasLabelForEachPosition(Tensor output, Tensor target) {
    return output.dim() > 1
        && output.size(-1) > 0
        && MetricChecks.hasShape(target, Arrays.copyOf(output.shape(), output.dim() - 1));
  }

  private int checked(double label) {
    if (label == Math.rint(label) && label >= 0 && label < classes) {
      return (int) label;
    }
    throw single
        ? BadLabel.error(
            label, "is neither 0 nor 1, which " + metric + " needs for a single output")
        : BadLabel.notAClass(label, classes);
  }

  /** The most probable class of each soft label. */
  static Tensor hardened(String metric, Tensor output, Tensor target) {
    if (output.dim() < 2 || output.size(-1) < 2 || !target.layout().hasShape(output.shape())) {
      throw MetricChecks.mismatch(
          metric, output, target, "soft labels need the output's shape, with several classes");
    }
    if (target.isNan().any().item() != 0) {
      throw BadLabel.error(Double.NaN, "is not a probability, which " + metric + " needs");
    }
    return target.argmax(-1);
  }

  /** The predicted class at each position, or {@link #NONE}. */
  int[] predicted() {
    if (single) {
      return Arrays.stream(output.toDoubleArray())
          .mapToInt(x -> Double.isNaN(x) ? NONE : x > threshold ? 1 : 0)
          .toArray();
    }
    return output.argmax(-1).maskedFill(output.amax(-1).isNan(), NONE).toIntArray();
  }

  /** How many classes come before the label, in a stable sort from the top, or {@link #NONE}. */
  int[] ranks() {
    if (single) {
      throw unsuited("it needs an output for each class");
    }
    Tensor rows = output.flatten(0, -2);
    Tensor label = Tensor.of(labels).to(DType.I64).to(output.device()).unsqueeze(1);
    Tensor own = rows.gather(1, label);
    Tensor earlier = Tensor.on(output.device(), DType.I64).arange(classes).lt(label);
    Tensor ahead = rows.gt(own).logicalOr(rows.eq(own).logicalAnd(earlier));
    return ahead.sum(1).maskedFill(rows.amax(1).isNan(), NONE).toIntArray();
  }

  /** Each position's score for class 1. */
  double[] scores() {
    requireTwoClasses("");
    if (single) {
      return output.toDoubleArray();
    }
    Tensor wide = output.to(DType.F64);
    return wide.select(-1, 1).sub(wide.select(-1, 0)).toDoubleArray();
  }

  void requireTwoClasses(String advice) {
    if (classes != 2) {
      throw unsuited("it is for two classes, not " + classes + advice);
    }
  }

  /**
   * Refuses a row with several binary outputs, which could be mistaken for the scores of classes.
   */
  void requireOneLabelForEachPosition() {
    if (single && output.dim() > 1 && output.size(-1) > 1) {
      throw unsuited(
          "it is for one class at a time; f1() pools labels that are each a yes or a no");
    }
  }

  private KindlingException unsuited(String rule) {
    return MetricChecks.mismatch(metric, output, target, rule);
  }
}
