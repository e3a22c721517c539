package kindling.onnx.internal.export;

import java.util.List;
import kindling.DType;
import kindling.io.internal.Fields;
import kindling.nn.internal.BagInput;
import kindling.nn.internal.InputScaling;
import kindling.tensor.Tensor;

/** Exports the layers that look up ids. */
final class EmbeddingExporters {
  private static final long HALF_WORD = 1L << 32;

  private EmbeddingExporters() {}

  /**
   * Whole numbers as I64 indices. A negative one or a fraction becomes the bound, so that {@code
   * Gather} fails on it, where it would count from the end or round.
   */
  static GraphValue indices(GraphValue x, Object bound) {
    GraphValue whole = x.to(DType.I64);
    GraphValue bad = whole.op("Less", 0);
    return whole.filled(
        x.dtype().isFloatingPoint() ? bad.op("Or", x.op("Floor").op("Equal", x).op("Not")) : bad,
        bound);
  }

  static GraphValue embedding(LayerSite site, GraphValue x) {
    Fields settings = site.settings();
    GraphValue ids = indices(x, settings.integer("count"));
    GraphValue table = site.weight("weight");
    GraphValue vectors = table.gather(0, ids);
    if (!settings.has("paddingIndex")) {
      return vectors;
    }
    // As a constant, the padding's vector gets no gradient where the exported model is trained.
    long padding = settings.integer("paddingIndex");
    return vectors.filled(
        ids.op("Equal", padding).trailing(1),
        table.constant(table.sample().select(0, padding).copy()));
  }

  /** The hash of {@link HashedEmbedding}. Its products wrap round. */
  static GraphValue hashedEmbedding(LayerSite site, GraphValue x) {
    GraphValue first = x.to(DType.I64).mul(0x9E3779B97F4A7C15L);
    GraphValue second = first.add(upperHalf(first)).mul(0xBF58476D1CE4E5B9L);
    return site.weight("weight")
        .gather(0, upperHalf(second).op("Mod", site.settings().integer("buckets")));
  }

  /** {@code x >> 32}. ONNX shifts only unsigned numbers. */
  private static GraphValue upperHalf(GraphValue x) {
    return x.sub(x.op("Mod", HALF_WORD)).div(HALF_WORD);
  }

  static GraphValue sparseLinear(LayerSite site, GraphValue x) {
    GraphValue weight = site.weight("weight");
    GraphValue sums =
        x.rank() == 2
            ? x.to(site.dtype()).op("MatMul", weight)
            : x.select(2, 1)
                .to(site.dtype())
                .unsqueeze(1)
                .op(
                    "MatMul",
                    weight.gather(
                        0, indices(x.select(2, 0), site.settings().integer("inFeatures"))))
                .op("Squeeze", site.graph().wholes(1));
    GraphValue bias = site.optionalWeight("bias");
    return bias == null ? sums : sums.add(bias);
  }

  /** As {@link InputScaling#applyToPairs}. */
  static GraphValue scaledPairs(InputScaling scaling, GraphValue x) {
    GraphValue pairs = x.to(DType.F64);
    GraphValue columns = pairs.narrow(2, 0, 1);
    GraphValue scales = pairs.constant(Tensor.of(scaling.scales()));
    GraphValue divisors =
        scaling.scales().length == 1
            ? scales
            : scales.gather(0, indices(columns, scaling.scales().length));
    return GraphValue.concat(List.of(columns, pairs.narrow(2, 1, 1).div(divisors)), 2);
  }

  static GraphValue embeddingBag(LayerSite site, GraphValue x) {
    Fields settings = site.settings();
    GraphValue absent =
        x.to(x.dtype().isFloatingPoint() ? x.dtype() : DType.I64).op("Equal", BagInput.NO_ID);
    GraphValue ids = indices(x, settings.integer("count")).filled(absent, 0);
    GraphValue padded =
        settings.has("paddingIndex")
            ? absent.op("Or", ids.op("Equal", settings.integer("paddingIndex")))
            : absent;
    GraphValue counted = padded.op("Not").to(site.dtype());
    GraphValue lengths = counted.reduce("ReduceSum", -1).op("Max", 1).trailing(1);
    GraphValue factors =
        settings.has("weights")
            ? site.input(settings.string("weights")).to(site.dtype()).filled(padded, 0)
            : counted;
    return factors
        .div(lengths.op("Pow", settings.number("lengthPower")))
        .unsqueeze(-2)
        .op("MatMul", site.weight("weight").gather(0, ids))
        .op("Squeeze", site.graph().wholes(-2));
  }
}
