package kindling.train;

/**
 * The areas under the ROC and the precision-recall curve. The state is a {@link ScoreHistogram}.
 */
enum AreaUnderCurve implements ClassStatistic {
  ROC,
  PRECISION_RECALL;

  @Override
  public double[] measure(Predictions predictions) {
    return ScoreHistogram.of(predictions.scores(), predictions.labels, predictions.weights);
  }

  @Override
  public double value(double[] state) {
    if (ScoreHistogram.hasNan(state)) {
      return Double.NaN;
    }
    double positives = 0;
    double negatives = 0;
    double area = 0;
    for (int bin = ScoreHistogram.bins(state) - 1; bin >= 0; bin--) {
      double yes = ScoreHistogram.positives(state, bin);
      double no = ScoreHistogram.negatives(state, bin);
      area +=
          this == ROC
              ? no * (positives + yes / 2)
              : yes * (positives + yes) / (positives + yes + negatives + no);
      positives += yes;
      negatives += no;
    }
    return area / (this == ROC ? positives * negatives : positives);
  }

  @Override
  public boolean decides() {
    return false;
  }

  @Override
  public String toString() {
    return this == ROC ? "rocAuc" : "prAuc";
  }
}
