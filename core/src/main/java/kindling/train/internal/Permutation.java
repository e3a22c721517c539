package kindling.train.internal;

import kindling.internal.Seeds;

/**
 * A seeded shuffle of {@code 0..size} that needs no table: a Feistel network, repeated until it
 * lands in range.
 */
record Permutation(long size, long seed) {
  /** More than large sizes need, because halves of one or two bits mix slowly. */
  private static final int ROUNDS = 8;

  long apply(long index) {
    return apply(size, seed, index);
  }

  /** For a permutation that is used once. */
  static long apply(long size, long seed, long index) {
    int half = halfBits(size);
    long mask = (1L << half) - 1;
    long value = index;
    do {
      long left = value >>> half;
      long right = value & mask;
      for (int round = 0; round < ROUNDS; round++) {
        long next = (left + noise(seed, round, right)) & mask;
        left = right;
        right = next;
      }
      value = (left << half) | right;
    } while (value >= size);
    return value;
  }

  long invert(long image) {
    int half = halfBits(size);
    long mask = (1L << half) - 1;
    long value = image;
    do {
      long left = value >>> half;
      long right = value & mask;
      for (int round = ROUNDS - 1; round >= 0; round--) {
        long previous = (right - noise(seed, round, left)) & mask;
        right = left;
        left = previous;
      }
      value = (left << half) | right;
    } while (value >= size);
    return value;
  }

  private static int halfBits(long size) {
    return Math.max(1, (Long.SIZE + 1 - Long.numberOfLeadingZeros(size - 1)) / 2);
  }

  private static long noise(long seed, int round, long half) {
    return Seeds.derive(seed, half * ROUNDS + round);
  }
}
