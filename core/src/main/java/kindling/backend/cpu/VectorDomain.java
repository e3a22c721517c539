package kindling.backend.cpu;

import kindling.backend.Binary;
import kindling.backend.Reduce;
import kindling.backend.Unary;
import kindling.backend.cpu.simd.Provider;
import kindling.backend.cpu.simd.VectorFormulas;
import kindling.backend.cpu.simd.VectorGaussian;
import kindling.backend.cpu.simd.VectorLoops;
import kindling.backend.cpu.simd.VectorRowLoops;
import kindling.backend.cpu.simd.VectorStepLoops;
import kindling.internal.OutOfLine;

/** Sends the whole vectors of each run to a Vector API loop, and the rest to the scalar one. */
final class VectorDomain extends FloatDomain {
  private final int width = Provider.VECTOR_BITS / Float.SIZE;

  private VectorDomain() {
    super(VectorRowLoops.create(), VectorStepLoops.create());
  }

  static FloatDomain create() {
    return new VectorDomain();
  }

  @Override
  void map(Unary function, float[] x, int xAt, float[] out, int at, int n) {
    OutOfLine.Loop loop =
        switch (function) {
          case NEG -> VectorLoops::neg;
          case RELU -> VectorLoops::relu;
          case RELU6 -> VectorLoops::relu6;
          case HARDSIGMOID -> VectorLoops::hardsigmoid;
          case HARDSWISH -> VectorLoops::hardswish;
          case ABS -> VectorLoops::abs;
          case SIGN -> VectorLoops::sign;
          case RSQRT -> VectorLoops::rsqrt;
          case SQRT -> VectorLoops::sqrt;
          case EXP -> VectorFormulas::exp;
          case LOG -> VectorFormulas::log;
          case EXPM1 -> VectorDomain::expm1;
          case LOG1P -> VectorDomain::log1p;
          case TANH -> VectorFormulas::tanh;
          case SIGMOID -> VectorFormulas::sigmoid;
          case ERF -> VectorGaussian::erf;
          default -> null;
        };
    int body = loop == null ? 0 : n & -width;
    if (loop != null) {
      OutOfLine.run(loop, x, xAt, out, at, body);
    }
    super.map(function, x, xAt + body, out, at + body, n - body);
  }

  private static void expm1(float[] x, int xAt, float[] out, int at, int n) {
    float[] first = FloatRecipes.piece();
    for (int done = 0; done < n; done += first.length) {
      int length = Math.min(first.length, n - done);
      OutOfLine.run(VectorFormulas::exp, x, xAt + done, first, 0, length);
      VectorFormulas.expm1(x, xAt + done, first, out, at + done, length);
    }
  }

  private static void log1p(float[] x, int xAt, float[] out, int at, int n) {
    float[] first = FloatRecipes.piece();
    for (int done = 0; done < n; done += first.length) {
      int length = Math.min(first.length, n - done);
      VectorLoops.shiftAndScale(x, xAt + done, 1, 1, first, 0, length);
      OutOfLine.run(VectorFormulas::log, first, 0, first, 0, length);
      VectorFormulas.log1p(x, xAt + done, first, out, at + done, length);
    }
  }

  @Override
  void map(Binary function, float[] a, int aAt, float[] b, int bAt, float[] out, int at, int n) {
    int body = n & -width;
    switch (function) {
      case ADD -> VectorLoops.add(a, aAt, b, bAt, out, at, body);
      case SUB -> VectorLoops.sub(a, aAt, b, bAt, out, at, body);
      case MUL -> VectorLoops.mul(a, aAt, b, bAt, out, at, body);
      case DIV -> VectorLoops.div(a, aAt, b, bAt, out, at, body);
      case MAXIMUM -> VectorLoops.max(a, aAt, b, bAt, out, at, body);
      case MINIMUM -> VectorLoops.min(a, aAt, b, bAt, out, at, body);
      case EQ -> VectorLoops.eq(a, aAt, b, bAt, out, at, body);
      case NE -> VectorLoops.ne(a, aAt, b, bAt, out, at, body);
      case LT -> VectorLoops.lt(a, aAt, b, bAt, out, at, body);
      case LE -> VectorLoops.le(a, aAt, b, bAt, out, at, body);
      case GATE -> VectorLoops.gate(a, aAt, b, bAt, out, at, body);
      case LEAKY_RELU -> VectorLoops.leakyRelu(a, aAt, b, bAt, out, at, body);
      case RELU6_GRADIENT -> VectorLoops.relu6Gradient(a, aAt, b, bAt, out, at, body);
      case HARDSIGMOID_GRADIENT -> VectorLoops.hardsigmoidGradient(a, aAt, b, bAt, out, at, body);
      case HARDSWISH_GRADIENT -> VectorLoops.hardswishGradient(a, aAt, b, bAt, out, at, body);
      case TANH_GRADIENT -> VectorLoops.tanhGradient(a, aAt, b, bAt, out, at, body);
      case SIGMOID_GRADIENT -> VectorLoops.sigmoidGradient(a, aAt, b, bAt, out, at, body);
      default -> body = 0;
    }
    super.map(function, a, aAt + body, b, bAt + body, out, at + body, n - body);
  }

  @Override
  void twoToThe(float[] x, int xAt, float shift, float scale, float[] out, int at, int n) {
    int body = n & -width;
    VectorGaussian.twoToThe(x, xAt, shift, scale, out, at, body);
    super.twoToThe(x, xAt + body, shift, scale, out, at + body, n - body);
  }

  @Override
  void logTail(float[] x, int xAt, float[] tails, int tailsAt, int n) {
    int body = n & -width;
    OutOfLine.run(VectorGaussian::logTail, x, xAt, tails, tailsAt, body);
    super.logTail(x, xAt + body, tails, tailsAt + body, n - body);
  }

  @Override
  void gelu(float[] x, int xAt, float[] tails, int tailsAt, float[] out, int at, int n) {
    int body = n & -width;
    VectorGaussian.gelu(x, xAt, tails, tailsAt, out, at, body);
    super.gelu(x, xAt + body, tails, tailsAt + body, out, at + body, n - body);
  }

  @Override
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
    int body = n & -width;
    OutOfLine.run(
        () -> VectorGaussian.geluGradient(grad, gradAt, x, xAt, tails, tailsAt, out, at, body));
    super.geluGradient(
        grad, gradAt + body, x, xAt + body, tails, tailsAt + body, out, at + body, n - body);
  }

  @Override
  void joinRows(
      Reduce function, float[] x, int xAt, int stride, int count, float[] out, int at, int n) {
    int body = function == Reduce.SUM ? n & -width : 0;
    int fours = body == 0 ? 0 : count & -4;
    for (int row = 0; row < fours; row += 4) {
      VectorLoops.addFour(x, xAt + row * stride, stride, out, at, body);
    }
    if (body < n) {
      super.joinRows(function, x, xAt + body, stride, fours, out, at + body, n - body);
    }
    super.joinRows(function, x, xAt + fours * stride, stride, count - fours, out, at, n);
  }

  @Override
  float max(float[] x, int at, int n) {
    int body = n & (-2 * width);
    float rest = super.max(x, at + body, n - body);
    return body == 0 ? rest : Math.max(VectorLoops.largest(x, at, body), rest);
  }

  @Override
  float min(float[] x, int at, int n) {
    int body = n & (-2 * width);
    float rest = super.min(x, at + body, n - body);
    return body == 0 ? rest : Math.min(VectorLoops.smallest(x, at, body), rest);
  }

  @Override
  void shiftAndScale(float[] x, int xAt, float shift, float scale, float[] out, int at, int n) {
    int body = n & -width;
    VectorLoops.shiftAndScale(x, xAt, shift, scale, out, at, body);
    super.shiftAndScale(x, xAt + body, shift, scale, out, at + body, n - body);
  }
}
