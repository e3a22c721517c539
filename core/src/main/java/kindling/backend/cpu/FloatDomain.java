package kindling.backend.cpu;

import java.util.Arrays;
import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Reduce;
import kindling.backend.Scalar;
import kindling.backend.Unary;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.simd.FloatFormulas;
import kindling.backend.cpu.simd.FloatGaussian;
import kindling.backend.cpu.simd.RowLoops;
import kindling.backend.cpu.simd.StepLoops;

/**
 * F32 and the half types, in scalar code. These loops define the results: {@link VectorDomain}
 * gives the same bits, and leaves the end of each run to them.
 */
class FloatDomain extends Domain<float[]> {
  final RowLoops rows;
  final StepLoops steps;

  FloatDomain() {
    this(new RowLoops(), new StepLoops());
  }

  FloatDomain(RowLoops rows, StepLoops steps) {
    this.rows = rows;
    this.steps = steps;
  }

  @Override
  final DType dtype() {
    return DType.F32;
  }

  @Override
  final void load(DType dtype, Object stored, int from, int stride, float[] out, int at, int n) {
    if (stored instanceof float[] x) {
      if (stride == 0) {
        Arrays.fill(out, at, at + n, x[from]);
      } else {
        for (int i = 0, p = from; i < n; i++, p += stride) out[at + i] = x[p];
      }
    } else if (dtype == DType.F16) {
      short[] x = (short[]) stored;
      for (int i = 0, p = from; i < n; i++, p += stride) out[at + i] = Halves.fromF16(x[p]);
    } else {
      short[] x = (short[]) stored;
      for (int i = 0, p = from; i < n; i++, p += stride) out[at + i] = Halves.fromBf16(x[p]);
    }
  }

  @Override
  final void store(float[] x, int at, DType dtype, Object stored, int to, int stride, int n) {
    if (stored instanceof float[] && stride == 1) {
      System.arraycopy(x, at, stored, to, n);
    } else if (stored instanceof float[] out) {
      for (int i = 0, p = to; i < n; i++, p += stride) out[p] = x[at + i];
    } else if (dtype == DType.F16) {
      short[] out = (short[]) stored;
      for (int i = 0, p = to; i < n; i++, p += stride) out[p] = Halves.toF16(x[at + i]);
    } else {
      short[] out = (short[]) stored;
      for (int i = 0, p = to; i < n; i++, p += stride) out[p] = Halves.toBf16(x[at + i]);
    }
  }

  @Override
  final void convert(Object x, int xAt, float[] out, int at, int n) {
    if (x instanceof double[] doubles) {
      for (int i = 0; i < n; i++) out[at + i] = (float) doubles[xAt + i];
    } else if (x instanceof long[] longs) {
      for (int i = 0; i < n; i++) out[at + i] = (float) longs[xAt + i];
    } else {
      System.arraycopy(x, xAt, out, at, n);
    }
  }

  @Override
  final void fill(Scalar value, float[] out, int at, int n) {
    Arrays.fill(out, at, at + n, (float) value.real());
  }

  @Override
  void map(Unary function, float[] x, int xAt, float[] out, int at, int n) {
    switch (function) {
      case GELU, SILU, GELU_TANH, MISH -> FloatRecipes.map(this, function, x, xAt, out, at, n);
      case SIN, COS -> FloatRecipes.sines(function, x, xAt, out, at, n);
      default -> {
        for (int i = 0; i < n; i++) out[at + i] = FloatFormulas.of(function, x[xAt + i]);
      }
    }
  }

  /**
   * {@code 2 ^ ((x + shift) * scale)}, for exponents of at most zero. It is quicker than EXP, and a
   * little less exact.
   */
  void twoToThe(float[] x, int xAt, float shift, float scale, float[] out, int at, int n) {
    for (int i = 0; i < n; i++) out[at + i] = FloatGaussian.twoToThe((x[xAt + i] + shift) * scale);
  }

  void logTail(float[] x, int xAt, float[] tails, int tailsAt, int n) {
    for (int i = 0; i < n; i++) tails[tailsAt + i] = FloatGaussian.logTail(x[xAt + i]);
  }

  void gelu(float[] x, int xAt, float[] tails, int tailsAt, float[] out, int at, int n) {
    for (int i = 0; i < n; i++) out[at + i] = FloatGaussian.gelu(x[xAt + i], tails[tailsAt + i]);
  }

  void geluGradient(
      float[] grad,
      int gradAt,
      float[] x,
      int xAt,
      float[] tails,
      int tailsAt,
      float[] out,
      int at,
      int n) {
    for (int i = 0; i < n; i++)
      out[at + i] = FloatGaussian.geluSlope(x[xAt + i], tails[tailsAt + i]) * grad[gradAt + i];
  }

  @Override
  void map(Binary function, float[] a, int aAt, float[] b, int bAt, float[] out, int at, int n) {
    switch (function) {
      case ADD -> {
        for (int i = 0; i < n; i++) out[at + i] = a[aAt + i] + b[bAt + i];
      }
      case MUL -> {
        for (int i = 0; i < n; i++) out[at + i] = a[aAt + i] * b[bAt + i];
      }
      case POW -> FloatRecipes.powers(a, aAt, b, bAt, out, at, n);
      case SILU_GRADIENT, GELU_GRADIENT, GELU_TANH_GRADIENT, MISH_GRADIENT ->
          FloatRecipes.map(this, function, a, aAt, b, bAt, out, at, n);
      default -> {
        for (int i = 0; i < n; i++)
          out[at + i] = FloatFormulas.of(function, a[aAt + i], b[bAt + i]);
      }
    }
  }

  @Override
  final void where(
      long[] condition,
      int cAt,
      float[] a,
      int aAt,
      float[] b,
      int bAt,
      float[] out,
      int at,
      int n) {
    // Choosing by bits, because a branch on a mask is mispredicted half of the time.
    for (int i = 0; i < n; i++) {
      int yes = Float.floatToRawIntBits(a[aAt + i]);
      int no = Float.floatToRawIntBits(b[bAt + i]);
      int chosen = -(int) condition[cAt + i] >> 31;
      out[at + i] = Float.intBitsToFloat(no ^ ((yes ^ no) & chosen));
    }
  }

  @Override
  final void reduce(Reduce function, float[] x, int xAt, int n, float[] out, int at) {
    out[at] =
        switch (function) {
          case SUM -> sum(x, xAt, n);
          case MAX -> max(x, xAt, n);
          case MIN -> min(x, xAt, n);
          case PRODUCT -> product(x, xAt, n);
        };
  }

  @Override
  final void reduceRuns(
      Reduce function, float[] x, int xAt, int n, int count, float[] out, int at) {
    if (function == Reduce.SUM) {
      rows.sums(x, xAt, n, count, out, at);
    } else {
      super.reduceRuns(function, x, xAt, n, count, out, at);
    }
  }

  final float sum(float[] x, int at, int n) {
    return rows.sum(x, at, n, 0);
  }

  float max(float[] x, int at, int n) {
    float max = Float.NEGATIVE_INFINITY;
    for (int i = 0; i < n; i++) max = Math.max(max, x[at + i]);
    return max;
  }

  float min(float[] x, int at, int n) {
    float min = Float.POSITIVE_INFINITY;
    for (int i = 0; i < n; i++) min = Math.min(min, x[at + i]);
    return min;
  }

  private static float product(float[] x, int at, int n) {
    double product = 1;
    for (int i = 0; i < n; i++) product *= x[at + i];
    return (float) product;
  }

  @Override
  final int argReduce(boolean largest, float[] x, int xAt, int n) {
    float best = largest ? max(x, xAt, n) : min(x, xAt, n);
    int i = 0;
    while (i < n - 1 && x[xAt + i] != best && !Float.isNaN(x[xAt + i])) {
      i++;
    }
    return i;
  }

  /** {@code (x + shift) * scale}, rounded twice. */
  void shiftAndScale(float[] x, int xAt, float shift, float scale, float[] out, int at, int n) {
    for (int i = 0; i < n; i++) out[at + i] = (x[xAt + i] + shift) * scale;
  }

  @Override
  final Gemm<float[]> gemm() {
    return Gemm.FLOAT;
  }
}
