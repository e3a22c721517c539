package kindling.backend;

import kindling.Layout;

/**
 * Random numbers from Philox4x32-10. An element's value depends only on the seed (the key), the
 * stream (the counter's high half) and the position that {@code positions} gives its index.
 */
public record Draw(Distribution distribution, long seed, long stream, Layout positions) {
  /** What the random bits are turned into. */
  public enum Distribution {
    /** From zero up to one, on the grid of the dtype's precision. */
    UNIFORM,
    NORMAL,
    /** All 64 bits, into I64. */
    BITS
  }
}
