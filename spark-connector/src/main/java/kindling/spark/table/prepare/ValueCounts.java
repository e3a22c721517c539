package kindling.spark.table.prepare;

import java.io.Serializable;
import java.util.List;
import java.util.TreeMap;

/**
 * Counts a column's values in bounded memory. Of too many it keeps the first in sorted order, whose
 * counts are then exact however the rows were divided.
 */
final class ValueCounts implements Serializable {
  static final int MOST_VALUES = 10_000;
  static final int LONGEST_VALUE = 200;

  private static final long serialVersionUID = 1;

  /** Among fewer rows than this, values differ by chance. */
  private static final int FEWEST_IDENTIFIERS = 20;

  private final TreeMap<String, Long> counts = new TreeMap<>();
  private boolean incomplete;

  void add(String value) {
    boolean cut = value.length() > LONGEST_VALUE;
    incomplete |= cut;
    add(cut ? value.substring(0, LONGEST_VALUE) + value.hashCode() : value, 1);
  }

  private void add(String value, long rows) {
    counts.merge(value, rows, Long::sum);
    if (counts.size() > MOST_VALUES) {
      counts.pollLastEntry();
      incomplete = true;
    }
  }

  void add(ValueCounts other) {
    incomplete |= other.incomplete;
    other.counts.forEach(this::add);
  }

  /** Whether {@link #values} has every value, whole. */
  boolean isComplete() {
    return !incomplete;
  }

  List<String> values() {
    return List.copyOf(counts.keySet());
  }

  /** Whether hardly any value comes twice, as with names, keys and free text. */
  boolean identifiesRows() {
    long rows = counts.values().stream().mapToLong(Long::longValue).sum();
    return rows >= FEWEST_IDENTIFIERS && counts.size() >= 0.95 * (double) rows;
  }
}
