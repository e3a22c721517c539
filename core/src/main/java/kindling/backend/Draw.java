package kindling.backend;

import java.util.function.LongUnaryOperator;
import kindling.Layout;
import org.jspecify.annotations.Nullable;

/**
 * Random numbers from Philox4x32-10. An element's value depends only on the seed (the key), the
 * stream (the counter's high half) and the position that {@code positions} gives its index.
 *
 * @param seedOfStep how the seed follows from a training step's, if it does. A step that is
 *     replayed draws with its own seed through this.
 */
public record Draw(
    Distribution distribution,
    long seed,
    long stream,
    Layout positions,
    @Nullable LongUnaryOperator seedOfStep) {
  /** What the random bits are turned into. */
  public enum Distribution {
    /** From zero up to one, on the grid of the dtype's precision. */
    UNIFORM,
    NORMAL,
    /** All 64 bits, into I64. */
    BITS
  }

  public Draw(Distribution distribution, long seed, long stream, Layout positions) {
    this(distribution, seed, stream, positions, null);
  }

  /** Other positions of the same stream. */
  public Draw at(Layout others) {
    return new Draw(distribution, seed, stream, others, seedOfStep);
  }
}
