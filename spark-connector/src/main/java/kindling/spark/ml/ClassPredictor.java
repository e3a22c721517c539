package kindling.spark.ml;

import java.io.Serializable;
import java.util.Arrays;
import kindling.DataException;
import kindling.KindlingException;

/**
 * Turns logits into probabilities, and those into a predicted class under the stage's thresholds.
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record ClassPredictor(double threshold, double[] thresholds) implements Serializable {
  static ClassPredictor of(NeuralClassifierParams stage, int classes) {
    boolean one = stage.getThreshold() != 0.5;
    int many = stage.getThresholds().length;
    if ((one && (classes != 2 || many > 0)) || (many > 0 && many != classes)) {
      throw new KindlingException(
          "the model has "
              + classes
              + " classes; set either threshold, which is for two, or thresholds, with one for each class");
    }
    return new ClassPredictor(stage.getThreshold(), stage.getThresholds());
  }

  /**
   * MLlib's evaluator ranks rows of two classes by the second value alone, so those two are centred
   * on zero.
   */
  static double[] raw(double[] logits) {
    return logits.length == 2
        ? new double[] {(logits[0] - logits[1]) / 2, (logits[1] - logits[0]) / 2}
        : logits;
  }

  static double[] probabilities(double[] logits) {
    if (!Arrays.stream(logits).allMatch(Double::isFinite)) {
      throw new DataException(
          "the network's output is not finite; a row lies far outside the training data");
    }
    double greatest = Arrays.stream(logits).max().orElseThrow();
    double[] shares = new double[logits.length];
    double sum = 0;
    for (int i = 0; i < shares.length; i++) {
      shares[i] = StrictMath.exp(logits[i] - greatest);
      sum += shares[i];
    }
    for (int i = 0; i < shares.length; i++) {
      shares[i] /= sum;
    }
    return shares;
  }

  /** The predicted class. A tie goes to the first. */
  double choose(double[] probabilities) {
    if (probabilities.length == 2 && thresholds.length == 0) {
      return probabilities[1] > threshold ? 1 : 0;
    }
    int best = 0;
    for (int i = 1; i < probabilities.length; i++) {
      best = score(probabilities, i) > score(probabilities, best) ? i : best;
    }
    return best;
  }

  private double score(double[] probabilities, int i) {
    return thresholds.length == 0 ? probabilities[i] : probabilities[i] / thresholds[i];
  }
}
