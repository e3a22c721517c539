package kindling.spark.table.prepare;

import java.io.Serializable;
import java.util.List;
import java.util.TreeMap;

/**
 * Counts how often each value occurs in a column, in bounded memory. If there are too many values
 * it keeps the first in sorted order, so the counts are exact and do not depend on the partitions.
 */
final class ValueCounts implements Serializable {
  static final int MOST_VALUES = 10_000;
  static final int LONGEST_VALUE = 200;

  private static final long serialVersionUID = 1;

  /** With fewer rows than this, all values may differ by chance. */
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
