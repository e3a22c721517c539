package kindling.backend.cpu;

import static kindling.backend.cpu.Domains.FLOAT;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import kindling.backend.AdamStep;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.gemm.Matrix;
import kindling.backend.cpu.gemm.Tile;
import kindling.backend.cpu.simd.Provider;
import kindling.backend.cpu.simd.VectorGaussian;
import kindling.backend.cpu.simd.VectorLoops;
import kindling.backend.cpu.simd.VectorStepLoops;

/**
 * Has the JIT compile the vector loops that most steps spend their time in, before the first step
 * needs them. Until then such a loop puts every vector on the heap and is fifty times slower, and a
 * step would go on running it for as long as the compiler is busy with other code.
 */
public final class WarmUp {
  private static final AtomicBoolean BEGUN = new AtomicBoolean();

  /** Short calls, so that a loop is compiled once, as a whole method, and not first from within. */
  static final int LENGTH = 128;

  private static final int CALLS = 100;

  /** A compiled loop takes well under this, and one that boxes its vectors several times more. */
  private static final long COMPILED_NANOS = 600;

  /** The JIT forgets a request that has seen no call for 50 ms. */
  private static final long PAUSE_NANOS = 15_000_000;

  private static final int MOST_ROUNDS = 400;

  private WarmUp() {}

  /**
   * Returns at once, and does nothing the second time. The work is on a thread of its own, which
   * ends by itself within seconds.
   */
  public static void begin() {
    if (Provider.isVector() && !BEGUN.getAndSet(true)) {
      Thread thread = new Thread(WarmUp::run, "kindling-warm-up");
      thread.setDaemon(true);
      thread.start();
    }
  }

  private static void run() {
    List<IntConsumer> slow = loops(Gemm.FLOAT.tiles());
    for (int round = 0; round < MOST_ROUNDS && !slow.isEmpty(); round++) {
      slow.removeIf(WarmUp::isQuick);
      LockSupport.parkNanos(PAUSE_NANOS);
    }
  }

  private static boolean isQuick(IntConsumer loop) {
    // A case that the JIT has never seen would make it start again.
    loop.accept(0);
    long start = System.nanoTime();
    for (int call = 0; call < CALLS; call++) {
      loop.accept(LENGTH);
    }
    return System.nanoTime() - start < CALLS * COMPILED_NANOS;
  }

  /** Each takes a length of up to {@link #LENGTH}. */
  static List<IntConsumer> loops(List<Tile<float[]>> tiles) {
    List<IntConsumer> loops = new ArrayList<>();
    for (Tile<float[]> tile : tiles) {
      float[] sliver = new float[2 * Tile.ROWS * Tile.SLIVER_STRIDE];
      float[] strip = new float[tile.stripLength(LENGTH)];
      float[] out = new float[strip.length];
      loops.add(n -> tile.multiply(n / 4, sliver, 0, strip, 0, strip, 0, 0, out, 0, tile.columns));
      loops.add(
          n -> tile.multiplyTurned(n / 4, sliver, 0, strip, 0, strip, 0, 0, out, 0, tile.columns));
      loops.add(
          n -> tile.multiplyShort(n / 4, sliver, 0, strip, 0, strip, 0, 0, out, 0, tile.columns));
      Matrix<float[]> rows = new Matrix<>(strip, 0, 0, 1);
      loops.add(n -> tile.packSliver(rows, 0, Tile.ROWS, n, sliver));
      loops.add(n -> tile.packTurned(strip, 0, 0, 2 * Tile.ROWS, n / 16, sliver));
      loops.add(n -> tile.packRows(strip, 0, 0, n / 8, out, 0));
    }
    loops.addAll(elementLoops());
    return loops;
  }

  private static List<IntConsumer> elementLoops() {
    float[] x = new float[4 * LENGTH];
    float[] out = new float[x.length];
    float[] mean = new float[LENGTH];
    float[] square = new float[LENGTH];

    AdamStep adam = new AdamStep(1, 0, 1, 0.9, 0.999, 1, 1e-8, 0.001);
    return List.of(
        n -> VectorLoops.add(x, 0, x, 0, out, 0, n),
        n -> VectorLoops.mul(x, 0, x, 0, out, 0, n),
        n -> VectorLoops.addFour(x, 0, LENGTH, out, 0, n),
        n -> VectorLoops.relu(x, 0, out, 0, n),
        n -> VectorLoops.gate(x, 0, x, 0, out, 0, n),
        n -> VectorLoops.shiftAndScale(x, 0, 0, 1, out, 0, n),
        n -> VectorGaussian.twoToThe(x, 0, 0, 1, out, 0, n),
        n -> FLOAT.rows.sumLanes(x, 0, 4 * n, 0, out),
        n -> VectorStepLoops.adamVectors(adam, x, out, mean, square, 0, n));
  }
}
