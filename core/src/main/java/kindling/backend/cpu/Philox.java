package kindling.backend.cpu;

/** Philox4x32-10 (Salmon, Moraes, Dror and Shaw, 2011): four random words for each counter. */
final class Philox {
  private final long key;
  private final long stream;
  private final int[] words = new int[4];
  private long block;

  Philox(long key, long stream) {
    this.key = key;
    this.stream = stream;
    compute();
  }

  /** The unsigned word at a position of the stream. */
  long word(long position) {
    return Integer.toUnsignedLong(words(position >>> 2)[(int) position & 3]);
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

  private void compute() {
    int c0 = (int) block;
    int c1 = (int) (block >>> 32);
    int c2 = (int) stream;
    int c3 = (int) (stream >>> 32);
    int k0 = (int) key;
    int k1 = (int) (key >>> 32);
    for (int round = 0; round < 10; round++) {
      long first = 0xD2511F53L * Integer.toUnsignedLong(c0);
      long second = 0xCD9E8D57L * Integer.toUnsignedLong(c2);
      c0 = (int) (second >>> 32) ^ c1 ^ k0;
      c1 = (int) second;
      c2 = (int) (first >>> 32) ^ c3 ^ k1;
      c3 = (int) first;
      k0 += 0x9E3779B9;
      k1 += 0xBB67AE85;
    }
    words[0] = c0;
    words[1] = c1;
    words[2] = c2;
    words[3] = c3;
  }
}
