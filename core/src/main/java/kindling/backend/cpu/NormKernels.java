package kindling.backend.cpu;

import static kindling.backend.cpu.Domains.FLOAT;

import java.util.Arrays;
import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Reduce;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.backend.Unary;
import kindling.backend.cpu.simd.FloatFormulas;
import kindling.backend.cpu.threads.Threads;
import org.jspecify.annotations.Nullable;

/**
 * Softmax and layer normalization of f32 rows, and their gradients. A row takes several short
 * passes while it is in the cache, so memory is read and written once.
 */
final class NormKernels {
  /** About how many times more an element costs here than in an addition. */
  private static final long COST = 4;

  private static final long SUMMED_ROWS = 64;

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
    exp(out, at, e, 0, n);
    for (int p = 0; p < n; p += width) {
      float sum = sum(e, p, width);
      if (log) {
        FLOAT.shiftAndScale(out, at + p, -FloatFormulas.log(sum), 1, out, at + p, width);
      } else {
        FLOAT.shiftAndScale(e, p, 0, 1 / sum, out, at + p, width);
      }
    }
  }

  /** For values of at most zero, such as those of a row less its largest. */
  static void exp(float[] x, int xAt, float[] out, int at, int n) {
    FLOAT.twoToThe(x, xAt, 0, FloatFormulas.LOG2_E, out, at, n);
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
          float[] w = dense(weight, 1, 2, width);
          float[] b = dense(bias, 0, 3, width);
          for (long row = start; row < end; row++) {
            from.read(row * width, width);
            to.open(row * width, width);
            float shift = -mean(from.values, from.at, width);
            float scale = scale(from.values, from.at, width, shift, epsilon);
            FLOAT.rows.normalize(
                from.values, from.at, shift, scale, w, b, to.values, to.at, 0, width);
            to.commit();
          }
        });
  }

  static void layerNormGradient(
      Strided upstream, Strided x, @Nullable Strided weight, float epsilon, Strided out) {
    forRows(
        x,
        (start, end) -> layerNormGradient(upstream, x, weight, epsilon, out, start, end, null, 0));
  }

  /** Also those by the weight and the bias, which are summed in blocks of a fixed size. */
  static void layerNormGradients(
      Strided upstream,
      Strided x,
      Strided weight,
      float epsilon,
      Strided byInput,
      Strided byWeight,
      Strided byBias) {
    int width = ReduceKernels.rowLength(x);
    long rows = x.count() / width;
    long blocks = (rows - 1) / SUMMED_ROWS + 1;
    try (Dense<float[]> sums = Dense.allocate(DType.F32, blocks, 2, width)) {
      Threads.forRanges(
          blocks,
          ReduceKernels.rowGrain(COST * SUMMED_ROWS * width),
          (start, end) -> {
            for (int block = (int) start; block < end; block++) {
              long first = block * SUMMED_ROWS;
              Arrays.fill(sums.values, 2 * block * width, 2 * (block + 1) * width, 0);
              layerNormGradient(
                  upstream,
                  x,
                  weight,
                  epsilon,
                  byInput,
                  first,
                  Math.min(rows, first + SUMMED_ROWS),
                  sums.values,
                  2 * block * width);
            }
          });
      CpuBackend.INSTANCE.reduce(Reduce.SUM, sums.view.select(1, 0), 0, 1, byWeight);
      CpuBackend.INSTANCE.reduce(Reduce.SUM, sums.view.select(1, 1), 0, 1, byBias);
    }
  }

  private static void layerNormGradient(
      Strided upstream,
      Strided x,
      @Nullable Strided weight,
      float epsilon,
      Strided out,
      long start,
      long end,
      float @Nullable [] sums,
      int at) {
    int width = ReduceKernels.rowLength(x);
    Strip<float[]> g = new Strip<>(FLOAT, upstream, 0);
    Strip<float[]> from = new Strip<>(FLOAT, x, 1);
    Strip<float[]> to = new Strip<>(FLOAT, out, 2);
    float[] w = dense(weight, 1, 3, width);
    float[] standard = Scratch.array(FLOAT, 4, width);
    float[] h = Scratch.array(FLOAT, 5, width);
    for (long row = start; row < end; row++) {
      g.read(row * width, width);
      from.read(row * width, width);
      to.open(row * width, width);
      float shift = -mean(from.values, from.at, width);
      float scale = scale(from.values, from.at, width, shift, epsilon);
      FLOAT.shiftAndScale(from.values, from.at, shift, scale, standard, 0, width);
      if (sums != null) {
        Domains.CHANNELS.addProducts(g.values, g.at, 0, standard, 0, 0, sums, at, 0, 1, width);
        FLOAT.map(Binary.ADD, sums, at + width, g.values, g.at, sums, at + width, width);
      }
      FLOAT.map(Binary.MUL, g.values, g.at, w, 0, h, 0, width);
      float level = sum(h, 0, width) / width;
      FLOAT.map(Binary.MUL, h, 0, standard, 0, to.values, to.at, width);
      float slope = sum(to.values, to.at, width) / width;
      FLOAT.shiftAndScale(standard, 0, 0, slope, standard, 0, width);
      FLOAT.map(Binary.SUB, h, 0, standard, 0, h, 0, width);
      FLOAT.shiftAndScale(h, 0, -level, scale, to.values, to.at, width);
      to.commit();
    }
  }

  /** Measured from the first element, which keeps the digits of a row that lies far from zero. */
  private static float mean(float[] x, int at, int n) {
    return (float) (x[at] + total(false, x, at, n, -x[at]) / n);
  }

  /** The factor that gives {@code x + shift} a mean square of about one. */
  private static float scale(float[] x, int at, int n, float shift, float epsilon) {
    return 1 / (float) Math.sqrt(total(true, x, at, n, shift) / n + epsilon);
  }

  static float sum(float[] x, int at, int n) {
    return (float) total(false, x, at, n, 0);
  }

  /** In blocks, so that a very long row loses no precision. */
  private static double total(boolean squares, float[] x, int at, int n, float shift) {
    double total = 0;
    for (int done = 0; done < n; ) {
      int block = Math.min(ReduceKernels.ROW_BLOCK, n - done);
      total +=
          squares
              ? FLOAT.rows.sumOfSquares(x, at + done, block, shift)
              : FLOAT.rows.sum(x, at + done, block, shift);
      done += block;
    }
    return total;
  }

  /** A vector's elements at the start of a scratch array, or a constant where there is none. */
  private static float[] dense(@Nullable Strided vector, long absent, int slot, int width) {
    Strip<float[]> strip = new Strip<>(FLOAT, vector == null ? Scalar.of(absent) : vector, slot);
    strip.read(0, width);
    float[] values = Scratch.array(FLOAT, slot, width);
    System.arraycopy(strip.values, strip.at, values, 0, width);
    return values;
  }

  static void forRows(Strided x, Threads.Range rows) {
    Threads.forRanges(x.count() / x.size(-1), ReduceKernels.rowGrain(COST * x.size(-1)), rows);
  }
}
