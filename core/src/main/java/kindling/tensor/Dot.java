package kindling.tensor;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** A gradient graph in Graphviz's DOT language. Arrows point from inputs to results. */
final class Dot {
  private Dot() {}

  static String of(@Nullable Node output, Map<String, Tensor> names) {
    Map<Node, String> named = new HashMap<>();
    names.forEach((name, tensor) -> named.put(tensor.node, name + "\n"));
    List<Node> nodes = new ArrayList<>();
    Map<Node, Integer> numbers = new HashMap<>();
    if (output != null) {
      nodes.add(output);
      numbers.put(output, 0);
    }
    StringBuilder dot = new StringBuilder("digraph autograd {\n");
    for (int i = 0; i < nodes.size(); i++) {
      Node node = nodes.get(i);
      String label =
          named.getOrDefault(node, "")
              + node.operation
              + "\n"
              + node.dtype
              + " "
              + Arrays.toString(node.layout.shape());
      dot.append(
          "  n"
              + i
              + " [shape="
              + (node.isLeaf() ? "ellipse" : "box")
              + ", label=\""
              + escaped(label)
              + "\"];\n");
      for (Edge edge : node.edges) {
        if (numbers.putIfAbsent(edge.input, nodes.size()) == null) {
          nodes.add(edge.input);
        }
        dot.append("  n" + numbers.get(edge.input) + " -> n" + i + ";\n");
      }
    }
    return dot.append("}\n").toString();
  }

  /** Graphviz also reads HTML's entities in a plain label. */
  private static String escaped(String label) {
    return label
        .replace("\\", "\\\\")
        .replace("\"", "\\\"")
        .replace("&", "&amp;")
        .replace("\n", "\\n");
  }
}
