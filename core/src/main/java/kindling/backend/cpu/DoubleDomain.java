package kindling.backend.cpu;

import java.util.Arrays;
import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Reduce;
import kindling.backend.Scalar;
import kindling.backend.Unary;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.simd.Formulas;

/** F64. The commonest functions have loops of their own, which the JIT unrolls. */
final class DoubleDomain extends Domain<double[]> {
  @Override
  DType dtype() {
    return DType.F64;
  }

  @Override
  void load(DType dtype, Object stored, int from, int stride, double[] out, int at, int n) {
    double[] x = (double[]) stored;
    for (int i = 0, p = from; i < n; i++, p += stride) out[at + i] = x[p];
  }

  @Override
  void store(double[] x, int at, DType dtype, Object stored, int to, int stride, int n) {
    double[] out = (double[]) stored;
    for (int i = 0, p = to; i < n; i++, p += stride) out[p] = x[at + i];
  }

  @Override
  void convert(Object x, int xAt, double[] out, int at, int n) {
    if (x instanceof float[] floats) {
      for (int i = 0; i < n; i++) out[at + i] = floats[xAt + i];
    } else if (x instanceof long[] longs) {
      for (int i = 0; i < n; i++) out[at + i] = (double) longs[xAt + i];
    } else {
      System.arraycopy(x, xAt, out, at, n);
    }
  }

  @Override
  void fill(Scalar value, double[] out, int at, int n) {
    Arrays.fill(out, at, at + n, value.real());
  }

  @Override
  void map(Unary function, double[] x, int xAt, double[] out, int at, int n) {
    for (int i = 0; i < n; i++) out[at + i] = Formulas.of(function, x[xAt + i]);
  }

  @Override
  void map(Binary function, double[] a, int aAt, double[] b, int bAt, double[] out, int at, int n) {
    switch (function) {
      case ADD -> {
        for (int i = 0; i < n; i++) out[at + i] = a[aAt + i] + b[bAt + i];
      }
      case SUB -> {
        for (int i = 0; i < n; i++) out[at + i] = a[aAt + i] - b[bAt + i];
      }
      case MUL -> {
        for (int i = 0; i < n; i++) out[at + i] = a[aAt + i] * b[bAt + i];
      }
      case DIV -> {
        for (int i = 0; i < n; i++) out[at + i] = a[aAt + i] / b[bAt + i];
      }
      default -> {
        for (int i = 0; i < n; i++) out[at + i] = Formulas.of(function, a[aAt + i], b[bAt + i]);
      }
    }
  }

  @Override
  void where(
      long[] condition,
      int cAt,
      double[] a,
      int aAt,
      double[] b,
      int bAt,
      double[] out,
      int at,
      int n) {
    for (int i = 0; i < n; i++) out[at + i] = condition[cAt + i] != 0 ? a[aAt + i] : b[bAt + i];
  }

  @Override
  void reduce(Reduce function, double[] x, int xAt, int n, double[] out, int at) {
    if (function == Reduce.SUM) {
      out[at] = sum(x, xAt, n);
      return;
    }
    double result = x[xAt];
    for (int i = 1; i < n; i++) result = Formulas.of(function.join(), result, x[xAt + i]);
    out[at] = result;
  }

  /** Four chains, so that an addition need not wait for the one before it. */
  private static double sum(double[] x, int at, int n) {
    double s0 = 0;
    double s1 = 0;
    double s2 = 0;
    double s3 = 0;
    int i = 0;
    for (; i < n - 3; i += 4) {
      s0 += x[at + i];
      s1 += x[at + i + 1];
      s2 += x[at + i + 2];
      s3 += x[at + i + 3];
    }
    double sum = (s0 + s2) + (s1 + s3);
    for (; i < n; i++) sum += x[at + i];
    return sum;
  }

  @Override
  int argReduce(boolean largest, double[] x, int xAt, int n) {
    int best = xAt;
    for (int i = xAt + 1; i < xAt + n && !Double.isNaN(x[best]); i++) {
      if (!(largest ? x[i] <= x[best] : x[i] >= x[best])) {
        best = i;
      }
    }
    return best - xAt;
  }

  @Override
  Gemm<double[]> gemm() {
    return Gemm.DOUBLE;
  }
}
