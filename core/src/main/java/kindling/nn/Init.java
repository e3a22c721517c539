package kindling.nn;

import java.io.Serializable;
import kindling.KindlingException;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;

/**
 * A parameter's first values. Random ones depend on the network's seed and the parameter's name
 * alone.
 */
public final class Init implements Serializable {
  private static final long serialVersionUID = 1;

  private enum Kind {
    CONSTANT,
    UNIFORM,
    NORMAL
  }

  private final Kind kind;
  private final double shift;
  private final double scale;

  private Init(Kind kind, double shift, double scale) {
    if (!Double.isFinite(shift) || !Double.isFinite(scale) || scale < 0) {
      throw new KindlingException(
          "init: needs finite numbers and a spread of at least zero, not "
              + shift
              + " and a spread of "
              + scale);
    }
    this.kind = kind;
    this.shift = shift;
    this.scale = scale;
  }

  public static Init zeros() {
    return constant(0);
  }

  public static Init ones() {
    return constant(1);
  }

  public static Init constant(double value) {
    return new Init(Kind.CONSTANT, value, 0);
  }

  public static Init uniform(double low, double high) {
    return new Init(Kind.UNIFORM, low, high - low);
  }

  public static Init normal(double mean, double std) {
    return new Init(Kind.NORMAL, mean, std);
  }

  Tensor create(Rng rng, long[] shape) {
    return switch (kind) {
      case CONSTANT -> Tensor.full(shape, shift);
      case UNIFORM -> Tensor.rand(rng, shape).mul(scale).addInPlace(shift);
      case NORMAL -> Tensor.randn(rng, shape).mul(scale).addInPlace(shift);
    };
  }
}
