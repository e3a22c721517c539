package kindling.nn.internal.graph;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import java.util.function.ToIntFunction;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.DataException;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.internal.OutOfLine;
import kindling.nn.Layer;
import kindling.nn.MultiLayer;
import kindling.nn.NamedTensors;
import kindling.nn.Parameter;
import kindling.nn.Pass;
import kindling.nn.internal.Names;
import kindling.nn.internal.layers.AmendedLayer;
import kindling.nn.internal.layers.Container;
import kindling.nn.internal.layers.Input;
import kindling.nn.internal.layers.Named;
import kindling.nn.internal.layers.Sequential;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;

/** A layer at its place in a network, with the slots in which the network holds its parameters. */
public final class LayerNode implements Serializable {
  private static final long serialVersionUID = 1;

  /** The limit on nesting, which also ends the recursion for a layer that is its own child. */
  public static final int MAX_DEPTH = 64;

  /** The layer that runs. */
  public final Layer layer;

  /** The same as its parent lists it, which may be as an {@link AmendedLayer}. */
  final Layer given;

  /** Empty at the root, and otherwise such as {@code 2.attention}. */
  public final String path;

  /** Whether the layer's code is ours, and so takes any layout and keeps no tensor. */
  private final boolean builtIn;

  private final boolean allBuiltIn;
  private final Map<String, Integer> slots = new LinkedHashMap<>();
  private final Map<String, LayerNode> children = new LinkedHashMap<>();

  /**
   * Appends the parameters of the layer and its children to {@code declared}, under their full
   * names.
   */
  public LayerNode(Layer given, String path, int depth, Map<String, Parameter> declared) {
    if (depth > MAX_DEPTH) {
      throw new KindlingException("layers may be nested at most " + MAX_DEPTH + " deep");
    }
    this.given = given;
    this.layer = AmendedLayer.baseOf(given);
    this.path = path;
    String home = layer.getClass().getPackageName();
    builtIn = home.matches("kindling\\.(nn|pretrained|.*\\.internal\\..*)");
    if (layer instanceof MultiLayer multi) {
      requireNames("inputs", multi.inputNames());
      requireNames("outputs", multi.outputNames());
    }
    for (Parameter parameter : layer.parameters()) {
      slots.put(parameter.name(), declared.size());
      if (declared.putIfAbsent(joined(path, parameter.name()), parameter) != null) {
        throw new KindlingException(
            "two parameters are named \"" + joined(path, parameter.name()) + "\"");
      }
    }
    List<Map.Entry<String, Layer>> named = new ArrayList<>(given.children().entrySet());
    if (!(layer instanceof Container)) {
      // Map.of orders its keys differently in each JVM.
      named.sort(Map.Entry.comparingByKey(Comparator.comparing(LayerNode::sortKey)));
    }
    for (Map.Entry<String, Layer> child : named) {
      children.put(
          child.getKey(),
          new LayerNode(child.getValue(), joined(path, child.getKey()), depth + 1, declared));
    }
    allBuiltIn = builtIn && children.values().stream().allMatch(LayerNode::isAllBuiltIn);
  }

  /** Whether no user's layer is this one or lies inside it. */
  public boolean isAllBuiltIn() {
    return allBuiltIn;
  }

  private void requireNames(String kind, List<String> names) {
    if (names.isEmpty() || Set.copyOf(names).size() < names.size()) {
      throw new KindlingException(
          this + " must name one or more " + kind + ", each once, not " + Names.listed(names));
    }
  }

  /** Numbers the slots anew, by the parameters' full names. */
  void assignSlots(ToIntFunction<String> slotOf) {
    slots.replaceAll((name, unused) -> slotOf.applyAsInt(joined(path, name)));
  }

  /** The full names of its own parameters and of those of all layers inside it, tied or not. */
  Stream<String> parameterNames() {
    return all().flatMap(node -> node.slots.keySet().stream().map(name -> joined(node.path, name)));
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
    return all().flatMap(node -> node.ownSlots().stream()).mapToInt(Integer::intValue).distinct();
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

  /** The first or the last layer to run, looking inside sequences. */
  LayerNode end(boolean first) {
    if (children.isEmpty() || !(layer instanceof Sequential || layer instanceof Named)) {
      return this;
    }
    return List.copyOf(children.values()).get(first ? 0 : children.size() - 1).end(first);
  }

  /** Whether this layer, or one inside it, says that it reads the network's input of this name. */
  boolean asksFor(String input) {
    return all()
        .anyMatch(
            node ->
                node.layer.equals(new Input(input))
                    || (node.layer instanceof MultiLayer multi
                        && multi.inputNames().size() > 1
                        && multi.inputNames().contains(input)));
  }

  /** A tensor as this layer may see it. A user's layer gets none that has its channels last. */
  public Tensor visible(Tensor x) {
    return builtIn ? x : TensorAccess.TENSORS.rowMajor(x);
  }

  public NamedTensors visible(NamedTensors tensors) {
    Map<String, Tensor> all = new LinkedHashMap<>(tensors.asMap());
    all.replaceAll((name, x) -> visible(x));
    return NamedTensors.of(all);
  }

  /** Runs a {@link MultiLayer}. The inputs may have more tensors than it takes. */
  public NamedTensors forward(ForwardContext context, NamedTensors inputs) {
    if (!(layer instanceof MultiLayer multi)) {
      throw new KindlingException(this + " takes one tensor, and not named ones");
    }
    Map<String, Tensor> taken = new LinkedHashMap<>();
    for (String name : multi.inputNames()) {
      if (!inputs.has(name)) {
        throw missing(multi, name, inputs);
      }
      taken.put(name, visible(inputs.get(name)));
    }
    try {
      NamedTensors outputs =
          multi.forward(PassAccess.PASSES.pass(context, this), NamedTensors.of(taken));
      if (!multi.outputNames().stream().allMatch(outputs::has)) {
        throw new KindlingException(
            this
                + " declares the outputs "
                + multi.outputNames()
                + ", and gave "
                + outputs.names());
      }
      context.endCall(this);
      context.noteOutputs(this, outputs);
      context.observe(this, outputs.get(multi.outputNames().get(0)));
      return outputs;
    } catch (ShapeException e) {
      throw context.blame(this, e);
    }
  }

  DataException missing(MultiLayer multi, String input, NamedTensors inputs) {
    return new DataException(
        "there is no input "
            + Names.quoted(input)
            + ": "
            + this
            + " takes "
            + multi.inputNames()
            + ", and the inputs are "
            + inputs.names());
  }

  public Tensor forward(ForwardContext context, Tensor x) {
    if (layer instanceof MultiLayer multi) {
      List<String> names = multi.inputNames();
      return forward(
              context, names.size() == 1 ? NamedTensors.of(names.get(0), x) : context.inputs())
          .get(multi.outputNames().get(0));
    }
    return forward(context, pass -> layer.forward(pass, visible(x)));
  }

  /** Runs something in place of the layer's own {@code forward}. */
  public Tensor forward(ForwardContext context, Function<Pass, Tensor> computation) {
    try {
      Tensor output = OutOfLine.get(() -> computation.apply(PassAccess.PASSES.pass(context, this)));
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
