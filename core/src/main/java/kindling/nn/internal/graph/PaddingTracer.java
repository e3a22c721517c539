package kindling.nn.internal.graph;

import static java.util.Objects.requireNonNull;
import static kindling.nn.internal.layers.LayerAccess.LAYERS;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import kindling.nn.Attention;
import kindling.nn.Convolution;
import kindling.nn.Embedding;
import kindling.nn.EmbeddingBag;
import kindling.nn.HashedEmbedding;
import kindling.nn.Layer;
import kindling.nn.LayerNorm;
import kindling.nn.Linear;
import kindling.nn.MultiLayer;
import kindling.nn.NamedTensors;
import kindling.nn.Positions;
import kindling.nn.Prelu;
import kindling.nn.Recurrent;
import kindling.nn.RmsNorm;
import kindling.nn.TimePooling;
import kindling.nn.TransformerBlock;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.Sequences;
import kindling.nn.internal.layers.AdaptivePool;
import kindling.nn.internal.layers.Concat;
import kindling.nn.internal.layers.Dataflow;
import kindling.nn.internal.layers.DataflowNode;
import kindling.nn.internal.layers.Dropout;
import kindling.nn.internal.layers.Elu;
import kindling.nn.internal.layers.Heads;
import kindling.nn.internal.layers.IdDropout;
import kindling.nn.internal.layers.Input;
import kindling.nn.internal.layers.LeakyRelu;
import kindling.nn.internal.layers.Named;
import kindling.nn.internal.layers.Residual;
import kindling.nn.internal.layers.Sequential;
import kindling.nn.internal.layers.Softmax;
import kindling.nn.internal.layers.Softplus;
import kindling.nn.internal.layers.Stateless;
import kindling.nn.internal.layers.Transpose;
import kindling.nn.internal.layers.Upsample;
import kindling.nn.internal.layers.WindowPooling;
import org.jspecify.annotations.Nullable;

/**
 * Follows an input of sequences through the layers, to find whether its padding could reach a
 * result. A value is the number of axes of a tensor whose second axis counts the steps, or else
 * {@link #POOLED} or {@link #UNKNOWN}.
 */
final class PaddingTracer {
  private static final int POOLED = 0;

  /** What a user's layer gives, which may or may not have steps. */
  private static final int UNKNOWN = -1;

  private static final String LENGTHS_OPTION = "lengths";
  private static final String MASK_OPTION = "paddingMask";
  private static final String ONE_LENGTH = "; give all rows one length";

  private final String input;
  private final int axes;
  private final boolean text;
  private @Nullable String lengths;
  private @Nullable String mask;
  private @Nullable String obstacle;
  private boolean masked = true;
  private boolean used;
  private final Set<String> askedFor = new HashSet<>();
  private final Set<String> afterPooling = new HashSet<>();
  private final Map<LayerNode, List<Integer>> results = new HashMap<>();
  private final Sequences found;

  /**
   * Traces one input.
   *
   * @param axes how many it has, with that of the rows
   * @param first whether the first layer gets it
   */
  PaddingTracer(NetworkGraph graph, String input, int axes, boolean first) {
    this.input = input;
    this.axes = axes;
    text = graph.takesText();
    lengths = text ? NamedTensors.LENGTHS : null;
    used = first;
    int output = trace(graph.root(), first ? axes : POOLED);
    Preparation preparation = graph.preparation();
    if (!text
        && preparation != null
        && (!preparation.columns().isEmpty() || preparation.mayScale(input))) {
      refuse("the network standardizes them" + ONE_LENGTH);
    }
    if (!used) {
      refuse("no layer takes them as sequences");
    }
    masked &= mask == null || !askedFor.contains(mask);
    List<Integer> last = results.getOrDefault(graph.lastLayer(), List.of(output));
    Map<String, Sequences.Output> outputs = new LinkedHashMap<>();
    for (String name : graph.outputNames()) {
      int value = last.get(last.size() == 1 ? 0 : outputs.size());
      outputs.put(
          name,
          value == POOLED
              ? Sequences.Output.ROW
              : value == UNKNOWN ? Sequences.Output.UNKNOWN : Sequences.Output.STEP);
    }
    found = new Sequences(input, lengths, mask, obstacle, masked, outputs);
  }

  Sequences sequences() {
    return found;
  }

  /** Whether a sequence layer of a network that takes text gets the text's steps. */
  boolean getsText(LayerNode node) {
    return obstacle == null && !afterPooling.contains(node.path);
  }

  /** Whether a layer's description names an input with lengths or a padding mask. */
  static boolean namesPadding(Layer layer) {
    return option(layer, LENGTHS_OPTION) != null || option(layer, MASK_OPTION) != null;
  }

  private static @Nullable String option(Layer layer, String key) {
    JsonElement value = setting(layer, key);
    return value != null && value.isJsonPrimitive() && value.getAsJsonPrimitive().isString()
        ? value.getAsString()
        : null;
  }

  private static @Nullable JsonElement setting(Layer layer, String key) {
    String description = layer.description();
    return description.contains("\"" + key + "\"")
            && JsonParser.parseString(description) instanceof JsonObject json
        ? json.get(key)
        : null;
  }

  private static boolean isOn(Layer layer, String key) {
    return requireNonNull(setting(layer, key)).getAsBoolean();
  }

  private int trace(LayerNode node, int x) {
    List<Integer> inputs =
        node.layer instanceof MultiLayer multi && multi.inputNames().size() > 1
            ? multi.inputNames().stream().map(this::named).toList()
            : List.of(x);
    return trace(node, inputs).get(0);
  }

  /** Gives a value for each of the layer's outputs, or one that stands for all. */
  private List<Integer> trace(LayerNode node, List<Integer> inputs) {
    int x = inputs.get(0);
    List<Integer> outputs;
    if (node.layer instanceof Dataflow graph) {
      outputs =
          graph.walk(
              inputs,
              (step, read) ->
                  step.operation() == DataflowNode.Operation.LAYER
                      ? trace(node.child(step.child()), read)
                      : List.of(
                          merged(
                              node,
                              read,
                              step.operation() == DataflowNode.Operation.CONCAT ? step.dim() : 0)));
    } else if (node.layer instanceof Heads) {
      outputs = branches(node, x);
    } else {
      outputs = List.of(single(node, x));
    }
    results.put(node, outputs);
    return outputs;
  }

  private List<Integer> branches(LayerNode node, int x) {
    return node.children().values().stream().map(child -> trace(child, x)).toList();
  }

  private int named(String name) {
    askedFor.add(name);
    used |= name.equals(input);
    return name.equals(input) ? axes : POOLED;
  }

  private int single(LayerNode node, int x) {
    Layer layer = node.layer;
    if (layer instanceof Sequential || layer instanceof Named) {
      return chain(node, node.children().keySet(), x);
    }
    if (layer instanceof Residual residual) {
      Named shortcut = residual.shortcut();
      Named after = residual.after();
      int body = chain(node, residual.body().children().keySet(), x);
      int skipped = shortcut == null ? x : trace(node.child(shortcut.name()), x);
      int sum = merged(node, List.of(body, skipped), 0);
      return after == null ? sum : trace(node.child(after.name()), sum);
    }
    if (layer instanceof Concat concat) {
      return merged(node, branches(node, x), concat.dim());
    }
    if (layer instanceof Input named) {
      return named(named.name());
    }
    if (!LAYERS.isBuiltIn(layer) || !node.children().isEmpty()) {
      return custom(node);
    }
    if (layer instanceof Attention
        || layer instanceof TransformerBlock
        || layer instanceof Recurrent
        || layer instanceof TimePooling) {
      return sequenceLayer(node, x);
    }
    if (layer instanceof EmbeddingBag) {
      return bag(node, x);
    }
    if (x == POOLED) {
      return x;
    }
    if (layer instanceof Embedding || layer instanceof HashedEmbedding) {
      return x == UNKNOWN ? x : x + 1;
    }
    if (x == UNKNOWN ? needsPositions(layer) : !leavesStepsApart(layer, x)) {
      refuse(node + " would mix the padding in" + ONE_LENGTH);
    }
    return x;
  }

  private int chain(LayerNode node, Collection<String> children, int x) {
    int y = x;
    for (String child : children) {
      y = trace(node.child(child), y);
    }
    return y;
  }

  /**
   * {@code dim} is the axis along which the parts are joined; 0 where they are added or multiplied.
   */
  private int merged(LayerNode node, List<Integer> parts, long dim) {
    int x = parts.get(0);
    if (parts.contains(UNKNOWN)) {
      return UNKNOWN;
    }
    if (parts.stream().anyMatch(part -> part != x) || (x != POOLED && isSteps(dim, x))) {
      refuse(node + " would mix the padding in" + ONE_LENGTH);
    }
    return x;
  }

  private static boolean isSteps(long dim, int axes) {
    return dim == 1 || dim == 1 - axes;
  }

  /** A user's layer can read any input, so it must declare that it knows about the padding. */
  private int custom(LayerNode node) {
    if (!text) {
      masked = false;
      if (!readsPadding(node)) {
        refuse(
            node
                + " does not say that it ignores padding; if it does, give its description() the"
                + " field \"lengths\": \"lengths\"");
      }
    }
    return UNKNOWN;
  }

  /** Notes the input from which a layer reads the padding, if it names one. */
  private boolean readsPadding(LayerNode node) {
    String ownLengths = option(node.layer, LENGTHS_OPTION);
    String ownMask = option(node.layer, MASK_OPTION);
    if (ownLengths == null && ownMask == null) {
      return false;
    }
    if (lengths == null && mask == null) {
      lengths = ownLengths;
      mask = ownMask;
    } else if (!Objects.equals(lengths, ownLengths) || !Objects.equals(mask, ownMask)) {
      refuse(node + " finds the padding in another input than the layers before it");
    }
    return true;
  }

  private int sequenceLayer(LayerNode node, int x) {
    Layer layer = node.layer;
    boolean reads = readsPadding(node);
    if (x == POOLED) {
      afterPooling.add(node.path);
      if (reads) {
        refuse(node + " reads the padding of another input" + ONE_LENGTH);
      }
      return x;
    }
    boolean pools =
        layer instanceof TimePooling || (layer instanceof Recurrent && isOn(layer, "lastState"));
    if (!reads && !text) {
      masked = false;
      if (pools
          || (layer instanceof Recurrent ? isOn(layer, "bidirectional") : !isOn(layer, "causal"))) {
        refuse(node + " would mix the padding in; give it the option lengths(\"lengths\")");
      }
    }
    return pools ? POOLED : 3;
  }

  private int bag(LayerNode node, int x) {
    if (x == POOLED) {
      afterPooling.add(node.path);
      return x;
    }
    if (x > 2 || text) {
      return x;
    }
    masked = false;
    JsonElement padding = setting(node.layer, "paddingIndex");
    if (padding == null || padding.getAsLong() != 0) {
      refuse(node + " would mix the padding in; give it the option paddingIndex(0)");
    }
    return POOLED;
  }

  /** Whether a layer computes each step by itself, in a tensor with this many axes. */
  private static boolean leavesStepsApart(Layer layer, int axes) {
    if (layer instanceof Stateless) {
      return layer == Stateless.NORMALIZE
          ? axes > 2
          : layer != Stateless.FLATTEN && !needsPositions(layer);
    }
    if (layer instanceof Softmax softmax) {
      return !isSteps(softmax.dim(), axes);
    }
    if (layer instanceof LayerNorm || layer instanceof RmsNorm) {
      return requireNonNull(setting(layer, "shape")).getAsJsonArray().size() <= axes - 2;
    }
    if (layer instanceof Prelu) {
      return requireNonNull(setting(layer, "channels")).getAsLong() == 1;
    }
    return (layer instanceof Linear && axes > 2)
        || layer instanceof Positions
        || layer instanceof Dropout
        || layer instanceof IdDropout
        || layer instanceof LeakyRelu
        || layer instanceof Elu
        || layer instanceof Softplus;
  }

  /** Layers that cannot take a pooled row, and know nothing of padding. */
  private static boolean needsPositions(Layer layer) {
    return layer == Stateless.GLOBAL_AVG_POOL
        || layer == Stateless.GLOBAL_MAX_POOL
        || (layer instanceof Softmax softmax && softmax.dim() == -2)
        || layer instanceof Transpose
        || layer instanceof Convolution
        || layer instanceof WindowPooling
        || layer instanceof AdaptivePool
        || layer instanceof Upsample;
  }

  private void refuse(String reason) {
    obstacle = obstacle == null ? reason : obstacle;
  }
}
