package kindling.spark.table.prepare;

import java.io.Serializable;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import kindling.internal.Seeds;
import org.jspecify.annotations.Nullable;

/**
 * Counts how often each value occurs in a column, in bounded memory. If there are too many values
 * it keeps the first in sorted order, so the counts are exact and do not depend on the partitions.
 */
final class ValueCounts implements Serializable {
  static final int MOST_VALUES = 10_000;
  static final int LONGEST_VALUE = 200;
  private static final long serialVersionUID = 1;

  /** With fewer values than this, all may differ by chance. */
  private static final int FEWEST_IDENTIFIERS = 20;

  /** This many hashes give the number of values to within about 6%. */
  private static final int HASHES = 256;

  private final Map<String, long[]> counts = new HashMap<>();

  /** The least of the values' hashes. The more values there are, the smaller these are. */
  private final TreeSet<Long> leastHashes = new TreeSet<>();

  /** Once there are too many values: the last that is kept. */
  private @Nullable String last;

  private boolean cut;

  /** Whether counts that were added to these had too many values. */
  private boolean overflowed;

  void add(String value) {
    boolean tooLong = value.length() > LONGEST_VALUE;
    cut |= tooLong;
    if (!counts.containsKey(value)) {
      addHash(Seeds.derive(0, value) >>> 1);
    }
    add(tooLong ? value.substring(0, LONGEST_VALUE) + value.hashCode() : value, 1);
  }

  private void addHash(long hash) {
    if (leastHashes.size() < HASHES) {
      leastHashes.add(hash);
    } else if (hash < leastHashes.last() && leastHashes.add(hash)) {
      leastHashes.pollLast();
    }
  }

  private void add(String value, long rows) {
    if (last == null || value.compareTo(last) <= 0) {
      counts.computeIfAbsent(value, unused -> new long[1])[0] += rows;
      if (counts.size() > 2 * MOST_VALUES) {
        trim();
      }
    }
  }

  private void trim() {
    if (counts.size() > MOST_VALUES) {
      List<String> sorted = counts.keySet().stream().sorted().toList();
      sorted.subList(MOST_VALUES, sorted.size()).forEach(counts::remove);
      last = sorted.get(MOST_VALUES - 1);
    }
  }

  void add(ValueCounts other) {
    cut |= other.cut;
    overflowed |= other.overflowed || other.last != null;
    other.leastHashes.forEach(this::addHash);
    other.counts.forEach((value, rows) -> add(value, rows[0]));
  }

  /** Whether {@link #values} has every value, whole. */
  boolean isComplete() {
    return !hasTooMany() && !cut;
  }

  boolean hasTooMany() {
    trim();
    return overflowed || last != null;
  }

  /** About how many values there are, also where they are too many to keep. */
  double estimatedValues() {
    return leastHashes.size() < HASHES
        ? leastHashes.size()
        : (HASHES - 1) * (0x1p63 / (double) leastHashes.last());
  }

  List<String> values() {
    trim();
    return counts.keySet().stream().sorted().toList();
  }

  /** Whether hardly any value comes twice, as with names and keys. */
  boolean identifiesRows() {
    long rows = rows();
    return rows >= FEWEST_IDENTIFIERS && counts.size() >= 0.95 * (double) rows;
  }

  /** Whether there are many values, with fewer than ten rows for each. */
  boolean seldomRepeats() {
    long rows = rows();
    return counts.size() >= FEWEST_IDENTIFIERS && rows < 10L * counts.size();
  }

  private long rows() {
    trim();
    return counts.values().stream().mapToLong(rows -> rows[0]).sum();
  }
}
