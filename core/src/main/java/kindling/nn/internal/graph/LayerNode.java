package kindling.nn.internal.graph;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.nn.Layer;
import kindling.nn.Parameter;
import kindling.nn.internal.layers.Container;
import kindling.tensor.Tensor;

/** A layer at its place in a network, with the slots in which the network holds its parameters. */
public final class LayerNode implements Serializable {
  private static final long serialVersionUID = 1;

  /** The limit on nesting, which also ends the recursion for a layer that is its own child. */
  public static final int MAX_DEPTH = 64;

  public final Layer layer;

  /** Empty at the root, and otherwise such as {@code 2.attention}. */
  public final String path;

  private final Map<String, Integer> slots = new LinkedHashMap<>();
  private final Map<String, LayerNode> children = new LinkedHashMap<>();
  private final int firstSlot;
  private final int endSlot;

  /**
   * Appends the parameters of the layer and its children to {@code declared}, under their full
   * names.
   */
  public LayerNode(Layer layer, String path, int depth, Map<String, Parameter> declared) {
    if (depth > MAX_DEPTH) {
      throw new KindlingException("layers may be nested at most " + MAX_DEPTH + " deep");
    }
    this.layer = layer;
    this.path = path;
    this.firstSlot = declared.size();
    for (Parameter parameter : layer.parameters()) {
      slots.put(parameter.name(), declared.size());
      if (declared.putIfAbsent(joined(path, parameter.name()), parameter) != null) {
        throw new KindlingException(
            "two parameters are named \"" + joined(path, parameter.name()) + "\"");
      }
    }
    List<Map.Entry<String, Layer>> named = new ArrayList<>(layer.children().entrySet());
    if (!(layer instanceof Container)) {
      // Map.of orders its keys differently in each JVM.
      named.sort(Map.Entry.comparingByKey(Comparator.comparing(LayerNode::sortKey)));
    }
    for (Map.Entry<String, Layer> child : named) {
      children.put(
          child.getKey(),
          new LayerNode(child.getValue(), joined(path, child.getKey()), depth + 1, declared));
    }
    this.endSlot = declared.size();
  }

  /** Pads a number with zeros, so that 2 sorts before 10. */
  private static String sortKey(String name) {
    return name.matches("\\d{1,9}") ? "0".repeat(9 - name.length()) + name : name;
  }

  public static String joined(String path, String name) {
    return path.isEmpty() ? name : path + "." + name;
  }

  public int slot(String name) {
    Integer slot = slots.get(name);
    if (slot == null) {
      throw new KindlingException(
          this + " has no parameter \"" + name + "\"; it declares " + slots.keySet());
    }
    return slot;
  }

  /** The slots that the layer itself declares. */
  public Collection<Integer> ownSlots() {
    return slots.values();
  }

  /** Its own slots and those of all layers inside it. */
  public IntStream allSlots() {
    return IntStream.range(firstSlot, endSlot);
  }

  public LayerNode child(String name) {
    LayerNode child = children.get(name);
    if (child == null) {
      throw new KindlingException(
          this + " has no child \"" + name + "\"; it declares " + children.keySet());
    }
    return child;
  }

  Map<String, LayerNode> children() {
    return children;
  }

  /** This node and all inside it, each before its children. */
  public Stream<LayerNode> all() {
    return Stream.concat(Stream.of(this), children.values().stream().flatMap(LayerNode::all));
  }

  public Tensor forward(ForwardContext context, Tensor x) {
    try {
      Tensor output = layer.forward(PassAccess.PASSES.pass(context, this), x);
      context.endCall(this);
      context.observe(this, output);
      return output;
    } catch (ShapeException e) {
      throw context.blame(this, e);
    }
  }

  @Override
  public String toString() {
    return path.isEmpty() ? "the network" : "layer \"" + path + "\"";
  }
}
