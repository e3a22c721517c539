package kindling.spark.internal.rows;

import java.io.Serializable;
import java.math.BigInteger;

/** A sum of whole numbers of any size. It stores only the range of digits that its terms reach. */
final class ExactSum implements Serializable {
  private static final long serialVersionUID = 1;
  private static final long LIMB_MASK = 0xFFFF_FFFFL;

  /** Three limbs for a term, and two for the carries of 2^64 terms. */
  private static final int REACH = 5;

  /** Digits in base 2^32, from digit {@link #first} up. */
  private long[] limbs = {};

  private int first;

  /** Adds {@code sign * magnitude * 2^shift}. No limb changes by 2^32 or more. */
  void add(long magnitude, int shift, int sign) {
    cover(shift / Integer.SIZE, REACH);
    int limb = shift / Integer.SIZE - first;
    int offset = shift % Integer.SIZE;
    long upper = magnitude >>> (Integer.SIZE - offset);
    limbs[limb] += sign * ((magnitude << offset) & LIMB_MASK);
    limbs[limb + 1] += sign * (upper & LIMB_MASK);
    limbs[limb + 2] += sign * (upper >>> Integer.SIZE);
  }

  void add(ExactSum other) {
    if (other.limbs.length > 0) {
      cover(other.first, other.limbs.length);
      for (int limb = 0; limb < other.limbs.length; limb++) {
        limbs[other.first - first + limb] += other.limbs[limb];
      }
      carry();
    }
  }

  private void cover(int start, int length) {
    if (limbs.length == 0) {
      first = start;
    }
    int from = Math.min(first, start);
    int to = Math.max(first + limbs.length, start + length);
    if (to - from > limbs.length) {
      long[] wider = new long[to - from];
      System.arraycopy(limbs, 0, wider, first - from, limbs.length);
      limbs = wider;
      first = from;
    }
  }

  /** Must be called before a limb can overflow. */
  void carry() {
    for (int limb = 0; limb < limbs.length - 1; limb++) {
      limbs[limb + 1] += limbs[limb] >> Integer.SIZE;
      limbs[limb] &= LIMB_MASK;
    }
  }

  BigInteger value() {
    BigInteger total = BigInteger.ZERO;
    for (int limb = limbs.length - 1; limb >= 0; limb--) {
      total = total.shiftLeft(Integer.SIZE).add(BigInteger.valueOf(limbs[limb]));
    }
    return total.shiftLeft(first * Integer.SIZE);
  }
}
