package kindling.nn.internal.graph;

import static kindling.nn.internal.layers.LayerAccess.LAYERS;

import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.IntStream;
import kindling.io.internal.Fields;
import kindling.io.internal.Json;
import kindling.nn.BatchNorm;
import kindling.nn.Convolution;
import kindling.nn.Embedding;
import kindling.nn.EmbeddingBag;
import kindling.nn.GroupNorm;
import kindling.nn.HashedEmbedding;
import kindling.nn.Layer;
import kindling.nn.MultiLayer;
import kindling.nn.Prelu;
import kindling.nn.SparseLinear;
import kindling.nn.internal.BagInput;
import kindling.nn.internal.InputUse;
import kindling.nn.internal.InputUse.Kind;
import kindling.nn.internal.Names;
import kindling.nn.internal.layers.AdaptivePool;
import kindling.nn.internal.layers.AmendedLayer;
import kindling.nn.internal.layers.Concat;
import kindling.nn.internal.layers.Container;
import kindling.nn.internal.layers.Dataflow;
import kindling.nn.internal.layers.DataflowNode;
import kindling.nn.internal.layers.Dropout;
import kindling.nn.internal.layers.Heads;
import kindling.nn.internal.layers.IdDropout;
import kindling.nn.internal.layers.Input;
import kindling.nn.internal.layers.Reshape;
import kindling.nn.internal.layers.Stateless;
import kindling.nn.internal.layers.Transpose;
import kindling.nn.internal.layers.Upsample;
import kindling.nn.internal.layers.WindowPooling;
import org.jspecify.annotations.Nullable;

/**
 * Finds out how a network uses each input. It follows the input through containers and reshaping
 * layers, up to the first layers that compute with it.
 */
public final class InputTracer {
  /**
   * An input that no layer has computed with yet.
   *
   * @param axes for each axis that a row has now, its index in the original input; empty after a
   *     reshape
   */
  private record Trace(String input, List<Integer> axes) {}

  private record Reading(Kind kind, int axis) {}

  private final Map<String, Integer> ranks;
  private final Map<String, Reading> readings = new HashMap<>();
  private final Set<String> asked = new HashSet<>();
  private final Map<String, BagInput> bags = new HashMap<>();

  /** The inputs that some layer changes, or reads other than as a {@link BagInput}. */
  private final Set<String> notBags = new HashSet<>();

  private final String first;
  private final Set<String> hashed = new HashSet<>();

  /** The inputs that a built-in layer reads without hashing them. */
  private final Set<String> notHashed = new HashSet<>();

  private boolean custom;

  private InputTracer(Layer root, Map<String, Integer> ranks) {
    this.ranks = ranks;
    List<String> inputs = ranks.keySet().stream().filter(Names::isInput).toList();
    Layer firstLayer = new LayerNode(root, "", 0, new HashMap<>()).end(true).layer;
    List<String> named = firstLayer instanceof MultiLayer multi ? multi.inputNames() : List.of();
    first = NetworkGraph.firstInput(named, inputs);
    asked.addAll(named);
    follow(root, start(first))
        .forEach(output -> note(output.input(), Kind.AMOUNTS, InputUse.EVERY_PLACE));
    if (custom) {
      inputs.forEach(input -> noteReading(input, Kind.UNKNOWN, InputUse.EVERY_PLACE));
    }
  }

  /** As {@link kindling.nn.internal.Plan#bags}. */
  static Map<String, BagInput> bags(Layer root, Map<String, Integer> ranks) {
    InputTracer tracer = new InputTracer(root, ranks);
    Map<String, BagInput> bags = new HashMap<>(tracer.bags);
    bags.keySet().removeAll(tracer.notBags);
    bags.entrySet()
        .removeIf(
            bag ->
                !(bag.getValue() instanceof BagInput.SparseVectors)
                    && ranks.getOrDefault(bag.getKey(), 0) != 1);
    return Map.copyOf(bags);
  }

  /** {@code ranks} has the number of axes in a row of each input. */
  public static Map<String, InputUse> trace(Layer root, Map<String, Integer> ranks) {
    InputTracer tracer = new InputTracer(root, ranks);
    Reading unread = new Reading(Kind.UNUSED, InputUse.EVERY_PLACE);
    Map<String, InputUse> uses = new HashMap<>();
    for (String input : ranks.keySet()) {
      Reading reading = tracer.readings.getOrDefault(input, unread);
      uses.put(
          input,
          new InputUse(
              reading.kind(),
              reading.axis(),
              tracer.asked.contains(input),
              input.equals(tracer.first),
              tracer.hashed.contains(input) && !tracer.notHashed.contains(input)));
    }
    return uses;
  }

  private List<Trace> start(String input) {
    return List.of(
        new Trace(input, IntStream.range(0, ranks.getOrDefault(input, 0)).boxed().toList()));
  }

  /** The inputs that are in the layer's output, and that no layer has computed with yet. */
  private List<Trace> follow(Layer amended, List<Trace> given) {
    Layer layer = AmendedLayer.baseOf(amended);
    if (layer instanceof MultiLayer multi && !(layer instanceof Heads)) {
      List<String> names = multi.inputNames();
      if (names.size() == 1) {
        return followEach(amended, List.of(given));
      }
      asked.addAll(names);
      return followEach(amended, names.stream().map(this::start).toList());
    }
    if (layer instanceof Container container) {
      Set<Trace> out = new HashSet<>(container.passesInputOn() ? given : List.of());
      List<Trace> last = List.of();
      for (Map.Entry<String, Layer> child : container.children().entrySet()) {
        last = follow(child.getValue(), container.feeds(child.getKey()) ? given : last);
        if (container instanceof Concat || container instanceof Heads) {
          out.addAll(last);
        }
      }
      boolean joins = !out.isEmpty() && !(container instanceof Heads);
      out.addAll(last);
      return joins ? changed(List.copyOf(out)) : List.copyOf(out);
    }
    if (layer instanceof Input input) {
      asked.add(input.name());
      return start(input.name());
    }
    if (!LAYERS.isBuiltIn(layer)) {
      custom = true;
      given.forEach(trace -> note(trace.input(), Kind.UNKNOWN, InputUse.EVERY_PLACE));
      amended.children().values().forEach(child -> follow(child, given));
      return List.of();
    }
    if (layer == Stateless.IDENTITY) {
      return given;
    }
    if (layer instanceof Dropout) {
      return changed(given);
    }
    if (layer == Stateless.FLATTEN || layer instanceof Reshape) {
      return changed(given).stream().map(trace -> new Trace(trace.input(), List.of())).toList();
    }
    if (layer instanceof Transpose swap) {
      return changed(given).stream().map(trace -> transposed(trace, swap)).toList();
    }
    Fields settings = Json.parse(layer.description(), "a built-in layer");
    for (String padding : List.of("lengths", "paddingMask")) {
      if (settings.has(padding)) {
        asked.add(settings.string(padding));
        note(settings.string(padding), Kind.IDS, InputUse.EVERY_PLACE);
      }
    }
    if (layer instanceof SparseLinear sparse) {
      given.forEach(
          trace -> noteBag(trace.input(), new BagInput.SparseVectors(sparse.inFeatures())));
      return List.of();
    }
    if (layer instanceof EmbeddingBag) {
      given.forEach(trace -> noteBag(trace.input(), new BagInput.Ids()));
      if (settings.has("weights")) {
        asked.add(settings.string("weights"));
        noteBag(
            settings.string("weights"),
            new BagInput.Weights(given.size() == 1 ? given.get(0).input() : null));
      }
      return List.of();
    }
    if (layer instanceof HashedEmbedding) {
      for (Trace trace : given) {
        hashed.add(trace.input());
        notBags.add(trace.input());
        merge(trace.input(), new Reading(Kind.IDS, axis(layer, trace)));
      }
      return List.of();
    }
    boolean ids = layer instanceof Embedding || layer instanceof IdDropout;
    given.forEach(trace -> note(trace.input(), ids ? Kind.IDS : Kind.AMOUNTS, axis(layer, trace)));
    return List.of();
  }

  /** For a {@link MultiLayer}, given what reaches each of its inputs. */
  private List<Trace> followEach(Layer layer, List<List<Trace>> given) {
    if (!(AmendedLayer.baseOf(layer) instanceof Dataflow flow)) {
      // It may be an imported model, whose weights expect its inputs as they are.
      given.forEach(this::noteExact);
      layer.children().values().forEach(child -> follow(child, List.of()));
      return List.of();
    }
    Map<String, Layer> children = flow.children();
    return union(
        flow.walk(given, (node, read) -> List.of(follow(node, children.get(node.child()), read))));
  }

  private List<Trace> follow(DataflowNode node, @Nullable Layer child, List<List<Trace>> read) {
    if (child != null) {
      return read.size() == 1 ? follow(child, read.get(0)) : followEach(child, read);
    }
    if (node.operation() == DataflowNode.Operation.MULTIPLY) {
      // A factor may be a mask.
      read.forEach(this::noteExact);
      return List.of();
    }
    return changed(union(read));
  }

  private List<Trace> changed(List<Trace> traces) {
    traces.forEach(trace -> notBags.add(trace.input()));
    return traces;
  }

  private static List<Trace> union(List<List<Trace>> traces) {
    return traces.stream().flatMap(List::stream).distinct().toList();
  }

  private void noteExact(List<Trace> traces) {
    traces.forEach(trace -> note(trace.input(), Kind.IDS, InputUse.EVERY_PLACE));
  }

  private static Trace transposed(Trace trace, Transpose swap) {
    List<Integer> axes = new ArrayList<>(trace.axes());
    if (!axes.isEmpty()) {
      Collections.swap(axes, rowAxis(swap.dim0(), axes.size()), rowAxis(swap.dim1(), axes.size()));
    }
    return new Trace(trace.input(), axes);
  }

  private static int rowAxis(long dim, int rank) {
    return Math.floorMod(dim < 0 ? dim : dim - 1, rank);
  }

  private static int axis(Layer layer, Trace trace) {
    List<Integer> axes = trace.axes();
    boolean windows =
        layer instanceof Convolution
            || layer instanceof WindowPooling
            || layer instanceof AdaptivePool;
    if (axes.size() < 2) {
      boolean image = windows && !layer.typeName().orElseThrow().endsWith("1d");
      return image ? InputUse.NO_AXIS : InputUse.EVERY_PLACE;
    }
    boolean channelsFirst =
        windows
            || layer instanceof BatchNorm
            || layer instanceof GroupNorm
            || layer instanceof Prelu
            || layer instanceof Upsample
            || layer == Stateless.GLOBAL_AVG_POOL
            || layer == Stateless.GLOBAL_MAX_POOL;
    return axes.get(channelsFirst ? 0 : axes.size() - 1);
  }

  private void noteBag(String input, BagInput use) {
    noteReading(input, Kind.IDS, InputUse.EVERY_PLACE);
    if (!bags.computeIfAbsent(input, unused -> use).equals(use)) {
      notBags.add(input);
    }
  }

  private void note(String input, Kind kind, int axis) {
    notBags.add(input);
    noteReading(input, kind, axis);
  }

  private void noteReading(String input, Kind kind, int axis) {
    if (kind != Kind.UNKNOWN) {
      notHashed.add(input);
    }
    merge(input, new Reading(kind, axis));
  }

  private void merge(String input, Reading reading) {
    readings.merge(
        input,
        reading,
        (earlier, later) -> later.kind().compareTo(earlier.kind()) > 0 ? later : earlier);
  }
}
