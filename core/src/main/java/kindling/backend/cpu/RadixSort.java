package kindling.backend.cpu;

import java.util.Arrays;

/**
 * A stable sort of rows of one length, a byte of the key at a time from the lowest. Its time is
 * linear whatever the data. For one thread.
 */
final class RadixSort {
  private static final int DIGITS = 1 << Byte.SIZE;

  /** Up to this length, insertion costs less than clearing and adding up the counts. */
  private static final int SHORT_ROW = 48;

  private final int length;
  private final boolean descending;
  private final long[] keys;
  private final int[] starts = new int[DIGITS];
  private int[] order;
  private int[] spare;

  RadixSort(int length, boolean descending) {
    this.length = length;
    this.descending = descending;
    keys = new long[length];
    order = new int[length];
    spare = new int[length];
  }

  /** Writes the positions that sort a run of any domain. */
  void positions(Object run, int from, long[] out, int at) {
    readKeys(run, from, descending, keys);
    long varying = countFromSmallest();
    for (int i = 0; i < length; i++) order[i] = i;
    if (length <= SHORT_ROW) {
      insert();
    } else {
      for (int shift = 0; shift < Long.SIZE; shift += Byte.SIZE) {
        if (digit(varying, shift) != 0) {
          distribute(shift);
        }
      }
    }
    for (int i = 0; i < length; i++) out[at + i] = order[i];
  }

  /**
   * Integers in the order of the values. Adding zero turns -0 into 0, and every NaN gets the bits
   * of the positive one.
   */
  static void readKeys(Object run, int from, boolean descending, long[] keys) {
    int length = keys.length;
    if (run instanceof float[] x) {
      for (int i = 0; i < length; i++) {
        int bits = Float.floatToIntBits(x[from + i] + 0f);
        keys[i] = bits ^ (bits >> 31 >>> 1);
      }
    } else if (run instanceof double[] x) {
      for (int i = 0; i < length; i++) {
        long bits = Double.doubleToLongBits(x[from + i] + 0d);
        keys[i] = bits ^ (bits >> 63 >>> 1);
      }
    } else {
      System.arraycopy(run, from, keys, 0, length);
    }
    if (descending) {
      for (int i = 0; i < length; i++) keys[i] = ~keys[i];
    }
  }

  /** Makes the keys unsigned and as short as can be. Returns the bits in which they differ. */
  private long countFromSmallest() {
    long smallest = Long.MAX_VALUE;
    for (int i = 0; i < length; i++) smallest = Math.min(smallest, keys[i]);
    long varying = 0;
    for (int i = 0; i < length; i++) {
      keys[i] -= smallest;
      varying |= keys[i];
    }
    return varying;
  }

  private void insert() {
    for (int i = 1; i < length; i++) {
      int place = i;
      for (; place > 0 && Long.compareUnsigned(keys[order[place - 1]], keys[i]) > 0; place--) {
        order[place] = order[place - 1];
      }
      order[place] = i;
    }
  }

  private void distribute(int shift) {
    long[] all = keys;
    int[] next = starts;
    int[] before = order;
    int[] after = spare;
    Arrays.fill(next, 0);
    for (long key : all) next[digit(key, shift)]++;
    for (int digit = 0, start = 0; digit < DIGITS; digit++) {
      int count = next[digit];
      next[digit] = start;
      start += count;
    }
    for (int position : before) after[next[digit(all[position], shift)]++] = position;
    order = after;
    spare = before;
  }

  private static int digit(long key, int shift) {
    return (int) (key >>> shift) & (DIGITS - 1);
  }
}
