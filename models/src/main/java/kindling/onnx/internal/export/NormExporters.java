package kindling.onnx.internal.export;

import java.util.Map;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.io.internal.Fields;
import kindling.nn.internal.layers.Stateless;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Exports the normalizations. */
final class NormExporters {
  private NormExporters() {}

  static GraphValue batchNorm(LayerSite site, GraphValue given) {
    Fields settings = site.settings();
    long channels = settings.integer("channels");
    boolean affine = settings.flag("affine");
    GraphValue x = given.to(site.dtype());
    // ONNX's momentum is the part that is kept.
    return x.opWith(
        "BatchNormalization",
        Map.of("epsilon", settings.number("epsilon"), "momentum", 1 - settings.number("momentum")),
        affine ? site.weight("weight") : x.constant(Tensor.ones(channels)),
        affine ? site.weight("bias") : x.constant(Tensor.zeros(channels)),
        site.weight("running_mean"),
        site.weight("running_var"));
  }

  static GraphValue layerNorm(LayerSite site, GraphValue given) {
    GraphValue x = operand(site, given);
    GraphValue weight = site.optionalWeight("weight");
    return layerNorm(
        x,
        weight == null ? x.constant(Tensor.ones(site.settings().integers("shape"))) : weight,
        site.optionalWeight("bias"),
        site.settings().number("epsilon"));
  }

  static GraphValue layerNorm(
      GraphValue x, GraphValue weight, @Nullable GraphValue bias, double epsilon) {
    return x.opWith(
        "LayerNormalization", Map.of("axis", -weight.rank(), "epsilon", epsilon), weight, bias);
  }

  static GraphValue rmsNorm(LayerSite site, GraphValue given) {
    Fields settings = site.settings();
    GraphValue x = operand(site, given);
    double epsilon =
        settings.has("epsilon")
            ? settings.number("epsilon")
            : x.dtype() == DType.F64 ? 0x1p-52 : 0x1p-23;
    GraphValue axes =
        site.graph().wholes(LongStream.range(-settings.integers("shape").length, 0).toArray());
    GraphValue unit = x.div(x.mul(x).op("ReduceMean", axes).add(epsilon).op("Sqrt"));
    return settings.flag("affine") ? unit.mul(site.weight("weight")) : unit;
  }

  /**
   * Before opset 21, ONNX's own group norm has a weight for each group and not for each channel.
   */
  static GraphValue groupNorm(LayerSite site, GraphValue given) {
    Fields settings = site.settings();
    long groups = settings.integer("groups");
    GraphValue x = operand(site, given);
    GraphValue y =
        x.reshape(0, groups, -1)
            .opWith(
                "InstanceNormalization",
                Map.of("epsilon", settings.number("epsilon")),
                x.constant(Tensor.ones(groups)),
                x.constant(Tensor.zeros(groups)))
            .op("Reshape", x.op("Shape"));
    return settings.flag("affine")
        ? y.mul(site.weight("weight").trailing(x.rank() - 2))
            .add(site.weight("bias").trailing(x.rank() - 2))
        : y;
  }

  private static GraphValue operand(LayerSite site, GraphValue x) {
    return site.settings().flag("affine") ? x.to(site.dtype()) : x.floating();
  }

  static GraphValue normalize(GraphValue x) {
    GraphValue given = x.floating();
    GraphValue wide = given.to(DType.promote(given.dtype(), DType.F32));
    GraphValue norm = wide.mul(wide).reduce("ReduceSum", x.rank() - 1).op("Sqrt");
    return wide.div(norm.op("Max", Stateless.LEAST_NORM).trailing(1)).to(given.dtype());
  }
}
