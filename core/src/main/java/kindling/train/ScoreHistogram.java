package kindling.train;

import java.util.Arrays;
import java.util.stream.IntStream;

/**
 * The weight of positives and of negatives at each score, in an array of bounded size.
 *
 * <p>After a header come the bins in rising order, each as a score that lies in it and the two
 * weights. At level zero a bin is one score, and each further level joins neighbours in pairs. A
 * ranking is always at the lowest level at which it has at most {@link #LIMIT} bins, so its bins
 * depend on the scores alone, and not on the batches or the order of merging.
 */
final class ScoreHistogram {
  static final int LIMIT = 1 << 15;

  private static final int LEVEL = 0;
  private static final int NANS = 1;
  private static final int HEADER = 2;

  private static final int NEGATIVES = 1;
  private static final int POSITIVES = 2;
  private static final int WIDTH = 3;

  private ScoreHistogram() {}

  static double[] of(double[] scores, int[] labels, double[] weights) {
    // Adding zero turns -0.0 into 0.0, so that both fall into one bin.
    double[] sorted =
        IntStream.range(0, scores.length)
            .filter(i -> weights[i] > 0 && !Double.isNaN(scores[i]))
            .mapToDouble(i -> scores[i] + 0.0)
            .sorted()
            .toArray();
    int bins = 0;
    for (double score : sorted) {
      if (bins == 0 || score != sorted[bins - 1]) {
        sorted[bins++] = score;
      }
    }
    double[] state = new double[at(bins)];
    for (int i = 0; i < scores.length; i++) {
      if (Double.isNaN(scores[i])) {
        state[NANS] += weights[i];
      } else if (weights[i] > 0) {
        int bin = Arrays.binarySearch(sorted, 0, bins, scores[i] + 0.0);
        state[at(bin)] = sorted[bin];
        state[at(bin) + (labels[i] == 1 ? POSITIVES : NEGATIVES)] += weights[i];
      }
    }
    return bounded(state);
  }

  /** Adding a small ranking to a large one takes a search for each small bin, and block copies. */
  static double[] merge(double[] a, double[] b) {
    int level = (int) Math.max(a[LEVEL], b[LEVEL]);
    double[] large = atLevel(a.length < b.length ? b : a, level);
    double[] small = atLevel(a.length < b.length ? a : b, level);
    int[] places = new int[bins(small)];
    int added = 0;
    for (int bin = 0; bin < places.length; bin++) {
      places[bin] = find(large, small[at(bin)], level);
      added += places[bin] < 0 ? 1 : 0;
    }
    double[] merged = new double[at(bins(large) + added)];
    merged[LEVEL] = level;
    merged[NANS] = a[NANS] + b[NANS];
    int from = HEADER;
    int to = HEADER;
    for (int bin = 0; bin < places.length; bin++) {
      boolean known = places[bin] >= 0;
      int until = at(known ? places[bin] + 1 : ~places[bin]);
      System.arraycopy(large, from, merged, to, until - from);
      to += until - from;
      from = until;
      if (!known) {
        merged[to] = small[at(bin)];
        to += WIDTH;
      }
      addWeights(small, at(bin), merged, to - WIDTH);
    }
    System.arraycopy(large, from, merged, to, large.length - from);
    return bounded(merged);
  }

  static boolean hasNan(double[] state) {
    return state[NANS] > 0;
  }

  static int bins(double[] state) {
    return (state.length - HEADER) / WIDTH;
  }

  static double positives(double[] state, int bin) {
    return state[at(bin) + POSITIVES];
  }

  static double negatives(double[] state, int bin) {
    return state[at(bin) + NEGATIVES];
  }

  private static int at(int bin) {
    return HEADER + WIDTH * bin;
  }

  private static void addWeights(double[] source, int from, double[] target, int to) {
    target[to + NEGATIVES] += source[from + NEGATIVES];
    target[to + POSITIVES] += source[from + POSITIVES];
  }

  /** The bin of a score, or the complement of where that bin would go. */
  private static int find(double[] state, double score, int level) {
    long key = key(score, level);
    int low = 0;
    int high = bins(state);
    while (low < high) {
      int middle = (low + high) >>> 1;
      long found = key(state[at(middle)], level);
      if (found == key) {
        return middle;
      } else if (found < key) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return ~low;
  }

  private static double[] bounded(double[] state) {
    double[] fitting = state;
    while (bins(fitting) > LIMIT) {
      fitting = atLevel(fitting, (int) fitting[LEVEL] + 1);
    }
    return fitting;
  }

  private static double[] atLevel(double[] state, int level) {
    if ((int) state[LEVEL] == level) {
      return state;
    }
    double[] coarse = new double[state.length];
    coarse[LEVEL] = level;
    coarse[NANS] = state[NANS];
    int to = HEADER;
    for (int from = HEADER; from < state.length; from += WIDTH) {
      if (to == HEADER || key(state[from], level) != key(coarse[to - WIDTH], level)) {
        coarse[to] = state[from];
        to += WIDTH;
      }
      addWeights(state, from, coarse, to - WIDTH);
    }
    return Arrays.copyOf(coarse, to);
  }

  /**
   * Rises with the score, and is the same throughout a bin. Bins narrow towards zero as doubles do,
   * and also towards one from below, where probabilities crowd.
   */
  private static long key(double score, int level) {
    if (level == 0) {
      return score < 0 ? -Double.doubleToLongBits(-score) : Double.doubleToLongBits(score);
    }
    long atOne = 2 * magnitude(0.5);
    long place =
        score < 0
            ? -magnitude(-score)
            : score <= 0.5
                ? magnitude(score)
                : score < 1
                    ? atOne - magnitude(1 - score)
                    : atOne + magnitude(score) - magnitude(1);
    return place >> (level - 1);
  }

  /** The bits of a double that is not negative, less one, which leaves room for the sums above. */
  private static long magnitude(double x) {
    return Double.doubleToLongBits(x) >> 1;
  }
}
