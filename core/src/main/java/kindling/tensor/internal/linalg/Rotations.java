package kindling.tensor.internal.linalg;

import kindling.backend.cpu.threads.Threads;

/**
 * An orthogonal matrix that starts as the identity, and whose neighbouring columns are rotated in
 * chains. It is stored in strips of a few rows, and rotations are queued, so that a strip stays in
 * the cache for many chains.
 */
final class Rotations {
  private static final int HEIGHT = Elements.LOOPS.rotatedLength();
  private static final int MOST_CHAINS = 24;

  /** The number of rotations of a strip that is worth another thread. */
  private static final int GRAIN = 1 << 14;

  private final int size;
  private final double[][] strips;
  private final double[] turns;
  private final int[] firstColumns = new int[MOST_CHAINS];
  private final int[] steps = new int[MOST_CHAINS];

  /** Where each chain starts in {@link #turns}, and where the last one ends. */
  private final int[] bounds = new int[MOST_CHAINS + 1];

  private int chains;

  Rotations(int size) {
    this.size = size;
    strips = new double[(size + HEIGHT - 1) / HEIGHT][size * HEIGHT];
    turns = new double[2 * MOST_CHAINS * size];
    for (int i = 0; i < size; i++) {
      strips[i / HEIGHT][i * HEIGHT + i % HEIGHT] = 1;
    }
  }

  /** Starts a chain at a column. With a step of -1 it goes to the left. */
  void startChain(int column, int step) {
    if (chains == MOST_CHAINS) {
      flush();
    }
    firstColumns[chains] = column;
    steps[chains] = step;
    chains++;
    bounds[chains] = bounds[chains - 1];
  }

  /** Rotates the chain's current column with the next, which becomes the current one. */
  void add(Givens rotation) {
    turns[bounds[chains]++] = rotation.cos();
    turns[bounds[chains]++] = rotation.sin();
  }

  private void flush() {
    Threads.forRanges(
        strips.length,
        1 + GRAIN / (1 + bounds[chains] / 2),
        (start, end) -> {
          for (int strip = (int) start; strip < end; strip++) {
            for (int i = 0; i < chains; i++) {
              Elements.LOOPS.rotate(
                  strips[strip],
                  firstColumns[i] * HEIGHT,
                  steps[i] * HEIGHT,
                  turns,
                  bounds[i],
                  bounds[i + 1]);
            }
          }
        });
    chains = 0;
  }

  /** A copy of some columns, in the given order. */
  MatrixView columns(int[] chosen) {
    flush();
    double[] values = new double[size * chosen.length];
    for (int row = 0; row < size; row += HEIGHT) {
      for (int j = 0; j < chosen.length; j++) {
        System.arraycopy(
            strips[row / HEIGHT],
            chosen[j] * HEIGHT,
            values,
            j * size + row,
            Math.min(HEIGHT, size - row));
      }
    }
    return new MatrixView(values, 0, size, chosen.length, 1, size);
  }
}
