package kindling.onnx.internal.export;

import static java.util.Objects.requireNonNull;
import static kindling.nn.internal.layers.LayerAccess.LAYERS;

import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.LongStream;
import kindling.nn.Layer;
import kindling.onnx.internal.network.OnnxLayer;
import kindling.pretrained.ImageInput;
import kindling.pretrained.internal.image.ImageSettings;

/** The table of exporters, by the names of the layers' types. */
final class LayerExporters {
  /** Writes a layer's scoring pass. Inputs and outputs are in the layer's order. */
  @FunctionalInterface
  interface Exporter {
    List<GraphValue> export(LayerSite site, List<GraphValue> inputs);
  }

  private static final Map<String, Exporter> TABLE = new HashMap<>();

  static {
    TABLE.put(OnnxLayer.TYPE, ImportedLayerExporter::export);
    TABLE.put("sequential", ContainerExporters::sequential);
    TABLE.put("named", ContainerExporters::sequential);
    TABLE.put("heads", ContainerExporters::heads);
    TABLE.put("graph", ContainerExporters::graph);
    add(ImageSettings.TYPE, ImageExporter::export);
    add("concat", ContainerExporters::concat);
    add("residual", ContainerExporters::residual);
    add("input", (site, x) -> site.input(site.settings().string("name")));

    add("linear", (site, x) -> DenseExporters.linear(site, "", x.rank() == 1 ? x.unsqueeze(1) : x));
    add("piecewiseLinear", DenseExporters::piecewiseLinear);
    add("crossNetwork", DenseExporters::crossNetwork);
    add("dotProducts", DenseExporters::fieldInteraction);
    add("factorizationMachine", DenseExporters::fieldInteraction);
    add("normalize", (site, x) -> NormExporters.normalize(x));
    add("batchEnsemble", DenseExporters::batchEnsemble);

    for (String axes : List.of("1d", "2d", "3d")) {
      add("conv" + axes, (site, x) -> WindowExporters.convolution("Conv", site, x));
      add(
          "convTranspose" + axes,
          (site, x) -> WindowExporters.convolution("ConvTranspose", site, x));
      add("maxPool" + axes, WindowExporters::maxPool);
      add("avgPool" + axes, WindowExporters::averagePool);
      add("adaptiveMaxPool" + axes, (site, x) -> ResizeExporters.adaptivePool(true, site, x));
      add("adaptiveAvgPool" + axes, (site, x) -> ResizeExporters.adaptivePool(false, site, x));
    }
    add("globalMaxPool", (site, x) -> x.floating().op("GlobalMaxPool").op("Flatten"));
    add("globalAvgPool", (site, x) -> x.floating().op("GlobalAveragePool").op("Flatten"));
    add("upsample", ResizeExporters::upsample);

    add("batchNorm", NormExporters::batchNorm);
    add("layerNorm", NormExporters::layerNorm);
    add("rmsNorm", NormExporters::rmsNorm);
    add("groupNorm", NormExporters::groupNorm);
    add("dropout", (site, x) -> ElementwiseExporters.dropout(x, site.settings().number("p")));
    add("idDropout", (site, x) -> x);

    addOperator("relu", "Relu", Map.of());
    addOperator("sigmoid", "Sigmoid", Map.of());
    addOperator("tanh", "Tanh", Map.of());
    addOperator("mish", "Mish", Map.of());
    addOperator("hardswish", "HardSwish", Map.of());
    addOperator("hardsigmoid", "HardSigmoid", Map.of("alpha", 1.0 / 6, "beta", 0.5));
    addOperator("gelu", "Gelu", Map.of());
    addOperator("geluTanh", "Gelu", Map.of("approximate", "tanh"));
    add("relu6", (site, x) -> x.floating().op("Clip", 0, 6));
    add("silu", (site, x) -> ElementwiseExporters.silu(x.floating()));
    add(
        "leakyRelu",
        (site, x) ->
            x.floating()
                .opWith("LeakyRelu", Map.of("alpha", site.settings().number("negativeSlope"))));
    add(
        "elu",
        (site, x) -> x.floating().opWith("Elu", Map.of("alpha", site.settings().number("alpha"))));
    add("prelu", ElementwiseExporters::prelu);
    add("softplus", ElementwiseExporters::softplus);
    add(
        "softmax",
        (site, x) ->
            x.floating().opWith("Softmax", Map.of("axis", site.settings().integer("dim"))));
    add(
        "logSoftmax",
        (site, x) ->
            x.floating().opWith("LogSoftmax", Map.of("axis", site.settings().integer("dim"))));

    add("identity", (site, x) -> x);
    add("flatten", (site, x) -> x.op("Flatten"));
    add(
        "reshape",
        (site, x) ->
            x.reshape(
                LongStream.concat(
                        LongStream.of(0), Arrays.stream(site.settings().integers("shape")))
                    .toArray()));
    add("transpose", LayerExporters::transpose);

    add("embedding", EmbeddingExporters::embedding);
    add("hashedEmbedding", EmbeddingExporters::hashedEmbedding);
    add("embeddingBag", EmbeddingExporters::embeddingBag);
    add("sparseLinear", EmbeddingExporters::sparseLinear);
    add(
        "positions",
        (site, x) -> x.to(site.dtype()).add(site.weight("weight").gather(0, x.size(1).range())));

    add("rnn", new RecurrentExporter("RNN", List.of(0), "Tanh")::export);
    add("rnnRelu", new RecurrentExporter("RNN", List.of(0), "Relu")::export);
    add("lstm", new RecurrentExporter("LSTM", List.of(0, 3, 1, 2), null)::export);
    add("gru", new RecurrentExporter("GRU", List.of(1, 0, 2), null)::export);
    add("attention", SequenceExporters::attention);
    add("transformerBlock", SequenceExporters::transformerBlock);
    add("meanOverTime", SequenceExporters::meanOverTime);
    add("lastStep", SequenceExporters::lastStep);
  }

  private LayerExporters() {}

  /** For a layer with one input and one output. */
  private static void add(String type, BiFunction<LayerSite, GraphValue, GraphValue> exporter) {
    TABLE.put(type, (site, inputs) -> List.of(exporter.apply(site, inputs.get(0))));
  }

  private static void addOperator(String type, String operator, Map<String, ?> attributes) {
    add(type, (site, x) -> x.floating().opWith(operator, attributes));
  }

  private static GraphValue transpose(LayerSite site, GraphValue x) {
    int first = Math.floorMod(site.settings().integer("dim0"), x.rank());
    int second = Math.floorMod(site.settings().integer("dim1"), x.rank());
    return x.permute(
        LongStream.range(0, x.rank())
            .map(axis -> axis == first ? second : axis == second ? first : axis)
            .toArray());
  }

  /** False for a user's layer, even one that goes by a built-in name. */
  static boolean covers(Layer layer) {
    return (layer instanceof OnnxLayer || layer instanceof ImageInput || LAYERS.isBuiltIn(layer))
        && types().contains(layer.typeName().orElseThrow());
  }

  static Set<String> types() {
    return Collections.unmodifiableSet(TABLE.keySet());
  }

  static Exporter of(String type) {
    return requireNonNull(TABLE.get(type), type);
  }
}
