package kindling.nn.internal.graph;

import java.util.Arrays;
import java.util.Collections;
import java.util.Map;
import java.util.TreeMap;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.nn.Parameter;
import kindling.nn.internal.Names;
import kindling.nn.internal.layers.AmendedLayer;

/** Works out which of a network's parameters are stored, and which use another's tensor. */
final class TiedParameters {
  private TiedParameters() {}

  /** For each parameter that is not stored, the one that is stored for it, by their full names. */
  static Map<String, String> resolve(LayerNode root, Map<String, Parameter> declared) {
    Map<String, String> links = new TreeMap<>();
    for (LayerNode node : root.all().toList()) {
      AmendedLayer.of(node.given)
          .ties()
          .forEach(
              (tied, to) -> {
                String name = LayerNode.joined(node.path, tied);
                String other = LayerNode.joined(node.path, to);
                requireAlike(name, other, declared);
                // Linking the ends of two chains can make no cycle.
                if (!end(name, links).equals(end(other, links))) {
                  links.put(end(name, links), end(other, links));
                }
              });
    }
    Map<String, String> ties = new TreeMap<>();
    links.keySet().forEach(name -> ties.put(name, end(name, links)));
    return Collections.unmodifiableMap(ties);
  }

  private static String end(String name, Map<String, String> links) {
    String last = name;
    for (String next = links.get(last); next != null; next = links.get(last)) {
      last = next;
    }
    return last;
  }

  private static void requireAlike(String name, String other, Map<String, Parameter> declared) {
    String subject = "cannot tie " + Names.quoted(name) + " to " + Names.quoted(other) + ": ";
    Parameter one = declared.get(name);
    Parameter two = declared.get(other);
    if (one == null || two == null) {
      throw new KindlingException(
          subject + "the parameters are " + Names.listed(declared.keySet()));
    }
    if (!Arrays.equals(one.shape(), two.shape())) {
      throw new ShapeException(
          subject
              + "they are "
              + Arrays.toString(one.shape())
              + " and "
              + Arrays.toString(two.shape()));
    }
    if (one.isSparse() != two.isSparse()) {
      throw new KindlingException(subject + "a sparse table can be tied only to another");
    }
    if (one.isStatistic() != two.isStatistic() || one.isConstant() != two.isConstant()) {
      throw new KindlingException(
          subject + "both must be trained weights, both statistics or both constants");
    }
  }
}
