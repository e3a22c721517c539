package kindling.nn;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import kindling.DataException;
import kindling.tensor.Tensor;

/**
 * Turns strings into ids for {@link Layers#hashedEmbedding}. On Spark, a column of strings that
 * only such layers read is turned into ids by this class.
 *
 * <p>An id is XXH64 of the string's UTF-8 bytes with seed 42, which is Spark SQL's {@code
 * xxhash64}. Saved models depend on it, so it will not change.
 */
public final class StringIds {
  private static final long SEED = 42;
  private static final long PRIME_1 = 0x9E3779B185EBCA87L;
  private static final long PRIME_2 = 0xC2B2AE3D27D4EB4FL;
  private static final long PRIME_3 = 0x165667B19E3779F9L;
  private static final long PRIME_4 = 0x85EBCA77C2B2AE63L;
  private static final long PRIME_5 = 0x27D4EB2F165667C5L;
  private static final int STRIPE_BYTES = 32;

  private StringIds() {}

  /** An id for each string, as I64 {@code [rows]}. */
  public static Tensor of(String... values) {
    long[] ids = new long[values.length];
    for (int i = 0; i < ids.length; i++) {
      if (values[i] == null) {
        throw new DataException("string " + (i + 1) + " is null, and has no id");
      }
      ids[i] = ofUtf8(values[i].getBytes(UTF_8));
    }
    return Tensor.of(ids);
  }

  /** The id of the string with these bytes. */
  public static long ofUtf8(byte[] text) {
    ByteBuffer bytes = ByteBuffer.wrap(text).order(ByteOrder.LITTLE_ENDIAN);
    long hash = (text.length < STRIPE_BYTES ? SEED + PRIME_5 : stripes(bytes)) + text.length;
    while (bytes.remaining() >= Long.BYTES) {
      hash = Long.rotateLeft(hash ^ round(0, bytes.getLong()), 27) * PRIME_1 + PRIME_4;
    }
    if (bytes.remaining() >= Integer.BYTES) {
      hash ^= Integer.toUnsignedLong(bytes.getInt()) * PRIME_1;
      hash = Long.rotateLeft(hash, 23) * PRIME_2 + PRIME_3;
    }
    while (bytes.hasRemaining()) {
      hash = Long.rotateLeft(hash ^ (Byte.toUnsignedLong(bytes.get()) * PRIME_5), 11) * PRIME_1;
    }
    hash = (hash ^ (hash >>> 33)) * PRIME_2;
    hash = (hash ^ (hash >>> 29)) * PRIME_3;
    return hash ^ (hash >>> 32);
  }

  @SuppressWarnings("ConstantOverflow") // The hash's sums wrap round.
  private static long stripes(ByteBuffer bytes) {
    long[] lanes = {SEED + PRIME_1 + PRIME_2, SEED + PRIME_2, SEED, SEED - PRIME_1};
    while (bytes.remaining() >= STRIPE_BYTES) {
      Arrays.setAll(lanes, i -> round(lanes[i], bytes.getLong()));
    }
    long hash =
        Long.rotateLeft(lanes[0], 1)
            + Long.rotateLeft(lanes[1], 7)
            + Long.rotateLeft(lanes[2], 12)
            + Long.rotateLeft(lanes[3], 18);
    for (long lane : lanes) {
      hash = (hash ^ round(0, lane)) * PRIME_1 + PRIME_4;
    }
    return hash;
  }

  private static long round(long lane, long input) {
    return Long.rotateLeft(lane + input * PRIME_2, 31) * PRIME_1;
  }
}
