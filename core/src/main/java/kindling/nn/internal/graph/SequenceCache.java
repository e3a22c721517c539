package kindling.nn.internal.graph;

import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.stream.Stream;
import kindling.nn.NamedTensors;
import kindling.nn.internal.BagInput;
import kindling.nn.internal.Sequences;
import org.jspecify.annotations.Nullable;

/** Chooses a network's input of sequences, and remembers what {@link PaddingTracer} found. */
final class SequenceCache {
  private static final int MOST_ENTRIES = 256;

  private final NetworkGraph graph;
  private final boolean readsPadding;
  private final @Nullable PaddingTracer ofText;
  private final Map<Map<String, Integer>, Sequences> known = new ConcurrentHashMap<>();
  private final Map<Map<String, Integer>, Map<String, BagInput>> knownBags =
      new ConcurrentHashMap<>();

  SequenceCache(NetworkGraph graph) {
    this.graph = graph;
    ofText = graph.takesText() ? new PaddingTracer(graph, NamedTensors.FEATURES, 2, true) : null;
    readsPadding =
        ofText != null
            || graph.root().all().anyMatch(node -> PaddingTracer.namesPadding(node.layer));
  }

  boolean readsPadding() {
    return readsPadding;
  }

  boolean getsText(LayerNode node) {
    return ofText != null && ofText.getsText(node);
  }

  /** As {@link Plan#sequences(Map)}. */
  Sequences of(Map<String, Integer> ranks) {
    if (ofText != null && ranks.getOrDefault(NamedTensors.FEATURES, 0) > 0) {
      return ofText.sequences();
    }
    if (known.size() >= MOST_ENTRIES) {
      known.clear();
    }
    return known.computeIfAbsent(Map.copyOf(ranks), this::choose);
  }

  /** As {@link Plan#bags}. */
  Map<String, BagInput> bags(Map<String, Integer> ranks) {
    if (knownBags.size() >= MOST_ENTRIES) {
      knownBags.clear();
    }
    return knownBags.computeIfAbsent(
        Map.copyOf(ranks), own -> InputTracer.bags(graph.layer(), own));
  }

  /** The first layer's input, unless only another one can be padded. */
  private Sequences choose(Map<String, Integer> ranks) {
    String first = NetworkGraph.firstInput(graph.inputNames(), ranks.keySet());
    List<Sequences> traced =
        ranks.entrySet().stream()
            .filter(input -> input.getValue() > 0 && !bags(ranks).containsKey(input.getKey()))
            .sorted(
                Map.Entry.comparingByKey(
                    Comparator.comparing((String name) -> !name.equals(first))
                        .thenComparing(Comparator.naturalOrder())))
            .map(
                input ->
                    new PaddingTracer(
                            graph,
                            input.getKey(),
                            input.getValue() + 1,
                            input.getKey().equals(first))
                        .sequences())
            .toList();
    return Stream.concat(traced.stream().filter(each -> each.obstacle() == null), traced.stream())
        .findFirst()
        .orElseGet(() -> new Sequences(first, null, null, "no input has steps", false, Map.of()));
  }
}
