package kindling.train;

import java.util.function.IntPredicate;
import kindling.KindlingException;

/**
 * The share of positions that are predicted correctly. The state is their weight, and the total
 * weight.
 */
interface HitRate extends ClassStatistic {
  IntPredicate isRight(Predictions predictions);

  @Override
  default double[] measure(Predictions predictions) {
    IntPredicate isRight = isRight(predictions);
    double[] state = new double[2];
    for (int i = 0; i < predictions.weights.length; i++) {
      state[0] += isRight.test(i) ? predictions.weights[i] : 0;
      state[1] += predictions.weights[i];
    }
    return state;
  }

  @Override
  default double value(double[] state) {
    return state[0] / state[1];
  }

  record Accuracy() implements HitRate {
    @Override
    public IntPredicate isRight(Predictions predictions) {
      int[] predicted = predictions.predicted();
      return i -> predicted[i] == predictions.labels[i];
    }

    @Override
    public String toString() {
      return "accuracy";
    }
  }

  record TopK(int k) implements HitRate {
    public TopK {
      if (k < 1) {
        throw new KindlingException("topK: k must be at least 1, not " + k);
      }
    }

    @Override
    public IntPredicate isRight(Predictions predictions) {
      int[] ranks = predictions.ranks();
      return i -> ranks[i] != Predictions.NONE && ranks[i] < k;
    }

    @Override
    public boolean decides() {
      return false;
    }

    @Override
    public String toString() {
      return "top" + k;
    }
  }
}
