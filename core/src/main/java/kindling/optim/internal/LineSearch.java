package kindling.optim.internal;

import java.util.List;

/**
 * Finds a step along one direction that meets the strong Wolfe conditions, by bracketing and then
 * cubic interpolation (Nocedal and Wright, 2006, chapter 3).
 */
final class LineSearch<V> {
  private static final double DECREASE = 1e-4;
  private static final double CURVATURE = 0.9;
  private static final int MAX_TRIALS = 25;

  /** {@code slope} is the derivative of the loss by the step. */
  record Trial<V>(double step, V point, double loss, V gradient, double slope) {}

  private final SearchSpace<V> space;
  private final Trial<V> start;
  private final V direction;
  private int trials;

  LineSearch(SearchSpace<V> space, Trial<V> start, V direction) {
    this.space = space;
    this.start = start;
    this.direction = direction;
  }

  int trials() {
    return trials;
  }

  /** If no step meets the conditions, the lowest that was tried, which may be the start. */
  Trial<V> run(double firstStep) {
    Trial<V> low = start;
    Trial<V> high = null;
    for (double step = firstStep; trials < MAX_TRIALS; ) {
      Trial<V> trial = at(step);
      if (high == null && isTooShortToShow(trial, low)) {
        step *= 16;
        continue;
      }
      // A loss or a slope that is not finite counts as too high.
      if (!(trial.loss() <= start.loss() + DECREASE * step * start.slope()
          && trial.loss() < low.loss()
          && Double.isFinite(trial.loss() + trial.slope()))) {
        high = trial;
      } else if (Math.abs(trial.slope()) <= -CURVATURE * start.slope()) {
        return trial;
      } else {
        high = trial.slope() * (high == null ? 1 : high.step() - step) >= 0 ? low : high;
        low = trial;
      }
      if (high != null
          && Math.abs((high.step() - low.step()) * start.slope()) <= Math.ulp(start.loss())) {
        break;
      }
      step = high == null ? 4 * step : between(low, high);
    }
    return low;
  }

  /** The loss falls as steeply as at the start, but by less than F32 rounds away. */
  private boolean isTooShortToShow(Trial<V> trial, Trial<V> low) {
    return trial.slope() < CURVATURE * start.slope()
        && Math.abs(trial.loss() - low.loss()) <= 1e-6 * Math.abs(low.loss());
  }

  private Trial<V> at(double step) {
    trials++;
    V point = space.combine(new double[] {1, step}, List.of(start.point(), direction));
    space.moveTo(point);
    SearchSpace.Slope<V> found = space.evaluate();
    double slope = space.dots(List.of(found.gradient()), List.of(direction)).item();
    return new Trial<>(step, point, found.loss(), found.gradient(), slope);
  }

  /** The minimum of the cubic through both ends, kept a tenth of the way from either. */
  private static double between(Trial<?> a, Trial<?> b) {
    double width = b.step() - a.step();
    double bend = a.slope() + b.slope() - 3 * (b.loss() - a.loss()) / width;
    double root = Math.copySign(Math.sqrt(bend * bend - a.slope() * b.slope()), width);
    double share = 1 - (b.slope() + root - bend) / (b.slope() - a.slope() + 2 * root);
    return a.step() + width * (Double.isNaN(share) ? 0.25 : Math.max(0.1, Math.min(0.9, share)));
  }
}
