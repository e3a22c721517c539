package kindling.onnx.internal.ops;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import java.util.function.UnaryOperator;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.FormatException;
import kindling.io.internal.Fields;
import kindling.nn.internal.Names;
import kindling.onnx.internal.proto.GraphProto;
import kindling.onnx.internal.proto.NodeProto;

/** The one table of the operators that we run. */
public final class Operators {
  public static final int NEWEST_OPSET = 27;

  private static final Map<String, Operator> TABLE =
      Stream.of(
              ElementwiseOperators.all(),
              ActivationOperators.all(),
              ShapeOperators.all(),
              SlicingOperators.all(),
              SourceOperators.all(),
              IndexOperators.all(),
              ReductionOperators.all(),
              ProductOperators.all(),
              ConvolutionOperators.all(),
              NormOperators.all(),
              PoolOperators.all(),
              ResizeOperator.all(),
              GridOperators.all(),
              AttentionOperators.all(),
              RecurrentOperators.all(),
              LossOperators.all(),
              ControlOperators.all())
          .flatMap(List::stream)
          .collect(Collectors.toUnmodifiableMap(Operator::name, operator -> operator));

  private Operators() {}

  public static Collection<Operator> all() {
    return TABLE.values();
  }

  /** Whether a node must run in every pass, even if its operands are constants. */
  public static boolean neverFolds(NodeProto node) {
    return node.subgraphs().findAny().isPresent()
        || node.type().matches("Random.*|Bernoulli|Dropout|BatchNorm|FusedAttention");
  }

  /**
   * The kernel of a node.
   *
   * @param dtypes gives the dtype that stands for one that the graph names
   * @throws Lacking if we lack the operator, or something that the node asks of it
   */
  public static NodeKernel bind(
      NodeProto node, UnaryOperator<DType> dtypes, Function<GraphProto, GraphBody> compiler) {
    Operator operator = TABLE.get(node.operator());
    if (operator == null) {
      throw new Lacking("the operator " + Fields.brief(node.operator()));
    }
    if (node.opset() > (node.domain().isEmpty() ? NEWEST_OPSET : 1)) {
      throw new Lacking("opset " + node.opset() + ", since its newest is " + NEWEST_OPSET);
    }
    if (node.opset() < operator.since()) {
      throw new Lacking(node.type() + " of opset " + node.opset());
    }
    if (node.inputs().size() > operator.mostInputs()
        || IntStream.range(0, operator.required()).anyMatch(i -> node.input(i).isEmpty())) {
      throw new FormatException(
          "it has the inputs "
              + Names.listed(node.inputs())
              + ", and needs "
              + operator.required()
              + (operator.mostInputs() == operator.required()
                  ? ""
                  : operator.mostInputs() == Operator.ANY
                      ? " or more"
                      : " to " + operator.mostInputs()));
    }
    if (node.outputs().stream()
        .skip(operator.mostOutputs())
        .anyMatch(output -> !output.isEmpty())) {
      throw new Lacking(node.type() + " with " + node.outputs().size() + " outputs");
    }
    NodeSettings settings = new NodeSettings(node, dtypes, compiler);
    NodeKernel kernel = operator.bind().apply(settings);
    if (!settings.unread().isEmpty()) {
      throw new Lacking(
          node.type()
              + " with the attribute "
              + settings.unread().stream().map(Names::quoted).collect(Collectors.joining(" or ")));
    }
    return kernel;
  }
}
