package kindling.internal;

/** Derives unrelated seeds from one. Trained weights depend on these values: never change them. */
public final class Seeds {
  private Seeds() {}

  /** The SplitMix64 output at position {@code key} of the sequence that {@code seed} selects. */
  public static long derive(long seed, long key) {
    return scramble(scramble(seed) + (key + 1) * 0x9E3779B97F4A7C15L);
  }

  public static long derive(long seed, String key) {
    long derived = derive(seed, key.length());
    for (int i = 0; i < key.length(); i++) {
      derived = derive(derived, key.charAt(i));
    }
    return derived;
  }

  private static long scramble(long bits) {
    long z = (bits ^ (bits >>> 30)) * 0xBF58476D1CE4E5B9L;
    z = (z ^ (z >>> 27)) * 0x94D049BB133111EBL;
    return z ^ (z >>> 31);
  }
}
