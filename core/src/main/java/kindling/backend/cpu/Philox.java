package kindling.backend.cpu;

/** Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): four random words for each counter. */
final class Philox {
  private static final int ROUNDS = 10;
  private static final long LOW = 0xFFFFFFFFL;

  /** Two words for each round. */
  private final long[] keys = new long[2 * ROUNDS];

  private final long stream;
  private final int[] words = new int[4];
  private long block;

  Philox(long key, long stream) {
    for (int round = 0; round < ROUNDS; round++) {
      keys[2 * round] = (key + round * 0x9E3779B9L) & LOW;
      keys[2 * round + 1] = ((key >>> 32) + round * 0xBB67AE85L) & LOW;
    }
    this.stream = stream;
    compute();
  }

  /** The unsigned word at a position of the stream. */
  long word(long position) {
    return Integer.toUnsignedLong(words(position >>> 2)[(int) position & 3]);
  }

  /** The top 24 bits of the words from a position on, as fractions of one. */
  void fractions(long position, float[] out, int at, int n) {
    int i = 0;
    for (; i < n && (position + i) % 4 != 0; i++) out[at + i] = fraction((int) word(position + i));
    for (; i + 4 <= n; i += 4) {
      block = (position + i) >>> 2;
      compute();
      out[at + i] = fraction(words[0]);
      out[at + i + 1] = fraction(words[1]);
      out[at + i + 2] = fraction(words[2]);
      out[at + i + 3] = fraction(words[3]);
    }
    for (; i < n; i++) out[at + i] = fraction((int) word(position + i));
  }

  private static float fraction(int word) {
    return (word >>> 8) * 0x1p-24f;
  }

  /** The words at twice the position and the next, low half first. */
  long doubleWord(long position) {
    int[] four = words(position >>> 1);
    int low = ((int) position & 1) * 2;
    return ((long) four[low + 1] << 32) | Integer.toUnsignedLong(four[low]);
  }

  int[] words(long counter) {
    if (counter != block) {
      block = counter;
      compute();
    }
    return words;
  }

  /** In longs throughout, which spares the widening before each product. */
  private void compute() {
    long c0 = block & LOW;
    long c1 = block >>> 32;
    long c2 = stream & LOW;
    long c3 = stream >>> 32;
    for (int round = 0; round < ROUNDS; round++) {
      long first = 0xD2511F53L * c0;
      long second = 0xCD9E8D57L * c2;
      c0 = (second >>> 32) ^ c1 ^ keys[2 * round];
      c1 = second & LOW;
      c2 = (first >>> 32) ^ c3 ^ keys[2 * round + 1];
      c3 = first & LOW;
    }
    words[0] = (int) c0;
    words[1] = (int) c1;
    words[2] = (int) c2;
    words[3] = (int) c3;
  }
}
