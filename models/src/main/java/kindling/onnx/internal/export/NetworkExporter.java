package kindling.onnx.internal.export;

import static kindling.nn.internal.NetworkAccess.NETWORKS;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.DataException;
import kindling.Device;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.internal.Names;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.graph.LayerNode;
import kindling.nn.internal.graph.NetworkGraph;
import kindling.onnx.internal.proto.ElementType;
import kindling.onnx.internal.proto.ModelProto;
import kindling.onnx.internal.proto.NodeProto;
import kindling.onnx.internal.proto.ValueInfo;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** Writes a whole network: its inputs, its preparation, its layers and its outputs. */
public final class NetworkExporter {
  private final Network network;
  private final NetworkGraph plan;
  private final @Nullable PreparationExporter preparation;
  private final GraphTracer graph;

  private NetworkExporter(Network given, List<String> inputNames) {
    requireKnownLayers(((NetworkGraph) NETWORKS.plan(given)).root());
    // A copy, which a later fit does not change. Runtimes lack many operators in the half types,
    // and F32 holds their values exactly.
    Network copy = given.to(Device.CPU);
    network = copy.dtype().bytes() < Float.BYTES ? copy.to(DType.F32) : copy;
    plan = (NetworkGraph) NETWORKS.plan(network);
    preparation = NETWORKS.preparation(network).map(PreparationExporter::new).orElse(null);
    graph = new GraphTracer(inputNames);
  }

  private static void requireKnownLayers(LayerNode root) {
    List<String> unknown =
        root.all()
            .filter(node -> !LayerExporters.covers(node.layer))
            .map(
                node ->
                    node
                        + " ("
                        + node.layer.typeName().orElse(node.layer.getClass().getName())
                        + ")")
            .toList();
    if (!unknown.isEmpty()) {
      throw new KindlingException(
          "cannot export "
              + String.join(", ", unknown)
              + " to ONNX: only built-in and imported layers have a form there");
    }
  }

  /** A model that takes what {@link Network#predict} takes. */
  public static ModelProto ofExample(Network network, NamedTensors example) {
    if (example.rows() == 0) {
      throw new DataException("the example for an export has no rows; give it at least one");
    }
    List<String> names = example.names().stream().filter(Names::isInput).toList();
    NetworkExporter exporter = new NetworkExporter(network, names);
    NamedTensors whole =
        example
            .narrow(0, 1)
            .map(
                x -> x.detach().to(Device.CPU).to(ElementType.of(x.dtype()).dtype().orElseThrow()));
    // This also gives the network's own error for an example that it cannot score.
    NamedTensors outputs = exporter.network.predictAll(whole);
    Map<String, Tensor> row = new LinkedHashMap<>();
    Map<String, GraphValue> inputs = new LinkedHashMap<>();
    for (String name : names) {
      row.put(name, whole.get(name));
      inputs.put(name, new GraphValue(exporter.graph, name, whole.get(name)));
    }
    FreeAxes axes = new FreeAxes(exporter.network, NamedTensors.of(row), outputs);
    axes.search();
    List<ValueInfo> declared = exporter.declare(exporter.trace(inputs), axes);
    return ModelProto.of(exporter.graph.finish(names.stream().map(axes::input).toList(), declared));
  }

  /** A model that takes a table's raw columns. */
  public static ModelProto ofTable(Network network) {
    Preparation table =
        NETWORKS
            .preparation(network)
            .filter(each -> !each.columns().isEmpty())
            .orElseThrow(
                () ->
                    new KindlingException(
                        "this network was not trained on a table's columns, so its export needs an example of its inputs"));
    ColumnExporter.requireExpressible(table);
    List<ValueInfo> columns =
        table.columns().stream()
            .map(
                column ->
                    new ValueInfo(
                        column.name(), ColumnExporter.type(column), List.of(FreeAxes.BATCH)))
            .toList();
    NetworkExporter exporter =
        new NetworkExporter(network, columns.stream().map(ValueInfo::name).toList());
    GraphValue encoded = ColumnExporter.encode(exporter.graph, table);
    NamedTensors row = NamedTensors.of(NamedTensors.FEATURES, encoded.sample());
    FreeAxes axes = new FreeAxes(exporter.network, row, exporter.network.predictAll(row));
    List<GraphValue> outputs = exporter.trace(Map.of(NamedTensors.FEATURES, encoded));
    List<ValueInfo> declared = new ArrayList<>(exporter.declare(outputs, axes));
    if (!table.target().classes().isEmpty()) {
      declared.addAll(exporter.classify(outputs.get(0), table.target().classes()));
    }
    return ModelProto.of(exporter.graph.finish(columns, declared));
  }

  /** The steps of {@link NetworkGraph#forward}. */
  private List<GraphValue> trace(Map<String, GraphValue> inputs) {
    Map<String, GraphValue> prepared = new LinkedHashMap<>();
    inputs.forEach((name, x) -> prepared.putAll(prepare(name, x, inputs.size() == 1)));
    prepared.replaceAll((name, x) -> x.dtype().isFloatingPoint() ? x.to(plan.castType(name)) : x);
    GraphValue first = prepared.get(NetworkGraph.firstInput(plan.inputNames(), prepared.keySet()));
    // With several inputs and none for the first layer, that gets no columns.
    GraphValue x =
        first != null
            ? first
            : prepared.values().iterator().next().op("Flatten").narrow(1, 0, 0).to(plan.dtype());
    List<GraphValue> outputs =
        new ArrayList<>(
            new LayerSite(graph, plan, NETWORKS.values(network), prepared, plan.root()).after(x));
    if (preparation != null) {
      outputs.set(0, preparation.finish(outputs.get(0)));
    }
    return outputs;
  }

  private Map<String, GraphValue> prepare(String name, GraphValue x, boolean onlyInput) {
    if (preparation == null) {
      return Map.of(name, x);
    }
    return plan.holdsPairs(name, x.sample(), onlyInput)
        ? Map.of(
            name,
            NETWORKS
                .preparation(network)
                .flatMap(own -> own.scaling(name, onlyInput))
                .map(scaling -> EmbeddingExporters.scaledPairs(scaling, x))
                .orElse(x))
        : preparation.prepare(name, x, onlyInput);
  }

  private List<ValueInfo> declare(List<GraphValue> outputs, FreeAxes axes) {
    return IntStream.range(0, outputs.size())
        .mapToObj(i -> output(axes.output(plan.outputNames().get(i)), outputs.get(i)))
        .toList();
  }

  /**
   * Gives a value an output's dtype and name. Where an input has that name, it gets a number too.
   */
  private ValueInfo output(ValueInfo wanted, GraphValue value) {
    String name = graph.claim(wanted.name());
    graph.add(
        NodeProto.of(
            "Identity", List.of(value.to(wanted.type().dtype().orElseThrow()).name()), name));
    return wanted.named(name);
  }

  /** The probabilities and the label, as a {@link TableScorer} gives them. */
  private List<ValueInfo> classify(GraphValue logits, List<String> classes) {
    if (logits.sample().numel() != classes.size()) {
      throw new ShapeException(
          "cannot export to ONNX: the network has "
              + logits.sample().numel()
              + " outputs and "
              + classes.size()
              + " labels; give an example to export it without its columns");
    }
    GraphValue probabilities =
        logits.to(DType.F64).op("Flatten").opWith("Softmax", Map.of("axis", 1));
    String label = graph.claim("label");
    graph.add(ColumnExporter.label(probabilities, classes, label));
    return List.of(
        output(
            new ValueInfo(
                "probabilities",
                ElementType.of(DType.F64),
                List.of(FreeAxes.BATCH, ValueInfo.Axis.fixed(classes.size()))),
            probabilities),
        new ValueInfo(label, ElementType.STRING, List.of(FreeAxes.BATCH)));
  }
}
