package kindling.spark.table.prepare;

import java.io.Serializable;
import kindling.internal.Seeds;

/**
 * Holds out one row, drawn by the seed, of every five in a row. That is a fifth exactly, it depends
 * on a row's position alone, and it takes from every class of a file that is sorted by label.
 */
public record HoldOutSplit(long seed, long rows) implements Serializable {
  private static final int ONE_IN = 5;

  /** Apart from the other draws that the same seed makes. */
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
