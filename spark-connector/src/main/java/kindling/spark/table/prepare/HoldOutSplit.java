package kindling.spark.table.prepare;

import java.io.Serializable;
import kindling.internal.Seeds;

/**
 * Holds out one random row from every five consecutive rows. That is exactly a fifth, depends only
 * on the seed and the row's position, and takes from every class even if the file is sorted by
 * label.
 */
public record HoldOutSplit(long seed, long rows) implements Serializable {
  private static final int ONE_IN = 5;

  /** Derives a seed of its own, so that the split is independent of the weights and the batches. */
  public static HoldOutSplit of(long seed, long rows) {
    return new HoldOutSplit(Seeds.derive(seed, "held out"), rows);
  }

  long count() {
    return rows / ONE_IN;
  }

  public boolean contains(long row) {
    long group = row / ONE_IN;
    return group < count() && Math.floorMod(Seeds.derive(seed, group), ONE_IN) == row % ONE_IN;
  }
}
