package kindling.backend.cpu;

import kindling.backend.Binary;
import kindling.backend.Unary;

/** Each element-wise function in f64 and on integers. StrictMath gives the same bits everywhere. */
final class Formulas {
  private Formulas() {}

  static double of(Unary function, double x) {
    return switch (function) {
      case NEG -> -x;
      case RELU -> x < 0 ? 0 : x;
      case SQRT -> Math.sqrt(x);
      case EXP -> StrictMath.exp(x);
      case LOG -> StrictMath.log(x);
      case TANH -> StrictMath.tanh(x);
    };
  }

  static double of(Binary function, double a, double b) {
    return switch (function) {
      case ADD -> a + b;
      case SUB -> a - b;
      case MUL -> a * b;
      case DIV -> a / b;
      case MAXIMUM -> Math.max(a, b);
      case MINIMUM -> Math.min(a, b);
      case EQ -> a == b ? 1 : 0;
      case NE -> a != b ? 1 : 0;
      case LT -> a < b ? 1 : 0;
      case LE -> a <= b ? 1 : 0;
      case GATE -> b <= 0 ? 0 : a;
    };
  }

  static long of(Unary function, long x) {
    return switch (function) {
      case NEG -> -x;
      case RELU -> Math.max(x, 0);
      default -> throw new AssertionError(function + " is computed in floating point");
    };
  }

  static long of(Binary function, long a, long b) {
    return switch (function) {
      case ADD -> a + b;
      case SUB -> a - b;
      case MUL -> a * b;
      case MAXIMUM -> Math.max(a, b);
      case MINIMUM -> Math.min(a, b);
      case EQ -> a == b ? 1 : 0;
      case NE -> a != b ? 1 : 0;
      case LT -> a < b ? 1 : 0;
      case LE -> a <= b ? 1 : 0;
      default -> throw new AssertionError(function + " is computed in floating point");
    };
  }
}
