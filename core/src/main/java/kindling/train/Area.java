package kindling.train;

/** The areas under the curves that a falling threshold traces. The state is a {@link Ranking}. */
enum Area implements ClassStatistic {
  ROC,
  PRECISION_RECALL;

  @Override
  public double[] measure(Predictions predictions) {
    return Ranking.of(predictions.scores(), predictions.labels, predictions.weights);
  }

  @Override
  public double value(double[] state) {
    if (Ranking.hasNan(state)) {
      return Double.NaN;
    }
    double positives = 0;
    double negatives = 0;
    double area = 0;
    for (int bin = Ranking.bins(state) - 1; bin >= 0; bin--) {
      double yes = Ranking.positives(state, bin);
      double no = Ranking.negatives(state, bin);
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
