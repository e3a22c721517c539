package kindling.nn;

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
import kindling.tensor.Tensor;

/** A layer at its place in a network, with the slots in which the network holds its parameters. */
final class Site implements Serializable {
  private static final long serialVersionUID = 1;

  /** Also stops a layer that is its own child. */
  static final int MAX_DEPTH = 64;

  final Layer layer;

  /** Empty at the root, and otherwise such as {@code 2.attention}. */
  final String path;

  private final Map<String, Integer> slots = new LinkedHashMap<>();
  private final Map<String, Site> children = new LinkedHashMap<>();
  private final int firstSlot;
  private final int endSlot;

  /**
   * Appends the parameters of the layer and its children to {@code declared}, under their full
   * names.
   */
  Site(Layer layer, String path, int depth, Map<String, Parameter> declared) {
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
      named.sort(Map.Entry.comparingByKey(Comparator.comparing(Site::sortKey)));
    }
    for (Map.Entry<String, Layer> child : named) {
      children.put(
          child.getKey(),
          new Site(child.getValue(), joined(path, child.getKey()), depth + 1, declared));
    }
    this.endSlot = declared.size();
  }

  /** Puts 2 before 10. */
  private static String sortKey(String name) {
    return name.matches("\\d{1,9}") ? "0".repeat(9 - name.length()) + name : name;
  }

  static String joined(String path, String name) {
    return path.isEmpty() ? name : path + "." + name;
  }

  int slot(String name) {
    Integer slot = slots.get(name);
    if (slot == null) {
      throw new KindlingException(
          this + " has no parameter \"" + name + "\"; it declares " + slots.keySet());
    }
    return slot;
  }

  /** The slots that the layer itself declares. */
  Collection<Integer> ownSlots() {
    return slots.values();
  }

  /** Its own slots and those of all layers inside it. */
  IntStream allSlots() {
    return IntStream.range(firstSlot, endSlot);
  }

  Site child(String name) {
    Site child = children.get(name);
    if (child == null) {
      throw new KindlingException(
          this + " has no child \"" + name + "\"; it declares " + children.keySet());
    }
    return child;
  }

  Map<String, Site> children() {
    return children;
  }

  /** This site and all inside it, each before its children. */
  Stream<Site> all() {
    return Stream.concat(Stream.of(this), children.values().stream().flatMap(Site::all));
  }

  Tensor forward(Evaluation evaluation, Tensor x) {
    try {
      Tensor output = layer.forward(new Pass(evaluation, this), x);
      evaluation.endCall(this);
      evaluation.observe(this, output);
      return output;
    } catch (ShapeException e) {
      throw evaluation.blame(this, e);
    }
  }

  @Override
  public String toString() {
    return path.isEmpty() ? "the network" : "layer \"" + path + "\"";
  }
}
