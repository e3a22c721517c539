package kindling.train;

import java.io.Serializable;
import java.util.Arrays;
import kindling.DType;
import kindling.KindlingException;
import kindling.nn.Loss;
import kindling.tensor.Tensor;

/**
 * A measure of quality over data that comes in batches: each batch is measured into a state, states
 * are merged, and the last one has a value. However the rows are split, that value is the same up
 * to rounding. A built-in metric that is undefined is NaN, and its {@code toString} gives every
 * setting.
 */
public interface Metric extends Serializable {
  /** What results call it. */
  String name();

  /**
   * The state of one batch. In a fit, a batch is never empty.
   *
   * @param weights how much each row counts, as F64 {@code [rows]}
   */
  double[] measure(Tensor output, Tensor target, Tensor weights);

  /** The state of the rows of both, which stay as they are: their sum, unless overridden. */
  default double[] merge(double[] a, double[] b) {
    if (a.length != b.length) {
      throw new KindlingException(
          name() + ": states of " + a.length + " and " + b.length + " numbers cannot be added");
    }
    double[] sum = new double[a.length];
    Arrays.setAll(sum, i -> a[i] + b[i]);
    return sum;
  }

  double value(double[] state);

  /** Which way early stopping reads it: lower is better, unless overridden. */
  default boolean higherIsBetter() {
    return false;
  }

  /** The value for one batch in which all rows count the same. */
  default double compute(Tensor output, Tensor target) {
    return value(
        measure(output, target, Tensor.on(output.device(), DType.F64).ones(output.size(0))));
  }

  /** The share of labels that are predicted. Its name is {@code accuracy}. */
  static ClassMetric accuracy() {
    return ClassMetric.of("accuracy", new HitRate.Accuracy());
  }

  /** The share of labels among the k highest outputs. Its name is {@code top5} for a k of 5. */
  static ClassMetric topK(int k) {
    return ClassMetric.of("top" + k, new HitRate.TopK(k));
  }

  /** The F1 score of class 1, where there are two. Its name is {@code f1}. */
  static ClassMetric f1() {
    return ClassMetric.of("f1", F1.BINARY);
  }

  /**
   * The mean F1 score of the classes that occur as a label or a prediction. Its name is {@code
   * macroF1}.
   */
  static ClassMetric macroF1() {
    return ClassMetric.of("macroF1", F1.MACRO);
  }

  /** The classes' F1 scores, weighted by their labels. Its name is {@code weightedF1}. */
  static ClassMetric weightedF1() {
    return ClassMetric.of("weightedF1", F1.WEIGHTED);
  }

  /**
   * The area under the ROC curve, for two classes. Its name is {@code rocAuc}. It is exact, ties
   * included, up to 32,768 distinct scores. Beyond that, neighbouring scores are treated as tied,
   * and the error is at most half the share of positive-negative pairs that this ties.
   */
  static ClassMetric rocAuc() {
    return ClassMetric.of("rocAuc", AreaUnderCurve.ROC);
  }

  /**
   * The average precision, for two classes, exact as far as {@link #rocAuc} is. Its name is {@code
   * prAuc}.
   */
  static ClassMetric prAuc() {
    return ClassMetric.of("prAuc", AreaUnderCurve.PRECISION_RECALL);
  }

  /** The mean absolute error over all outputs. Its name is {@code mae}. */
  static Metric mae() {
    return RegressionError.ABSOLUTE;
  }

  /** The root of the mean squared error over all outputs. Its name is {@code rmse}. */
  static Metric rmse() {
    return RegressionError.ROOT_MEAN_SQUARE;
  }

  /** The mean of a number for each row, which a lambda or any loss gives. */
  static MeanMetric mean(String name, Loss perExample) {
    return new MeanMetric(name, perExample, false);
  }
}
