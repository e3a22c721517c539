package kindling.train;

/** F1 scores. For each class, the state has the weight of its hits, labels and predictions. */
enum F1 implements ClassStatistic {
  BINARY("f1"),
  MACRO("macroF1"),
  WEIGHTED("weightedF1");

  private static final int HITS = 0;
  private static final int LABELS = 1;
  private static final int PREDICTIONS = 2;
  private static final int WIDTH = 3;

  private final String word;

  F1(String word) {
    this.word = word;
  }

  @Override
  public double[] measure(Predictions predictions) {
    if (this == BINARY) {
      predictions.requireTwoClasses("; use macroF1() or weightedF1()");
    } else {
      predictions.requireOneLabelForEachPosition();
    }
    int[] predicted = predictions.predicted();
    double[] state = new double[WIDTH * predictions.classes];
    for (int i = 0; i < predicted.length; i++) {
      int label = predictions.labels[i];
      double weight = predictions.weights[i];
      // With two classes, count a NaN as the wrong class. Otherwise a NaN on a negative example
      // would cost nothing.
      int guess =
          predicted[i] == Predictions.NONE && predictions.classes == 2 ? 1 - label : predicted[i];
      state[WIDTH * label + LABELS] += weight;
      if (guess != Predictions.NONE) {
        state[WIDTH * guess + PREDICTIONS] += weight;
        state[WIDTH * guess + HITS] += guess == label ? weight : 0;
      }
    }
    return state;
  }

  @Override
  public double value(double[] state) {
    double sum = 0;
    double total = 0;
    for (int at = this == BINARY ? WIDTH : 0; at < state.length; at += WIDTH) {
      double seen = state[at + LABELS] + state[at + PREDICTIONS];
      if (seen > 0) {
        double weight = this == WEIGHTED ? state[at + LABELS] : 1;
        sum += weight * 2 * state[at + HITS] / seen;
        total += weight;
      }
    }
    return sum / total;
  }

  @Override
  public String toString() {
    return word;
  }
}
