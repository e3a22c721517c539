package kindling.train.internal;

import java.util.List;

/**
 * The few labels that stand for all when a loss checks them: the smallest, the largest and the one
 * furthest from a whole number.
 */
public final class Extremes {
  private Extremes() {}

  /** Applied to several results joined together, it gives the result for all their labels. */
  public static List<Double> of(double[] labels) {
    if (labels.length == 0) {
      return List.of();
    }
    double smallest = labels[0];
    double largest = labels[0];
    double fractional = labels[0];
    for (double label : labels) {
      smallest = Math.min(smallest, label);
      largest = Math.max(largest, label);
      if (Math.abs(label - Math.rint(label)) > Math.abs(fractional - Math.rint(fractional))) {
        fractional = label;
      }
    }
    return List.of(fractional, smallest, largest);
  }
}
