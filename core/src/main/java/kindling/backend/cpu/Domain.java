package kindling.backend.cpu;

import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Reduce;
import kindling.backend.Scalar;
import kindling.backend.Unary;
import kindling.backend.cpu.gemm.Gemm;

/**
 * A type that kernels compute in, with the loops over dense runs of it. {@code A} is its array
 * type. An output run may be the very run that is read.
 */
abstract class Domain<A> {
  /** The dtype that is stored as {@code A} and so needs no conversion. */
  abstract DType dtype();

  /** Widens {@code n} stored elements of one of this domain's dtypes. */
  abstract void load(DType dtype, Object stored, int from, int stride, A out, int at, int n);

  abstract void store(A x, int at, DType dtype, Object stored, int to, int stride, int n);

  /** Casts a run of any domain. */
  abstract void convert(Object x, int xAt, A out, int at, int n);

  abstract void fill(Scalar value, A out, int at, int n);

  abstract void map(Unary function, A x, int xAt, A out, int at, int n);

  abstract void map(Binary function, A a, int aAt, A b, int bAt, A out, int at, int n);

  abstract void where(long[] condition, int cAt, A a, int aAt, A b, int bAt, A out, int at, int n);

  /** Reduces a run that is not empty to {@code out[at]}. */
  abstract void reduce(Reduce function, A x, int xAt, int n, A out, int at);

  /** Reduces each of {@code count} runs that follow one another. */
  void reduceRuns(Reduce function, A x, int xAt, int n, int count, A out, int at) {
    for (int run = 0; run < count; run++) {
      reduce(function, x, xAt + run * n, n, out, at + run);
    }
  }

  /** Joins {@code count} runs that lie {@code stride} apart into the output, one after another. */
  void joinRows(Reduce function, A x, int xAt, int stride, int count, A out, int at, int n) {
    for (int row = 0; row < count; row++) {
      map(function.join(), out, at, x, xAt + row * stride, out, at, n);
    }
  }

  /** Where in the run its first largest or smallest value is; NaN wins. */
  abstract int argReduce(boolean largest, A x, int xAt, int n);

  abstract Gemm<A> gemm();
}
