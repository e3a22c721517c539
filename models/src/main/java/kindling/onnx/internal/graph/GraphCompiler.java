package kindling.onnx.internal.graph;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.ToIntFunction;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.backend.Scope;
import kindling.onnx.internal.ops.GraphBody;
import kindling.onnx.internal.ops.NodeKernel;
import kindling.onnx.internal.ops.Operands;
import kindling.onnx.internal.ops.Operators;
import kindling.onnx.internal.proto.GraphProto;
import kindling.onnx.internal.proto.NodeProto;
import kindling.onnx.internal.proto.TensorReader;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * Turns a checked graph into a program for one device: folds constants, fuses nodes and numbers the
 * values.
 */
public final class GraphCompiler {
  /** A node with larger operands runs in each pass, so that compiling stays quick. */
  private static final long MOST_FOLDED_ELEMENTS = 1 << 22;

  private static final long MOST_FOLDED_BYTES = 256 << 20;

  /** Constants up to this size stay on the host, where shapes and attributes are read. */
  private static final long MOST_HOST_ELEMENTS = 64;

  private final UnaryOperator<DType> dtypes;
  private final Device device;
  private long bytesLeft = MOST_FOLDED_BYTES;

  private GraphCompiler(UnaryOperator<DType> dtypes, Device device) {
    this.dtypes = dtypes;
    this.device = device;
  }

  /**
   * A program that takes the graph's inputs in their order.
   *
   * @param dtypes gives the dtype that stands for one that the graph names
   */
  public static Program compile(GraphProto graph, UnaryOperator<DType> dtypes, Device device) {
    return Autograd.noGrad(
        () ->
            new GraphCompiler(dtypes, device)
                .compile(
                    SequenceRemoval.withoutSequences(graph), graph.inputNames(), Map.of(), true));
  }

  /** {@code certain} is false within a subgraph, which may never run. */
  private Program compile(
      GraphProto graph, List<String> inputs, Map<String, Tensor> outer, boolean certain) {
    Map<String, Tensor> constants = new HashMap<>(outer);
    graph
        .initializers()
        .forEach(
            (name, stored) ->
                constants.put(
                    name, stored.tensor().to(dtypes.apply(stored.tensor().dtype())).keep()));
    Map<String, String> aliases = new HashMap<>();
    Set<String> outputs = Set.copyOf(graph.outputNames());
    List<NodeProto> left = new ArrayList<>();
    for (NodeProto given : graph.nodes()) {
      NodeProto node =
          given.withInputs(
              given.inputs().stream().map(name -> aliases.getOrDefault(name, name)).toList());
      if (!fold(node, constants, certain)) {
        left.add(node);
        if (passesOn(node, constants) && !outputs.contains(node.output(0))) {
          aliases.put(node.output(0), node.input(0));
        }
      }
    }
    GraphProto fused = Fusions.fused(graph.withNodes(left).pruned(), constants);
    return link(EpilogueFusion.fused(fused), inputs, constants);
  }

  /** Whether a node's first output is its first input. */
  private static boolean passesOn(NodeProto node, Map<String, Tensor> constants) {
    Tensor training = constants.get(node.input(2));
    return node.is("Identity")
        || (node.is("Dropout")
            && (node.input(2).isEmpty()
                || (training != null && training.numel() == 1 && training.item() == 0)));
  }

  /** Adds the node's outputs to the constants, if it can be run now. */
  private boolean fold(NodeProto node, Map<String, Tensor> constants, boolean certain) {
    if (Operators.neverFolds(node)
        || !node.reads().stream()
            .map(constants::get)
            .allMatch(x -> x != null && x.numel() <= MOST_FOLDED_ELEMENTS)) {
      return false;
    }
    NodeKernel kernel = Operators.bind(node, dtypes, graph -> body(graph, node, constants));
    @Nullable Tensor[] operands =
        node.inputs().stream()
            .map(name -> name.isEmpty() ? null : constants.get(name))
            .toArray(Tensor[]::new);
    try (Scope scope = Scope.open()) {
      List<? extends @Nullable Tensor> results =
          scope.within(bytesLeft, () -> Program.call(node, kernel, operands, () -> Device.CPU));
      if (results == null) {
        return false;
      }
      for (int i = 0; i < node.outputs().size(); i++) {
        if (!node.output(i).isEmpty()) {
          Tensor value = requireNonNull(results.get(i)).keep();
          TensorReader.checkShape("the output of " + node, value.shape());
          bytesLeft -= value.isView() || node.is("Constant") ? 0 : value.nbytes();
          constants.put(node.output(i), value);
        }
      }
      return true;
    } catch (KindlingException e) {
      if (certain) {
        throw e instanceof FormatException
            ? e
            : new FormatException(requireNonNull(e.getMessage()), e);
      }
      return false;
    }
  }

  private GraphBody body(GraphProto graph, NodeProto owner, Map<String, Tensor> constants) {
    List<String> captured = owner.captured();
    Set<String> free = graph.freeNames();
    Map<String, Tensor> known = new HashMap<>();
    free.stream()
        .filter(constants::containsKey)
        .forEach(name -> known.put(name, constants.get(name)));
    int[] passed =
        IntStream.range(0, captured.size())
            .filter(i -> free.contains(captured.get(i)) && !known.containsKey(captured.get(i)))
            .toArray();
    Program program =
        compile(
            graph,
            Stream.concat(
                    graph.inputNames().stream(), Arrays.stream(passed).mapToObj(captured::get))
                .toList(),
            known,
            false);
    return new CompiledBody(
        program,
        graph.inputs().size(),
        graph.outputs().size(),
        Arrays.stream(passed).boxed().toList());
  }

  private record CompiledBody(
      Program program, @Override int inputCount, @Override int outputCount, List<Integer> captured)
      implements GraphBody {
    @Override
    public List<Tensor> run(List<Tensor> inputs, Operands node) {
      return program.run(
          Stream.concat(inputs.stream(), captured.stream().map(node::captured)).toList(),
          node.environment());
    }
  }

  private Program link(GraphProto graph, List<String> inputs, Map<String, Tensor> constants) {
    Map<String, Integer> numbers = new HashMap<>();
    ToIntFunction<String> number =
        name ->
            name.isEmpty() ? Program.NONE : numbers.computeIfAbsent(name, first -> numbers.size());
    inputs.forEach(name -> numbers.put(name, numbers.size()));
    int[] outputs = graph.outputNames().stream().mapToInt(number).toArray();
    Set<String> readLater = new HashSet<>(graph.outputNames());
    List<Program.Instruction> instructions = new ArrayList<>();
    for (int i = graph.nodes().size() - 1; i >= 0; i--) {
      NodeProto node = graph.nodes().get(i);
      instructions.add(
          new Program.Instruction(
              node,
              Operators.bind(node, dtypes, inner -> body(inner, node, constants)),
              Stream.concat(node.inputs().stream(), node.captured().stream())
                  .mapToInt(number)
                  .toArray(),
              node.outputs().stream().mapToInt(number).toArray(),
              node.reads().stream().filter(readLater::add).mapToInt(number).toArray()));
    }
    Collections.reverse(instructions);
    @Nullable Tensor[] values = new Tensor[numbers.size()];
    numbers.forEach(
        (name, at) -> {
          Tensor constant = constants.get(name);
          values[at] =
              constant == null || constant.numel() <= MOST_HOST_ELEMENTS
                  ? constant
                  : constant.to(device).keep();
        });
    return new Program(values, instructions, outputs);
  }
}
