package kindling.onnx.internal.export;

import java.util.Map;
import kindling.nn.internal.layers.BatchEnsemble;
import kindling.nn.internal.layers.FieldInteraction;
import kindling.nn.internal.layers.PiecewiseLinear;
import org.jspecify.annotations.Nullable;

/** Exports the layers that are matrix products. */
final class DenseExporters {
  private DenseExporters() {}

  /** With the layer's weights {@code weight} and, if it has one, {@code bias}, after a prefix. */
  static GraphValue linear(LayerSite site, String prefix, GraphValue x) {
    return linear(
        x.to(site.dtype()), site.weight(prefix + "weight"), site.optionalWeight(prefix + "bias"));
  }

  private static GraphValue linear(GraphValue x, GraphValue weight, @Nullable GraphValue bias) {
    if (x.rank() == 2) {
      return x.opWith("Gemm", Map.of("transB", true), weight, bias);
    }
    GraphValue product = x.op("MatMul", weight.permute(1, 0));
    return bias == null ? product : product.add(bias);
  }

  static GraphValue piecewiseLinear(LayerSite site, GraphValue x) {
    PiecewiseLinear layer = (PiecewiseLinear) site.layer();
    GraphValue numbers = x.to(site.dtype()).permute(1, 0).unsqueeze(2);
    GraphValue shares =
        numbers
            .sub(numbers.constant(layer.origins()))
            .mul(numbers.constant(layer.slopes()))
            .op("Clip", 0, 1);
    GraphValue bounded = numbers.op("Clip", -PiecewiseLinear.BOUND, PiecewiseLinear.BOUND);
    GraphValue clipped =
        bounded.div(
            bounded
                .mul(bounded)
                .div(PiecewiseLinear.CLIP * PiecewiseLinear.CLIP)
                .add(1)
                .op("Sqrt"));
    return shares
        .op("MatMul", site.weight("weight"))
        .add(clipped.mul(site.weight("slope").unsqueeze(1)))
        .permute(1, 0, 2)
        .op("Flatten");
  }

  static GraphValue batchEnsemble(LayerSite site, GraphValue x) {
    BatchEnsemble layer = (BatchEnsemble) site.layer();
    GraphValue scaled =
        x.to(site.dtype()).unsqueeze(1).mul(site.weight("scale")).reshape(-1, layer.inFeatures());
    GraphValue hidden =
        site.forward("body", scaled)
            .to(site.dtype())
            .reshape(-1, layer.members() * layer.bodyFeatures());
    GraphValue heads = site.weight("weight").permute(1, 0, 2).op("Flatten");
    return linear(hidden, heads, site.weight("bias").reduce("ReduceSum", 0)).div(layer.members());
  }

  static GraphValue crossNetwork(LayerSite site, GraphValue x) {
    GraphValue weight = site.weight("weight");
    GraphValue bias = site.weight("bias");
    GraphValue first = x.to(site.dtype());
    GraphValue crossed = first;
    for (long i = 0; i < site.settings().integer("layers"); i++) {
      crossed = first.mul(linear(crossed, weight.select(0, i), bias.select(0, i))).add(crossed);
    }
    return crossed;
  }

  static GraphValue fieldInteraction(LayerSite site, GraphValue x) {
    FieldInteraction layer = (FieldInteraction) site.layer();
    GraphValue vectors = x.floating().reshape(0, layer.fields(), layer.width());
    if (!layer.summed()) {
      GraphValue products = vectors.op("MatMul", vectors.permute(0, 2, 1)).op("Flatten");
      return products.gather(1, products.graph().wholes(layer.pairs().toLongArray()));
    }
    GraphValue sum = vectors.reduce("ReduceSum", 1);
    GraphValue squares = vectors.mul(vectors).reduce("ReduceSum", 1);
    return sum.mul(sum).sub(squares).reduce("ReduceSum", 1).mul(0.5).unsqueeze(1);
  }
}
