package kindling.nn.internal.layers;

import java.util.Optional;
import kindling.DType;
import kindling.nn.Layer;
import kindling.nn.Pass;
import kindling.tensor.Tensor;

/** The layers that have neither parameters nor settings. */
public enum Stateless implements Layer {
  IDENTITY("identity"),
  FLATTEN("flatten"),
  RELU("relu"),
  RELU6("relu6"),
  HARDSIGMOID("hardsigmoid"),
  HARDSWISH("hardswish"),
  MISH("mish"),
  SIGMOID("sigmoid"),
  TANH("tanh"),
  SILU("silu"),
  GELU("gelu"),
  GELU_TANH("geluTanh"),
  NORMALIZE("normalize"),
  GLOBAL_AVG_POOL("globalAvgPool"),
  GLOBAL_MAX_POOL("globalMaxPool");

  /** As in PyTorch's {@code normalize}. */
  public static final double LEAST_NORM = 1e-12;

  private final String type;

  Stateless(String type) {
    this.type = type;
  }

  @Override
  public Tensor forward(Pass pass, Tensor x) {
    return switch (this) {
      case IDENTITY -> x;
      case FLATTEN -> x.dim() == 1 ? x.unsqueeze(1) : x.flatten(1);
      case RELU -> x.relu();
      case RELU6 -> x.relu6();
      case HARDSIGMOID -> x.hardsigmoid();
      case HARDSWISH -> x.hardswish();
      case MISH -> x.mish();
      case SIGMOID -> x.sigmoid();
      case TANH -> x.tanh();
      case SILU -> x.silu();
      case GELU -> x.gelu();
      case GELU_TANH -> x.geluTanh();
      case NORMALIZE -> unitLength(x);
      case GLOBAL_AVG_POOL -> LayerChecks.floating(channels(x)).mean(2);
      case GLOBAL_MAX_POOL -> channels(x).max(2).values();
    };
  }

  /** What {@link #NORMALIZE} computes. */
  public static Tensor unitLength(Tensor x) {
    if (x.dim() < 2) {
      throw LayerChecks.mismatch(NORMALIZE.type, "[rows, ..., width]", x);
    }
    // The least norm is zero in F16.
    Tensor wide = x.to(DType.promote(x.dtype(), DType.F32));
    Tensor unit = wide.div(wide.norm(2, new int[] {-1}, true).clampMin(LEAST_NORM));
    return x.dtype().isFloatingPoint() ? unit.to(x.dtype()) : unit;
  }

  /** As {@code [rows, channels, positions]}. */
  private Tensor channels(Tensor x) {
    if (x.dim() < 3 || x.flatten(2).size(2) == 0) {
      throw LayerChecks.mismatch(type, "[rows, channels, positions, ...]", x);
    }
    return x.flatten(2);
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(type);
  }
}
