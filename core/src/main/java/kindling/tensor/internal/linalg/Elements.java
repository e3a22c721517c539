package kindling.tensor.internal.linalg;

import java.util.Arrays;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.gemm.Matrix;
import kindling.backend.cpu.simd.ColumnLoops;
import kindling.backend.cpu.simd.Provider;
import kindling.backend.cpu.simd.VectorColumnLoops;

/** The kernels for arrays of type {@code A}, so that each algorithm is written once for both. */
abstract sealed class Elements<A> {
  static final ColumnLoops LOOPS =
      Provider.isVector() ? VectorColumnLoops.create() : new ColumnLoops();
  static final Elements<float[]> FLOATS = new Floats();
  static final Elements<double[]> DOUBLES = new Doubles();

  private final Class<A> type;
  private final Gemm<A> gemm;

  private Elements(Class<A> type, Gemm<A> gemm) {
    this.type = type;
    this.gemm = gemm;
  }

  abstract A allocate(int length);

  abstract double get(Object x, int at);

  abstract void set(Object x, int at, double value);

  abstract void clear(Object x, int at, int n);

  abstract double dot(Object x, int xAt, Object y, int yAt, int n);

  abstract void addScaled(double factor, Object x, int xAt, Object y, int yAt, int n);

  abstract void scale(double factor, Object x, int at, int n);

  /** {@code c = a b}, or {@code c += a b}. The rows of {@code c} are dense. */
  final void multiply(MatrixView a, MatrixView b, boolean add, MatrixView c) {
    Matrix<A> out = matrix(c);
    gemm.multiply(c.rows, c.columns, a.columns, matrix(a), matrix(b), add ? out : null, out);
  }

  /** The rows of {@code to} are dense. */
  final void copy(MatrixView from, MatrixView to) {
    gemm.tiles()
        .get(0)
        .copy(
            matrix(from),
            from.offset,
            to.rows,
            to.columns,
            type.cast(to.array),
            to.offset,
            to.down);
  }

  private Matrix<A> matrix(MatrixView x) {
    return new Matrix<>(type.cast(x.array), x.offset, x.down, x.across);
  }

  private static final class Floats extends Elements<float[]> {
    Floats() {
      super(float[].class, Gemm.FLOAT);
    }

    @Override
    float[] allocate(int length) {
      return new float[length];
    }

    @Override
    double get(Object x, int at) {
      return ((float[]) x)[at];
    }

    @Override
    void set(Object x, int at, double value) {
      ((float[]) x)[at] = (float) value;
    }

    @Override
    void clear(Object x, int at, int n) {
      Arrays.fill((float[]) x, at, at + n, 0);
    }

    @Override
    double dot(Object x, int xAt, Object y, int yAt, int n) {
      return LOOPS.dot((float[]) x, xAt, (float[]) y, yAt, n);
    }

    @Override
    void addScaled(double factor, Object x, int xAt, Object y, int yAt, int n) {
      LOOPS.addScaled((float) factor, (float[]) x, xAt, (float[]) y, yAt, n);
    }

    @Override
    void scale(double factor, Object x, int at, int n) {
      LOOPS.scale((float) factor, (float[]) x, at, n);
    }
  }

  private static final class Doubles extends Elements<double[]> {
    Doubles() {
      super(double[].class, Gemm.DOUBLE);
    }

    @Override
    double[] allocate(int length) {
      return new double[length];
    }

    @Override
    double get(Object x, int at) {
      return ((double[]) x)[at];
    }

    @Override
    void set(Object x, int at, double value) {
      ((double[]) x)[at] = value;
    }

    @Override
    void clear(Object x, int at, int n) {
      Arrays.fill((double[]) x, at, at + n, 0);
    }

    @Override
    double dot(Object x, int xAt, Object y, int yAt, int n) {
      return LOOPS.dot((double[]) x, xAt, (double[]) y, yAt, n);
    }

    @Override
    void addScaled(double factor, Object x, int xAt, Object y, int yAt, int n) {
      LOOPS.addScaled(factor, (double[]) x, xAt, (double[]) y, yAt, n);
    }

    @Override
    void scale(double factor, Object x, int at, int n) {
      LOOPS.scale(factor, (double[]) x, at, n);
    }
  }
}
