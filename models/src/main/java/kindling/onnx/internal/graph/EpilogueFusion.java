package kindling.onnx.internal.graph;

import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import kindling.onnx.internal.proto.AttributeProto;
import kindling.onnx.internal.proto.GraphProto;
import kindling.onnx.internal.proto.NodeProto;

/**
 * Makes what follows a product or a convolution a part of its node, which does that while the
 * result is in the cache. It runs after {@link Fusions}, whose patterns it would otherwise break.
 */
final class EpilogueFusion {
  private static final String LINEAR = "kindling.MatMulAdd";
  private static final String CONVOLUTION = "kindling.FusedConv";
  private static final String ACTIVATION = "activation";

  // Where the inputs of what follows begin.
  private static final int AFTER_BIAS = 3;
  private static final int AFTER_NORM = 7;

  private final GraphIndex index;

  private EpilogueFusion(GraphIndex index) {
    this.index = index;
  }

  static GraphProto fused(GraphProto graph) {
    EpilogueFusion rules = new EpilogueFusion(new GraphIndex(graph, name -> null));
    List<NodeProto> nodes = new ArrayList<>();
    for (NodeProto node : graph.nodes()) {
      NodeProto replacement =
          rules.fuse(node).map(fused -> fused.withOutputs(List.of(node.output(0)))).orElse(node);
      rules.index.define(replacement);
      nodes.add(replacement);
    }
    return graph.withNodes(nodes).pruned();
  }

  private Optional<NodeProto> fuse(NodeProto node) {
    String x = node.input(0);
    return switch (node.operator()) {
      case "Relu" ->
          linear(x).or(() -> convolution(x)).map(first -> first.with(ACTIVATION, "Relu"));
      case "Gelu" ->
          linear(x).filter(first -> isExact(node)).map(first -> first.with(ACTIVATION, "Gelu"));
      case "Add" -> Fusions.eitherWay(node, this::added);
      case "BatchNormalization" -> normalized(node);
      default -> Optional.empty();
    };
  }

  private static boolean isExact(NodeProto gelu) {
    AttributeProto none = AttributeProto.of("none");
    return gelu.attributes().getOrDefault("approximate", none).equals(none);
  }

  private Optional<NodeProto> added(String value, String residual) {
    return linear(value)
        .map(first -> extended(first, AFTER_BIAS, List.of(residual)))
        .or(
            () ->
                convolution(value)
                    .filter(first -> first.inputs().size() <= AFTER_NORM)
                    .map(first -> extended(first, AFTER_NORM, List.of(residual))));
  }

  private Optional<NodeProto> normalized(NodeProto norm) {
    if (norm.whole("training_mode", 0) != 0) {
      return Optional.empty();
    }
    AttributeProto epsilon = norm.attributes().get("epsilon");
    return convolution(norm.input(0))
        .filter(first -> first.inputs().size() <= AFTER_BIAS)
        .map(first -> extended(first, AFTER_BIAS, norm.inputs().subList(1, 5)))
        .map(
            fused ->
                epsilon instanceof AttributeProto.Real real
                    ? fused.with("epsilon", (double) real.value())
                    : fused);
  }

  /** The source of a value that nothing else reads, if it is a product with a bias and no more. */
  private Optional<NodeProto> linear(String value) {
    return index
        .onlyFrom(value, LINEAR)
        .filter(node -> node.inputs().size() == AFTER_BIAS && isOpen(node))
        .or(
            () ->
                index
                    .onlyFrom(value, "Gemm")
                    .filter(EpilogueFusion::isPlain)
                    .map(
                        gemm ->
                            gemm.replacedBy(LINEAR, gemm.inputs())
                                .with("transB", gemm.whole("transB", 0))));
  }

  private static boolean isPlain(NodeProto gemm) {
    AttributeProto one = AttributeProto.of(1.0);
    return !gemm.input(2).isEmpty()
        && gemm.whole("transA", 0) == 0
        && gemm.attributes().getOrDefault("alpha", one).equals(one)
        && gemm.attributes().getOrDefault("beta", one).equals(one);
  }

  /** The same for a convolution that has no activation yet. */
  private Optional<NodeProto> convolution(String value) {
    return index
        .onlyFrom(value, CONVOLUTION)
        .filter(EpilogueFusion::isOpen)
        .or(
            () ->
                index
                    .onlyFrom(value, "Conv")
                    .map(
                        plain ->
                            plain
                                .replacedBy(CONVOLUTION, plain.inputs())
                                .withAttributes(plain.attributes())));
  }

  private static boolean isOpen(NodeProto node) {
    return !node.attributes().containsKey(ACTIVATION);
  }

  private static NodeProto extended(NodeProto node, int place, List<String> more) {
    List<String> inputs = new ArrayList<>(node.inputs());
    while (inputs.size() < place) {
      inputs.add("");
    }
    inputs.addAll(more);
    return node.withInputs(List.copyOf(inputs));
  }
}
