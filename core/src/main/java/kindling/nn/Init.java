package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import com.google.gson.JsonObject;
import java.io.Serializable;
import java.util.Arrays;
import java.util.Locale;
import kindling.KindlingException;
import kindling.Layout;
import kindling.ShapeException;
import kindling.nn.internal.layers.LayerChecks;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * A parameter's first values. Random ones depend on the network's seed and the parameter's name
 * alone.
 *
 * <p>Glorot's and Kaiming's rules take a weight {@code [out, in, ...]}. Its fan-in is {@code in},
 * and its fan-out {@code out}, times the sizes that follow.
 */
public final class Init implements Serializable {
  private static final long serialVersionUID = 1;
  private static final long NO_ROW = -1;

  private enum Kind {
    CONSTANT,
    UNIFORM,
    NORMAL,
    GIVEN
  }

  /** The count by whose root a gain is divided to give the standard deviation. */
  private enum Fan {
    NONE,
    IN,
    OUT,
    MEAN
  }

  private final Kind kind;
  private final double shift;
  private final double scale;
  private final Fan fan;
  private final long zeroRow;

  /** Whether the weight is {@code [in, out]}. */
  private final boolean transposed;

  /** Not serialized: a layer travels to executors, which are sent the weights. */
  private final transient @Nullable Tensor given;

  private Init(Kind kind, double shift, double scale, Fan fan, long zeroRow) {
    this(kind, shift, scale, fan, zeroRow, false, null);
  }

  private Init(
      Kind kind,
      double shift,
      double scale,
      Fan fan,
      long zeroRow,
      boolean transposed,
      @Nullable Tensor given) {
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
    this.fan = fan;
    this.zeroRow = zeroRow;
    this.transposed = transposed;
    this.given = given;
  }

  /** A copy of imported values. Without them, a network can only load this parameter. */
  static Init given(@Nullable Tensor values) {
    return new Init(Kind.GIVEN, 0, 0, Fan.NONE, NO_ROW, false, values);
  }

  public static Init zeros() {
    return constant(0);
  }

  public static Init ones() {
    return constant(1);
  }

  public static Init constant(double value) {
    return new Init(Kind.CONSTANT, value, 0, Fan.NONE, NO_ROW);
  }

  public static Init uniform(double low, double high) {
    return new Init(Kind.UNIFORM, low, high - low, Fan.NONE, NO_ROW);
  }

  public static Init normal(double mean, double std) {
    return new Init(Kind.NORMAL, mean, std, Fan.NONE, NO_ROW);
  }

  /** Uniform with a variance of {@code 2 / (fanIn + fanOut)}: PyTorch's {@code xavier_uniform_}. */
  public static Init glorotUniform() {
    return new Init(Kind.UNIFORM, 0, 1, Fan.MEAN, NO_ROW);
  }

  /** Normal with a variance of {@code 2 / (fanIn + fanOut)}: PyTorch's {@code xavier_normal_}. */
  public static Init glorotNormal() {
    return new Init(Kind.NORMAL, 0, 1, Fan.MEAN, NO_ROW);
  }

  /** Uniform with a variance of {@code 2 / fanIn}, which suits ReLU. */
  public static Init kaimingUniform() {
    return new Init(Kind.UNIFORM, 0, Math.sqrt(2), Fan.IN, NO_ROW);
  }

  /** Normal with a variance of {@code 2 / fanIn}, which suits ReLU. */
  public static Init kaimingNormal() {
    return new Init(Kind.NORMAL, 0, Math.sqrt(2), Fan.IN, NO_ROW);
  }

  /** Replaces the factor on the spread, which is 1 in Glorot's rule and √2 in Kaiming's. */
  @CheckReturnValue
  public Init gain(double gain) {
    if (fan == Fan.NONE) {
      throw new KindlingException("init: only Glorot's and Kaiming's rules have a gain");
    }
    return new Init(kind, shift, LayerChecks.positive("init", "the gain", gain), fan, zeroRow);
  }

  /** Kaiming's rule with the fan-out in place of the fan-in. */
  @CheckReturnValue
  public Init fanOut() {
    if (fan != Fan.IN && fan != Fan.OUT) {
      throw new KindlingException("init: only Kaiming's rule has a choice of fan");
    }
    return new Init(kind, shift, scale, Fan.OUT, zeroRow);
  }

  /**
   * This init as JSON, named after the factory methods and their arguments. A zero row is left out,
   * since the embedding adds it again.
   */
  JsonObject description() {
    JsonObject json = new JsonObject();
    if (fan != Fan.NONE) {
      json.addProperty(
          "type",
          (fan == Fan.MEAN ? "glorot" : "kaiming") + (kind == Kind.NORMAL ? "Normal" : "Uniform"));
      json.addProperty("gain", scale);
      if (fan == Fan.OUT) {
        json.addProperty("fanOut", true);
      }
      return json;
    }
    json.addProperty("type", kind.name().toLowerCase(Locale.ROOT));
    switch (kind) {
      case GIVEN -> {}
      case CONSTANT -> json.addProperty("value", shift);
      case UNIFORM -> {
        json.addProperty("low", shift);
        json.addProperty("high", shift + scale);
      }
      case NORMAL -> {
        json.addProperty("mean", shift);
        json.addProperty("std", scale);
      }
    }
    return json;
  }

  Init withZeroRow(long row) {
    return new Init(kind, shift, scale, fan, row);
  }

  /** The same for a weight {@code [in, out]}. The description leaves this out too. */
  Init forTransposed() {
    return new Init(kind, shift, scale, fan, zeroRow, true, given);
  }

  void check(String parameter, long[] shape) {
    if (fan != Fan.NONE && shape.length < 2) {
      throw new ShapeException(
          "init: Glorot's and Kaiming's rules take a weight [out, in, ...], and \""
              + parameter
              + "\" is "
              + Arrays.toString(shape));
    }
  }

  Tensor create(Rng rng, String name, long[] shape) {
    Tensor values = (fan == Fan.NONE ? this : sizedFor(shape)).draw(rng, name, shape);
    if (zeroRow != NO_ROW) {
      values.select(0, zeroRow).fillInPlace(0);
    }
    return values;
  }

  private Init sizedFor(long[] shape) {
    double field = (double) Layout.of(Arrays.copyOfRange(shape, 2, shape.length)).count();
    double in = field * (double) shape[transposed ? 0 : 1];
    double out = field * (double) shape[transposed ? 1 : 0];
    double count = fan == Fan.IN ? in : fan == Fan.OUT ? out : (in + out) / 2;
    double std = count == 0 ? 0 : scale / Math.sqrt(count);
    return kind == Kind.NORMAL ? normal(0, std) : uniform(-Math.sqrt(3) * std, Math.sqrt(3) * std);
  }

  private Tensor draw(Rng rng, String name, long[] shape) {
    return switch (kind) {
      case GIVEN -> {
        if (given == null) {
          throw new KindlingException(
              "\""
                  + name
                  + "\" was imported, and its layer's description does not hold its values; use the imported network itself, or the folder that it was saved to");
        }
        yield given.copy();
      }
      case CONSTANT -> Tensor.full(shape, shift);
      case UNIFORM -> Tensor.rand(rng, shape).mul(scale).addInPlace(shift);
      case NORMAL -> Tensor.randn(rng, shape).mul(scale).addInPlace(shift);
    };
  }
}
