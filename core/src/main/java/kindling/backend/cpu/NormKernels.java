package kindling.backend.cpu;

import static kindling.backend.cpu.Domains.FLOAT;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import kindling.backend.Binary;
import kindling.backend.Strided;
import kindling.backend.Unary;
import org.jspecify.annotations.Nullable;

/**
 * Softmax and layer normalization of f32 rows, and their gradients. A row takes several short
 * passes while it is in the cache, so memory is read and written once.
 */
final class NormKernels {
  /** About how many times more an element costs here than in an addition. */
  private static final long COST = 4;

  private NormKernels() {}

  static void softmax(boolean log, Strided x, Strided out) {
    int width = ReduceKernels.rowLength(x);
    // Several rows at a time, so that exp runs over whole vectors even in short rows.
    int group = Math.max(1, Strip.LENGTH / width);
    forRows(
        x,
        (start, end) -> {
          Strip<float[]> from = new Strip<>(FLOAT, x, 0);
          Strip<float[]> to = new Strip<>(FLOAT, out, 1);
          float[] e = Scratch.array(FLOAT, 2, group * width);
          for (long first = start; first < end; first += group) {
            int n = (int) Math.min(group, end - first) * width;
            from.read(first * width, n);
            to.open(first * width, n);
            softmax(log, from.values, from.at, e, to.values, to.at, width, n);
            to.commit();
          }
        });
  }

  private static void softmax(
      boolean log, float[] x, int xAt, float[] e, float[] out, int at, int width, int n) {
    for (int p = 0; p < n; p += width) {
      float max = FLOAT.max(x, xAt + p, width);
      FLOAT.shiftAndScale(x, xAt + p, -max, 1, out, at + p, width);
    }
    FLOAT.map(Unary.EXP, out, at, e, 0, n);
    for (int p = 0; p < n; p += width) {
      float sum = sum(e, p, width);
      if (log) {
        FLOAT.shiftAndScale(out, at + p, -FloatFormulas.log(sum), 1, out, at + p, width);
      } else {
        FLOAT.shiftAndScale(e, p, 0, 1 / sum, out, at + p, width);
      }
    }
  }

  static void softmaxGradient(boolean log, Strided upstream, Strided result, Strided out) {
    int width = ReduceKernels.rowLength(result);
    int group = Math.max(1, Strip.LENGTH / width);
    forRows(
        result,
        (start, end) -> {
          Strip<float[]> g = new Strip<>(FLOAT, upstream, 0);
          Strip<float[]> y = new Strip<>(FLOAT, result, 1);
          Strip<float[]> to = new Strip<>(FLOAT, out, 2);
          float[] e = Scratch.array(FLOAT, 3, group * width);
          for (long first = start; first < end; first += group) {
            int n = (int) Math.min(group, end - first) * width;
            g.read(first * width, n);
            y.read(first * width, n);
            to.open(first * width, n);
            if (log) {
              FLOAT.map(Unary.EXP, y.values, y.at, e, 0, n);
              for (int p = 0; p < n; p += width) {
                FLOAT.shiftAndScale(e, p, 0, sum(g.values, g.at + p, width), e, p, width);
              }
              FLOAT.map(Binary.SUB, g.values, g.at, e, 0, to.values, to.at, n);
            } else {
              FLOAT.map(Binary.MUL, g.values, g.at, y.values, y.at, e, 0, n);
              for (int p = 0; p < n; p += width) {
                FLOAT.shiftAndScale(g.values, g.at + p, -sum(e, p, width), 1, e, p, width);
              }
              FLOAT.map(Binary.MUL, e, 0, y.values, y.at, to.values, to.at, n);
            }
            to.commit();
          }
        });
  }

  static void layerNorm(
      Strided x, @Nullable Strided weight, @Nullable Strided bias, float epsilon, Strided out) {
    int width = ReduceKernels.rowLength(x);
    forRows(
        x,
        (start, end) -> {
          Strip<float[]> from = new Strip<>(FLOAT, x, 0);
          Strip<float[]> to = new Strip<>(FLOAT, out, 1);
          Strip<float[]> w = whole(weight, 2, width);
          Strip<float[]> b = whole(bias, 3, width);
          float[] e = Scratch.array(FLOAT, 4, width);
          float[] squares = Scratch.array(FLOAT, 5, width);
          for (long row = start; row < end; row++) {
            from.read(row * width, width);
            to.open(row * width, width);
            standardize(from.values, from.at, epsilon, e, squares, width);
            if (w != null) {
              FLOAT.map(Binary.MUL, e, 0, w.values, w.at, e, 0, width);
            }
            if (b != null) {
              FLOAT.map(Binary.ADD, e, 0, b.values, b.at, to.values, to.at, width);
            } else {
              System.arraycopy(e, 0, to.values, to.at, width);
            }
            to.commit();
          }
        });
  }

  static void layerNormGradient(
      Strided upstream, Strided x, @Nullable Strided weight, float epsilon, Strided out) {
    int width = ReduceKernels.rowLength(x);
    forRows(
        x,
        (start, end) -> {
          Strip<float[]> g = new Strip<>(FLOAT, upstream, 0);
          Strip<float[]> from = new Strip<>(FLOAT, x, 1);
          Strip<float[]> to = new Strip<>(FLOAT, out, 2);
          Strip<float[]> w = whole(weight, 3, width);
          float[] e = Scratch.array(FLOAT, 4, width);
          float[] h = Scratch.array(FLOAT, 5, width);
          for (long row = start; row < end; row++) {
            g.read(row * width, width);
            from.read(row * width, width);
            to.open(row * width, width);
            float scale = standardize(from.values, from.at, epsilon, e, h, width);
            if (w != null) {
              FLOAT.map(Binary.MUL, g.values, g.at, w.values, w.at, h, 0, width);
            } else {
              System.arraycopy(g.values, g.at, h, 0, width);
            }
            float mean = sum(h, 0, width) / width;
            FLOAT.map(Binary.MUL, h, 0, e, 0, to.values, to.at, width);
            FLOAT.shiftAndScale(e, 0, 0, sum(to.values, to.at, width) / width, e, 0, width);
            FLOAT.map(Binary.SUB, h, 0, e, 0, h, 0, width);
            FLOAT.shiftAndScale(h, 0, -mean, scale, to.values, to.at, width);
            to.commit();
          }
        });
  }

  /**
   * Gives a row mean zero and variance one, and returns the factor that did it. Measuring from the
   * first element keeps the digits of a row that lies far from zero.
   */
  @CanIgnoreReturnValue
  private static float standardize(
      float[] x, int xAt, float epsilon, float[] out, float[] squares, int n) {
    FLOAT.shiftAndScale(x, xAt, -x[xAt], 1, out, 0, n);
    FLOAT.shiftAndScale(out, 0, -sum(out, 0, n) / n, 1, out, 0, n);
    FLOAT.map(Binary.MUL, out, 0, out, 0, squares, 0, n);
    float scale = 1 / (float) Math.sqrt(sum(squares, 0, n) / n + epsilon);
    FLOAT.shiftAndScale(out, 0, 0, scale, out, 0, n);
    return scale;
  }

  /** In blocks, so that a very long row loses no precision. */
  private static float sum(float[] x, int at, int n) {
    double sum = 0;
    for (int done = 0; done < n; ) {
      int block = Math.min(ReduceKernels.ROW_BLOCK, n - done);
      sum += FLOAT.sum(x, at + done, block);
      done += block;
    }
    return (float) sum;
  }

  private static @Nullable Strip<float[]> whole(@Nullable Strided vector, int slot, int width) {
    if (vector == null) {
      return null;
    }
    Strip<float[]> strip = new Strip<>(FLOAT, vector, slot);
    strip.read(0, width);
    return strip;
  }

  private static void forRows(Strided x, Threads.Range rows) {
    Threads.forRanges(x.count() / x.size(-1), ReduceKernels.rowGrain(COST * x.size(-1)), rows);
  }
}
