package kindling.spark.cli;

import java.io.Serializable;
import kindling.internal.Seeds;

/**
 * Holds out one row, drawn by the seed, of every five in a row. That is a fifth exactly, it depends
 * on a row's position alone, and it takes from every class of a file that is sorted by label.
 */
record HoldOut(long seed, long rows) implements Serializable {
  private static final int ONE_IN = 5;

  /** Apart from the other draws that the same seed makes. */
  static HoldOut of(long seed, long rows) {
    return new HoldOut(Seeds.derive(seed, "held out"), rows);
  }

  long count() {
    return rows / ONE_IN;
  }

  boolean contains(long row) {
    long group = row / ONE_IN;
    return group < count() && Math.floorMod(Seeds.derive(seed, group), ONE_IN) == row % ONE_IN;
  }
}
