package kindling.train.internal;

import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import kindling.DataException;
import kindling.nn.InBatchSoftmax;
import kindling.nn.Loss;
import kindling.nn.internal.BadLabel;

/** Refuses a label column that an in-batch loss would mistake for item ids. */
public final class ItemIds {
  /** From here on, two ids may become one double. */
  private static final double INEXACT = 0x1p53;

  private ItemIds() {}

  /** {@code extremes} are the {@link Extremes} of all labels. Other losses pass. */
  public static void check(Loss loss, List<Double> extremes, String column) {
    if (!(loss instanceof InBatchSoftmax) || extremes.isEmpty()) {
      return;
    }
    Set<Double> values = new TreeSet<>(extremes);
    boolean fractions = values.stream().anyMatch(value -> value != Math.rint(value));
    boolean yesOrNo = values.size() == 2 && values.stream().allMatch(value -> Math.abs(value) <= 1);
    // Allow a column of ones, which the loss treats as clicks and not as ids.
    boolean constant =
        values.size() == 1 && extremes.get(0) != 1 && Math.abs(extremes.get(0)) < INEXACT;
    if (fractions || yesOrNo || constant) {
      throw new DataException(
          "inBatchSoftmax takes item ids as its label, and column \""
              + column
              + (fractions ? "\" holds values such as " : "\" holds only ")
              + values.stream().map(BadLabel::text).toList()
              + "; every row counts as a match, so keep only the rows that are, and drop the column"
              + " or put each item's id in it");
    }
  }
}
