package kindling.backend.cpu;

import java.util.Arrays;
import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Reduce;
import kindling.backend.Scalar;
import kindling.backend.Unary;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.simd.Formulas;

/** Integers and booleans. Results wrap when they are stored in a narrower dtype, as in PyTorch. */
final class LongDomain extends Domain<long[]> {
  @Override
  DType dtype() {
    return DType.I64;
  }

  @Override
  void load(DType dtype, Object stored, int from, int stride, long[] out, int at, int n) {
    if (stored instanceof byte[] x) {
      for (int i = 0, p = from; i < n; i++, p += stride) out[at + i] = x[p] & 0xFF;
    } else if (stored instanceof int[] x) {
      long mask = dtype == DType.U32 ? 0xFFFFFFFFL : -1L;
      for (int i = 0, p = from; i < n; i++, p += stride) out[at + i] = x[p] & mask;
    } else {
      long[] x = (long[]) stored;
      for (int i = 0, p = from; i < n; i++, p += stride) out[at + i] = x[p];
    }
  }

  @Override
  void store(long[] x, int at, DType dtype, Object stored, int to, int stride, int n) {
    if (dtype == DType.BOOL) {
      byte[] out = (byte[]) stored;
      for (int i = 0, p = to; i < n; i++, p += stride)
        out[p] = (byte) ((x[at + i] | -x[at + i]) >>> 63);
    } else if (stored instanceof byte[] out) {
      for (int i = 0, p = to; i < n; i++, p += stride) out[p] = (byte) x[at + i];
    } else if (stored instanceof int[] out) {
      for (int i = 0, p = to; i < n; i++, p += stride) out[p] = (int) x[at + i];
    } else {
      long[] out = (long[]) stored;
      for (int i = 0, p = to; i < n; i++, p += stride) out[p] = x[at + i];
    }
  }

  @Override
  void convert(Object x, int xAt, long[] out, int at, int n) {
    if (x instanceof float[] floats) {
      for (int i = 0; i < n; i++) out[at + i] = (long) floats[xAt + i];
    } else if (x instanceof double[] doubles) {
      for (int i = 0; i < n; i++) out[at + i] = (long) doubles[xAt + i];
    } else {
      System.arraycopy(x, xAt, out, at, n);
    }
  }

  @Override
  void fill(Scalar value, long[] out, int at, int n) {
    Arrays.fill(out, at, at + n, value.integer());
  }

  @Override
  void map(Unary function, long[] x, int xAt, long[] out, int at, int n) {
    for (int i = 0; i < n; i++) out[at + i] = Formulas.of(function, x[xAt + i]);
  }

  @Override
  void map(Binary function, long[] a, int aAt, long[] b, int bAt, long[] out, int at, int n) {
    switch (function) {
      case ADD -> {
        for (int i = 0; i < n; i++) out[at + i] = a[aAt + i] + b[bAt + i];
      }
      case MUL -> {
        for (int i = 0; i < n; i++) out[at + i] = a[aAt + i] * b[bAt + i];
      }
      case EQ, NE -> {
        // Without a branch, which masks would mispredict half of the time.
        long flip = function == Binary.EQ ? 1 : 0;
        for (int i = 0; i < n; i++) {
          long difference = a[aAt + i] ^ b[bAt + i];
          out[at + i] = ((difference | -difference) >>> 63) ^ flip;
        }
      }
      default -> {
        for (int i = 0; i < n; i++) out[at + i] = Formulas.of(function, a[aAt + i], b[bAt + i]);
      }
    }
  }

  @Override
  void where(
      long[] condition, int cAt, long[] a, int aAt, long[] b, int bAt, long[] out, int at, int n) {
    for (int i = 0; i < n; i++) out[at + i] = condition[cAt + i] != 0 ? a[aAt + i] : b[bAt + i];
  }

  @Override
  void reduce(Reduce function, long[] x, int xAt, int n, long[] out, int at) {
    long result = x[xAt];
    if (function == Reduce.SUM) {
      for (int i = 1; i < n; i++) result += x[xAt + i];
    } else {
      for (int i = 1; i < n; i++) result = Formulas.of(function.join(), result, x[xAt + i]);
    }
    out[at] = result;
  }

  @Override
  int argReduce(boolean largest, long[] x, int xAt, int n) {
    int best = xAt;
    for (int i = xAt + 1; i < xAt + n; i++) {
      if (largest ? x[i] > x[best] : x[i] < x[best]) {
        best = i;
      }
    }
    return best - xAt;
  }

  @Override
  Gemm<long[]> gemm() {
    return Gemm.LONG;
  }
}
