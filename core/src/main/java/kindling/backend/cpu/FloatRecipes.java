package kindling.backend.cpu;

import static kindling.backend.Binary.ADD;
import static kindling.backend.Binary.MUL;
import static kindling.backend.Unary.GELU_CUBIC;
import static kindling.backend.Unary.GELU_LINEAR;

import kindling.backend.Binary;
import kindling.backend.Unary;
import kindling.backend.cpu.simd.FloatFormulas;
import kindling.backend.cpu.simd.FloatPowers;

/**
 * The f32 functions that are too long for one vector loop. Each is a few of a domain's loops over a
 * piece that stays in the cache, so memory is read once, and both providers give the same bits.
 */
final class FloatRecipes {
  private static final int PIECE = 1024;
  private static final float GELU_RATIO = (float) (GELU_LINEAR / GELU_CUBIC);

  /** Not from {@link Scratch}, whose slots belong to the kernel that calls a domain. */
  private static final ThreadLocal<float[][]> WORK =
      ThreadLocal.withInitial(() -> new float[2][PIECE]);

  private static final ThreadLocal<double[]> WIDE =
      ThreadLocal.withInitial(() -> new double[PIECE]);

  /** Its four arrays of doubles fit in the first-level cache. */
  private static final int POWERS_PIECE = 512;

  private static final ThreadLocal<FloatPowers> POWERS =
      ThreadLocal.withInitial(() -> new FloatPowers(POWERS_PIECE));

  private FloatRecipes() {}

  /** This thread's room for a piece, which is whole vectors of any width. */
  static float[] piece() {
    return WORK.get()[0];
  }

  /** SIN or COS. */
  static void sines(Unary function, float[] x, int xAt, float[] out, int at, int n) {
    for (int done = 0; done < n; done += PIECE) {
      FloatFormulas.sines(
          function, x, xAt + done, WIDE.get(), out, at + done, Math.min(PIECE, n - done));
    }
  }

  static void powers(float[] a, int aAt, float[] b, int bAt, float[] out, int at, int n) {
    for (int done = 0; done < n; done += POWERS_PIECE) {
      POWERS
          .get()
          .of(a, aAt + done, b, bAt + done, out, at + done, Math.min(POWERS_PIECE, n - done));
    }
  }

  /** SILU, GELU, GELU_TANH or MISH. */
  static void map(FloatDomain f, Unary function, float[] x, int xAt, float[] out, int at, int n) {
    float[] gate = WORK.get()[1];
    for (int done = 0; done < n; done += PIECE) {
      int length = Math.min(PIECE, n - done);
      if (function == Unary.GELU) {
        tails(f, x, xAt + done, gate, length);
        f.gelu(x, xAt + done, gate, 0, out, at + done, length);
        continue;
      }
      if (function == Unary.SILU) {
        f.map(Unary.SIGMOID, x, xAt + done, gate, 0, length);
      } else if (function == Unary.MISH) {
        mishGate(f, x, xAt + done, gate, length);
      } else {
        cubic(f, x, xAt + done, 1, gate, length);
        f.map(Unary.SIGMOID, gate, 0, gate, 0, length);
      }
      f.map(MUL, x, xAt + done, gate, 0, out, at + done, length);
    }
  }

  /** The gradient of SILU, GELU, GELU_TANH or MISH. */
  static void map(
      FloatDomain f,
      Binary function,
      float[] grad,
      int gradAt,
      float[] x,
      int xAt,
      float[] out,
      int at,
      int n) {
    float[][] work = WORK.get();
    float[] first = work[0];
    float[] second = work[1];
    for (int done = 0; done < n; done += PIECE) {
      int length = Math.min(PIECE, n - done);
      int from = xAt + done;
      if (function == Binary.GELU_GRADIENT) {
        tails(f, x, from, first, length);
        f.geluGradient(grad, gradAt + done, x, from, first, 0, out, at + done, length);
        continue;
      }
      if (function == Binary.SILU_GRADIENT) {
        f.map(Unary.SIGMOID, x, from, first, 0, length);
        f.map(Binary.SIGMOID_GRADIENT, x, from, first, 0, second, 0, length);
      } else if (function == Binary.MISH_GRADIENT) {
        mishGate(f, x, from, second, length);
        f.map(Unary.SIGMOID, x, from, first, 0, length);
        f.map(MUL, x, from, first, 0, first, 0, length);
        f.map(Binary.TANH_GRADIENT, first, 0, second, 0, first, 0, length);
      } else {
        cubic(f, x, from, 1, first, length);
        f.map(Unary.SIGMOID, first, 0, first, 0, length);
        cubic(f, x, from, 3, second, length);
        f.map(Binary.SIGMOID_GRADIENT, second, 0, first, 0, second, 0, length);
      }
      f.map(ADD, first, 0, second, 0, first, 0, length);
      f.map(MUL, grad, gradAt + done, first, 0, out, at + done, length);
    }
  }

  /**
   * The normal distribution's tails. Two short chains of dependent steps overlap better than a long
   * one.
   */
  private static void tails(FloatDomain f, float[] x, int at, float[] out, int n) {
    f.logTail(x, at, out, 0, n);
    f.twoToThe(out, 0, 0, 1, out, 0, n);
  }

  /** {@code GELU_LINEAR * x + weight * GELU_CUBIC * x^3}. */
  private static void cubic(FloatDomain f, float[] x, int at, int weight, float[] out, int n) {
    f.map(MUL, x, at, x, at, out, 0, n);
    f.shiftAndScale(out, 0, GELU_RATIO / weight, (float) (weight * GELU_CUBIC), out, 0, n);
    f.map(MUL, out, 0, x, at, out, 0, n);
  }

  /** {@code tanh(softplus(x))}. The output must not be {@link #piece}, which LOG1P uses. */
  private static void mishGate(FloatDomain f, float[] x, int at, float[] out, int n) {
    f.map(Unary.EXP, x, at, out, 0, n);
    f.map(Unary.LOG1P, out, 0, out, 0, n);
    f.map(Unary.TANH, out, 0, out, 0, n);
  }
}
