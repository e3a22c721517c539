package kindling.onnx.internal.network;

import static java.util.Objects.requireNonNull;
import static kindling.nn.internal.layers.LayerAccess.LAYERS;

import com.google.gson.JsonObject;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.ShapeException;
import kindling.io.internal.Fields;
import kindling.io.internal.Json;
import kindling.nn.Init;
import kindling.nn.MultiLayer;
import kindling.nn.NamedTensors;
import kindling.nn.Parameter;
import kindling.nn.Pass;
import kindling.nn.internal.Names;
import kindling.nn.internal.layers.DoubleInputs;
import kindling.onnx.internal.graph.CheckedGraph;
import kindling.onnx.internal.graph.GraphCompiler;
import kindling.onnx.internal.graph.GraphInputs;
import kindling.onnx.internal.graph.Program;
import kindling.onnx.internal.graph.StandardForm;
import kindling.onnx.internal.ops.Environment;
import kindling.onnx.internal.proto.AttributeProto;
import kindling.onnx.internal.proto.ElementType;
import kindling.onnx.internal.proto.GraphProto;
import kindling.onnx.internal.proto.ModelProto;
import kindling.onnx.internal.proto.ModelReader;
import kindling.onnx.internal.proto.ModelWriter;
import kindling.onnx.internal.proto.NodeProto;
import kindling.onnx.internal.proto.ValueInfo;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import org.jspecify.annotations.Nullable;

/**
 * An imported graph as one layer. Its description holds the graph for scoring and any for training
 * as ONNX models in Base64, in which the layer's weights are further inputs.
 */
public final class OnnxLayer implements MultiLayer, DoubleInputs {
  private static final long serialVersionUID = 1;

  public static final String TYPE = "kindling.onnx";

  /** One tensor that the network holds, and the dtype in which the graph takes it. */
  private record Weight(String name, Role role, DType dtype, List<Long> shape) {}

  private record Target(boolean training, DType dtype, Device device) {}

  /** What a description says. */
  private record Contents(
      DType dtype,
      List<Weight> weights,
      GraphProto scoring,
      GraphProto training,
      List<ValueInfo> inputs,
      Map<Target, Program> programs) {}

  private final String description;
  private final transient @Nullable Map<String, Tensor> firstValues;
  private transient volatile @Nullable Contents contents;

  OnnxLayer(String description, Map<String, Tensor> firstValues) {
    this.description = description;
    this.firstValues = firstValues;
    contents = read(description);
  }

  static OnnxLayer of(ImportedModel model, Map<String, Tensor> firstValues) {
    List<ValueInfo> weights = new ArrayList<>();
    JsonObject roles = new JsonObject();
    model
        .roles()
        .forEach(
            (name, role) -> {
              Tensor value = requireNonNull(model.values().get(name));
              weights.add(
                  new ValueInfo(
                      name,
                      ElementType.of(value.dtype()),
                      Arrays.stream(value.shape()).mapToObj(ValueInfo.Axis::fixed).toList()));
              roles.addProperty(name, role.label());
            });
    JsonObject json = new JsonObject();
    json.addProperty("dtype", model.dtype().name());
    json.add("weights", roles);
    json.addProperty("graph", encoded(model.scoring(), weights));
    if (model.training() != null) {
      json.addProperty("trainingGraph", encoded(model.training(), weights));
    }
    return new OnnxLayer(json.toString(), firstValues);
  }

  private static String encoded(GraphProto graph, List<ValueInfo> weights) {
    GraphProto whole =
        new GraphProto(
            graph.nodes(),
            graph.initializers(),
            Stream.concat(graph.inputs().stream(), weights.stream()).toList(),
            graph.outputs(),
            List.of());
    return Base64.getEncoder().encodeToString(ModelWriter.toBytes(ModelProto.of(whole)));
  }

  private static GraphProto decoded(Fields json, String key) {
    return CheckedGraph.of(ModelReader.read(Base64.getDecoder().decode(json.string(key))));
  }

  private static Contents read(String description) {
    Fields json = Json.parse(description, "an imported layer");
    json.allowOnly("dtype", "weights", "graph", "trainingGraph");
    GraphProto scoring = decoded(json, "graph");
    GraphProto training = json.has("trainingGraph") ? decoded(json, "trainingGraph") : scoring;
    Fields roles = json.object("weights");
    int inputs = scoring.inputs().size() - roles.keys().size();
    if (inputs < 1
        || !training.inputNames().equals(scoring.inputNames())
        || training.outputs().size() != scoring.outputs().size()) {
      throw json.error("has graphs and weights that do not belong together");
    }
    List<Weight> weights = new ArrayList<>();
    for (ValueInfo value : scoring.inputs().subList(inputs, scoring.inputs().size())) {
      Role role =
          Role.labelled(roles.string(value.name()))
              .orElseThrow(() -> roles.error("has an unknown role"));
      weights.add(
          new Weight(
              value.name(),
              role,
              value.type().dtype().orElseThrow(),
              requireNonNull(value.shape(), "a weight has no shape").stream()
                  .map(ValueInfo.Axis::size)
                  .toList()));
    }
    return new Contents(
        json.dtype("dtype"),
        weights,
        scoring,
        training,
        scoring.inputs().subList(0, inputs),
        new ConcurrentHashMap<>());
  }

  private Contents contents() {
    Contents known = contents;
    if (known == null) {
      known = read(description);
      contents = known;
    }
    return known;
  }

  /**
   * The dtype of the weights when they were imported. In a network, its own dtype stands for it.
   */
  public DType dtype() {
    return contents().dtype;
  }

  /** What the graph declares of the layer's inputs. */
  public List<ValueInfo> inputs() {
    return contents().inputs;
  }

  /**
   * The graph for scoring, in ONNX's own operators. Its inputs are {@link #inputs}, and then the
   * {@link #parameters}.
   */
  public GraphProto portableGraph() {
    return StandardForm.of(contents().scoring);
  }

  @Override
  public List<String> inputNames() {
    return inputs().stream().map(ValueInfo::name).toList();
  }

  /** An only input may be given under another name. */
  @Override
  public boolean takesDoubles(String input) {
    return dtype() != DType.F64
        && inputs().stream()
            .filter(declared -> inputs().size() == 1 || declared.name().equals(input))
            .anyMatch(declared -> declared.type().equals(ElementType.of(DType.F64)));
  }

  @Override
  public List<String> outputNames() {
    return contents().scoring.outputNames();
  }

  @Override
  public List<Parameter> parameters() {
    return contents().weights.stream()
        .map(
            weight -> {
              Init init = LAYERS.given(firstValues == null ? null : firstValues.get(weight.name));
              long[] shape = weight.shape.stream().mapToLong(Long::longValue).toArray();
              return switch (weight.role) {
                case PARAMETER -> Parameter.of(weight.name, init, shape);
                case STATISTIC -> Parameter.statistic(weight.name, init, shape);
                case CONSTANT -> Parameter.constant(weight.name, init, shape);
              };
            })
        .toList();
  }

  /**
   * Random values whose rows are not known cannot follow the lanes, so they too depend on the
   * shards.
   */
  @Override
  public boolean couplesRows() {
    return contents()
        .training
        .allNodes()
        .anyMatch(
            node ->
                node.is("kindling.BatchNorm")
                    || node.type().matches("Random.*|Bernoulli")
                    || (node.is("Dropout") && !node.input(2).isEmpty())
                    || (node.attributes().get("p") instanceof AttributeProto.Real p
                        && p.value() > 0
                        && node.domain().equals(NodeProto.KINDLING)
                        && node.whole("row_axis", -1) < 0));
  }

  /** The program that a pass runs. */
  public Program program(boolean training, DType dtype, Device device) {
    Contents known = contents();
    return known.programs.computeIfAbsent(
        new Target(training, dtype, device),
        target ->
            GraphCompiler.compile(
                target.training ? known.training : known.scoring, dtypes(dtype), device));
  }

  private UnaryOperator<DType> dtypes(DType network) {
    DType imported = dtype();
    return declared -> declared == imported ? network : declared;
  }

  @Override
  public NamedTensors forward(Pass pass, NamedTensors inputs) {
    return run(
        pass.isTraining(),
        pass.dtype(),
        inputs,
        pass::parameter,
        new PassEnvironment(pass, inputs.rows()));
  }

  NamedTensors run(
      boolean training,
      DType dtype,
      NamedTensors inputs,
      Function<String, Tensor> weights,
      Environment environment) {
    Contents known = contents();
    UnaryOperator<DType> dtypes = dtypes(dtype);
    List<Tensor> given = new ArrayList<>();
    known.inputs.forEach(
        input ->
            given.add(
                GraphInputs.checked(
                    input, GraphInputs.shaped(input, inputs.get(input.name())), dtypes)));
    known.weights.forEach(
        weight -> given.add(weights.apply(weight.name).to(dtypes.apply(weight.dtype))));
    List<Tensor> results;
    try {
      results = program(training, dtype, environment.device()).run(given, environment);
    } catch (ShapeException e) {
      throw String.valueOf(e.getMessage()).contains("(Reshape)")
          ? new ShapeException(e.getMessage() + "; perhaps the graph " + GraphInputs.FIXED_BATCH, e)
          : e;
    }
    Map<String, Tensor> outputs = new LinkedHashMap<>();
    for (int i = 0; i < results.size(); i++) {
      String name = known.scoring.outputs().get(i).name();
      Tensor result = TensorAccess.TENSORS.rowMajor(results.get(i));
      if (result.dim() == 0 || result.size(0) != inputs.rows()) {
        throw new ShapeException(
            "the output "
                + Names.quoted(name)
                + " is "
                + Arrays.toString(result.shape())
                + " for "
                + inputs.rows()
                + " rows, and its first axis must count them; perhaps the graph "
                + GraphInputs.FIXED_BATCH);
      }
      outputs.put(name, result.to(environment.device()));
    }
    return NamedTensors.of(outputs);
  }

  @Override
  public Optional<String> typeName() {
    return Optional.of(TYPE);
  }

  @Override
  public String description() {
    return description;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof OnnxLayer that && description.equals(that.description);
  }

  @Override
  public int hashCode() {
    return description.hashCode();
  }

  @Override
  public String toString() {
    return TYPE + inputNames() + " -> " + outputNames();
  }
}
