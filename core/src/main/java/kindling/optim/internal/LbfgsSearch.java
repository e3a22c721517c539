package kindling.optim.internal;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.DataException;
import kindling.optim.Lbfgs;
import kindling.optim.internal.LineSearch.Trial;

/**
 * One run of L-BFGS. The two-loop recursion works on the inner products of its vectors (Chen, Wang
 * and Zhou, 2014), so a direction takes two passes over them, however long the history is.
 */
public final class LbfgsSearch<V> {
  private final Lbfgs settings;
  private final SearchSpace<V> space;

  /** Each step and its change of the gradient, oldest first, and then the gradient. */
  private List<V> basis = List.of();

  private double[][] dots = {};

  private LbfgsSearch(Lbfgs settings, SearchSpace<V> space) {
    this.settings = settings;
    this.space = space;
  }

  public static <V> Lbfgs.Result minimize(Lbfgs settings, SearchSpace<V> space) {
    return new LbfgsSearch<>(settings, space).run();
  }

  private Lbfgs.Result run() {
    SearchSpace.Slope<V> first = space.evaluate();
    Trial<V> best = new Trial<>(0, space.position(), first.loss(), first.gradient(), 0);
    replaceGradient(List.of(first.gradient()));
    double firstLength = gradientLength();
    if (!Double.isFinite(first.loss() + firstLength)) {
      throw new DataException(
          "minimize: at the start the loss is "
              + first.loss()
              + " and the gradient's length "
              + firstLength
              + "; both must be finite");
    }
    int iterations = 0;
    int evaluations = 1;
    Lbfgs.Stop stop = firstLength == 0 ? Lbfgs.Stop.CONVERGED : null;
    try {
      while (stop == null) {
        double[] weights = direction();
        Trial<V> start =
            new Trial<>(
                0, best.point(), best.loss(), best.gradient(), dot(basis.size() - 1, weights));
        LineSearch<V> line = new LineSearch<>(space, start, space.combine(weights, basis));
        best = line.run(basis.size() == 1 ? 1 / gradientLength() : 1);
        evaluations += line.trials();
        if (best.step() == 0) {
          stop = Lbfgs.Stop.NO_PROGRESS;
          break;
        }
        iterations++;
        remember(start, best);
        if (start.loss() - best.loss() <= settings.tolerance() * Math.abs(start.loss())
            || gradientLength() <= settings.tolerance() * firstLength) {
          stop = Lbfgs.Stop.CONVERGED;
        } else if (iterations == settings.maxIterations()) {
          stop = Lbfgs.Stop.MAX_ITERATIONS;
        }
      }
    } finally {
      space.moveTo(best.point());
    }
    return new Lbfgs.Result(best.loss(), iterations, evaluations, stop);
  }

  private double gradientLength() {
    return Math.sqrt(dots[basis.size() - 1][basis.size() - 1]);
  }

  private void remember(Trial<V> before, Trial<V> after) {
    double[] difference = {1, -1};
    replaceGradient(
        List.of(
            space.combine(difference, List.of(after.point(), before.point())),
            space.combine(difference, List.of(after.gradient(), before.gradient())),
            after.gradient()));
    int step = basis.size() - 3;
    // Without positive curvature, the pair would lead uphill.
    if (!(dots[step][step + 1] > 0)) {
      forgetPair(step);
    } else if (basis.size() / 2 > settings.history()) {
      forgetPair(0);
    }
  }

  /** The last of the fresh vectors is the new gradient. */
  private void replaceGradient(List<V> fresh) {
    int kept = Math.max(0, basis.size() - 1);
    basis = Stream.concat(basis.stream().limit(kept), fresh.stream()).toList();
    int size = basis.size();
    double[] found = space.dots(fresh, basis).toDoubleArray();
    double[][] all = new double[size][size];
    for (int i = 0; i < size; i++) {
      for (int j = 0; j <= i; j++) {
        all[i][j] = i < kept ? dots[i][j] : found[(i - kept) * size + j];
        all[j][i] = all[i][j];
      }
    }
    dots = all;
  }

  private void forgetPair(int first) {
    int[] kept =
        IntStream.range(0, basis.size()).filter(i -> i != first && i != first + 1).toArray();
    basis = Arrays.stream(kept).mapToObj(basis::get).toList();
    double[][] all = dots;
    dots =
        Arrays.stream(kept)
            .mapToObj(i -> Arrays.stream(kept).mapToDouble(j -> all[i][j]).toArray())
            .toArray(double[][]::new);
  }

  /** The weights of the basis in the next direction. */
  private double[] direction() {
    int gradient = basis.size() - 1;
    double[] weights = new double[basis.size()];
    double[] alphas = new double[basis.size()];
    weights[gradient] = -1;
    for (int s = gradient - 2; s >= 0; s -= 2) {
      alphas[s] = dot(s, weights) / dots[s][s + 1];
      weights[s + 1] -= alphas[s];
    }
    double scale =
        gradient == 0 ? 1 : dots[gradient - 2][gradient - 1] / dots[gradient - 1][gradient - 1];
    Arrays.setAll(weights, i -> scale * weights[i]);
    for (int s = 0; s < gradient; s += 2) {
      weights[s] += alphas[s] - dot(s + 1, weights) / dots[s][s + 1];
    }
    return weights;
  }

  /** The inner product of one vector of the basis with a weighted sum of them all. */
  private double dot(int vector, double[] weights) {
    double sum = 0;
    for (int i = 0; i < weights.length; i++) {
      sum += dots[vector][i] * weights[i];
    }
    return sum;
  }
}
