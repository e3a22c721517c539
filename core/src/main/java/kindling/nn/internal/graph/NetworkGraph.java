package kindling.nn.internal.graph;

import static java.util.Objects.requireNonNull;
import static kindling.nn.internal.layers.LayerAccess.LAYERS;

import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BiConsumer;
import java.util.function.Predicate;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import kindling.DType;
import kindling.DTypeException;
import kindling.DataException;
import kindling.Device;
import kindling.KindlingException;
import kindling.Layout;
import kindling.ShapeException;
import kindling.backend.Heap;
import kindling.nn.Layer;
import kindling.nn.MultiLayer;
import kindling.nn.NamedTensors;
import kindling.nn.Parameter;
import kindling.nn.RawInput;
import kindling.nn.SparseLinear;
import kindling.nn.internal.BagInput;
import kindling.nn.internal.Names;
import kindling.nn.internal.Plan;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.PreparationJson;
import kindling.nn.internal.Sequences;
import kindling.nn.internal.layers.DoubleInputs;
import kindling.nn.internal.layers.WholeNumbers;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import org.jspecify.annotations.Nullable;

/**
 * A network without its weights: the tree of layers, the dtype, the preparation and which slots are
 * frozen.
 */
public final class NetworkGraph implements Plan {
  private static final long serialVersionUID = 1;

  /** The preparation's key among the {@link #layers}. */
  public static final String PREPARATION = "(preparation)";

  /** The name of the one output of a network that does not end in a {@link MultiLayer}. */
  private static final String OUTPUT = "output";

  private final LayerNode root;
  private final LayerNode firstLayer;
  private final LayerNode lastLayer;
  private final Map<String, String> ties;
  private final Map<String, Parameter> declared = new LinkedHashMap<>();
  private final List<Slot> slots;
  private final DType dtype;
  private final @Nullable Preparation preparation;
  private final double weightCount;

  /** The most inputs that a {@link SparseLinear} has; zero if there is none. */
  private final long sparseInputs;

  private transient volatile @Nullable RowLimits rowLimits;
  private transient volatile @Nullable SequenceCache sequenceCache;

  // These two are set only on a fresh copy.
  private boolean recomputes;
  private boolean mixesPrecision;

  public NetworkGraph(Layer layer, DType dtype, @Nullable Preparation preparation) {
    this(layer, dtype, preparation, Set.of());
  }

  public NetworkGraph(
      Layer layer, DType dtype, @Nullable Preparation preparation, Set<String> frozen) {
    if (!dtype.isFloatingPoint()) {
      throw new DTypeException("a network's dtype must be floating-point, not " + dtype);
    }
    this.root = new LayerNode(layer, "", 0, declared);
    this.firstLayer = root.end(true);
    this.lastLayer = root.end(false);
    this.ties = TiedParameters.resolve(root, declared);
    if (!ties.isEmpty()) {
      declared.keySet().removeAll(ties.keySet());
      Map<String, Integer> places = new HashMap<>();
      declared.keySet().forEach(name -> places.put(name, places.size()));
      root.all()
          .forEach(node -> node.assignSlots(name -> requireNonNull(places.get(storedName(name)))));
    }
    this.dtype = dtype;
    this.sparseInputs =
        root.all()
            .mapToLong(node -> node.layer instanceof SparseLinear sparse ? sparse.inFeatures() : 0)
            .max()
            .orElse(0);
    this.preparation = preparation;
    this.slots =
        declared.entrySet().stream()
            .map(
                entry ->
                    new Slot(
                        entry.getKey(),
                        Arrays.stream(entry.getValue().shape()).boxed().toList(),
                        entry.getValue().isStatistic(),
                        entry.getValue().isConstant() || frozen.contains(entry.getKey()),
                        entry.getValue().isSparse()))
            .toList();
    this.weightCount =
        declared.values().stream()
            .mapToDouble(each -> (double) Layout.of(each.shape()).count())
            .sum();
  }

  /** The total number of elements in all slots. */
  double weightCount() {
    return weightCount;
  }

  RowLimits rowLimits() {
    RowLimits sizes = rowLimits;
    if (sizes == null) {
      sizes = new RowLimits();
      rowLimits = sizes;
    }
    return sizes;
  }

  /**
   * Runs {@code values}, which allocates a tensor for each slot, and reports a heap that is too
   * small for them.
   */
  public List<Tensor> allocate(Device device, Supplier<List<Tensor>> values) {
    double bytes = device.isCuda() ? 0 : weightCount * dtype.bytes();
    return Heap.allocate("the network's weights", bytes, values);
  }

  public Layer layer() {
    return root.given;
  }

  LayerNode lastLayer() {
    return lastLayer;
  }

  /** For each parameter that has no slot of its own, the name of the slot that it uses. */
  public Map<String, String> ties() {
    return ties;
  }

  String storedName(String parameter) {
    return ties.getOrDefault(parameter, parameter);
  }

  @Override
  public List<String> inputNames() {
    return firstLayer.layer instanceof MultiLayer multi ? multi.inputNames() : List.of();
  }

  @Override
  public List<String> outputNames() {
    return lastLayer.layer instanceof MultiLayer multi
        ? List.copyOf(multi.outputNames())
        : List.of(OUTPUT);
  }

  @Override
  public Optional<RawInput> rawInput() {
    return firstLayer.layer instanceof RawInput raw ? Optional.of(raw) : Optional.empty();
  }

  SequenceCache sequenceCache() {
    SequenceCache cache = sequenceCache;
    if (cache == null) {
      cache = new SequenceCache(this);
      sequenceCache = cache;
    }
    return cache;
  }

  @Override
  public boolean readsPadding() {
    return sequenceCache().readsPadding();
  }

  @Override
  public Sequences sequences(Map<String, Integer> ranks) {
    return sequenceCache().of(ranks);
  }

  @Override
  public Map<String, BagInput> bags(Map<String, Integer> ranks) {
    return sequenceCache().bags(ranks);
  }

  /** Whether only {@link SparseLinear} layers read an input. */
  private boolean holdsSparseVectors(String input) {
    if (sparseInputs == 0) {
      return false;
    }
    Map<String, Integer> ranks = new HashMap<>(Map.of(NamedTensors.FEATURES, 1));
    ranks.put(input, 1);
    return bags(ranks).get(input) instanceof BagInput.SparseVectors;
  }

  /** Leaves out the steps that are padding in every row, if no output has steps. */
  private NamedTensors trimmed(NamedTensors batch) {
    if (!readsPadding()) {
      return batch;
    }
    Sequences sequences = sequences(batch);
    OptionalLong steps = sequences.isPooled() ? sequences.fewerSteps(batch) : OptionalLong.empty();
    return steps.isEmpty() ? batch : sequences.trimmed(batch, steps.getAsLong(), List.of());
  }

  public @Nullable Preparation preparation() {
    return preparation;
  }

  private boolean prepares() {
    return preparation != null && !preparation.columns().isEmpty();
  }

  public LayerNode root() {
    return root;
  }

  /** The names of the frozen slots. */
  public Set<String> frozen() {
    return slots.stream().filter(Slot::frozen).map(Slot::name).collect(Collectors.toSet());
  }

  @Override
  public Plan training(boolean recomputing, boolean mixedPrecision) {
    if (!recomputing && !mixedPrecision) {
      return this;
    }
    NetworkGraph copy = withFrozen(frozen());
    copy.recomputes = recomputing;
    copy.mixesPrecision = mixedPrecision;
    return copy;
  }

  @Override
  public boolean allLayersMatch(Predicate<Layer> condition) {
    return root.all().allMatch(node -> condition.test(node.layer));
  }

  boolean mixesPrecision() {
    return mixesPrecision;
  }

  boolean recomputes() {
    return recomputes;
  }

  public NetworkGraph withFrozen(Set<String> frozen) {
    return new NetworkGraph(layer(), dtype, preparation, frozen);
  }

  /** Finds a layer by a name that the user gave to the method {@code asker}. */
  LayerNode node(String asker, String name) {
    Map<String, LayerNode> nodes = new LinkedHashMap<>();
    root.all().skip(1).forEach(node -> nodes.put(node.path, node));
    if (nodes.isEmpty()) {
      throw new KindlingException(
          asker
              + ": there is no layer "
              + Names.quoted(name)
              + ": the network is a single layer, as an imported one is");
    }
    return requireNonNull(nodes.get(Names.resolve(asker, name, "layer", nodes.keySet())));
  }

  /**
   * The full names of the slots that match a name that the user gave to the method {@code asker}.
   */
  public List<String> slotsOf(String asker, String name) {
    return Names.select(
            asker,
            name,
            root.parameterNames().toList(),
            root.all().skip(1).map(node -> node.path).toList())
        .stream()
        .map(this::storedName)
        .distinct()
        .toList();
  }

  public List<Tensor> initialValues(long seed) {
    return allocate(
        Device.CPU, () -> slots.stream().map(slot -> initialValue(seed, slot.name())).toList());
  }

  Tensor initialValue(long seed, String name) {
    return LAYERS.initialValue(requireNonNull(declared.get(name)), seed, name).to(dtype).keep();
  }

  @Override
  public Set<String> hashedInputs(Collection<String> inputs) {
    if (prepares()) {
      return Set.of();
    }
    Map<String, Integer> anyRanks = new HashMap<>();
    inputs.forEach(name -> anyRanks.put(name, 0));
    return InputTracer.trace(layer(), anyRanks).entrySet().stream()
        .filter(input -> input.getValue().hashed())
        .map(Map.Entry::getKey)
        .collect(Collectors.toSet());
  }

  @Override
  public boolean couplesRows() {
    return root.all().anyMatch(node -> node.layer.couplesRows());
  }

  @Override
  public Map<String, String> layers() {
    Map<String, String> layers = new LinkedHashMap<>();
    if (preparation != null) {
      layers.put(PREPARATION, PreparationJson.write(preparation, "the preparation").toString());
    }
    root.all().forEach(node -> layers.put(node.path, describe(node.layer)));
    ties.forEach((name, stored) -> layers.put(name, "tied to " + stored));
    return layers;
  }

  private static String describe(Layer layer) {
    String description = layer.description();
    return layer.typeName().orElse("custom") + (description.equals("{}") ? "" : " " + description);
  }

  @Override
  public DType dtype() {
    return dtype;
  }

  @Override
  public List<Slot> slots() {
    return slots;
  }

  @Override
  public DType floatingType(String input) {
    return preparation != null && Names.isInput(input) && preparation.mayScale(input)
        ? DType.F64
        : castType(input);
  }

  /** The dtype in which the layers get a floating-point input. */
  public DType castType(String input) {
    if (sparseInputs > WholeNumbers.exactBelow(dtype) && holdsSparseVectors(input)) {
      // The network's dtype would round the indices.
      return DType.F64;
    }
    return Names.isInput(input) && root.layer instanceof DoubleInputs own && own.takesDoubles(input)
        ? DType.F64
        : dtype;
  }

  @Override
  public Result forward(List<Tensor> values, NamedTensors batch, Mode mode) {
    return forward(values, batch, mode, null);
  }

  @Override
  public Map<String, Tensor> score(
      List<Tensor> values, NamedTensors batch, long firstLane, List<String> outputs) {
    return new BoundedScorer(this, values, outputs).evaluate(batch, firstLane);
  }

  /** Also shows each layer's output to {@code observer}. */
  Result forward(
      List<Tensor> values,
      NamedTensors batch,
      Mode mode,
      @Nullable BiConsumer<LayerNode, Tensor> observer) {
    Device device = (values.isEmpty() ? batch.asMap().values() : values).iterator().next().device();
    Map<String, Tensor> prepared = new LinkedHashMap<>();
    boolean onlyInput = batch.names().stream().filter(Names::isInput).count() == 1;
    (observer == null ? trimmed(batch) : batch)
        .asMap()
        .forEach(
            (name, tensor) -> {
              if (Names.isInput(name)) {
                Tensor given =
                    preparation == null
                        ? tensor.to(device)
                        : scaled(preparation, name, tensor.to(device), onlyInput);
                Map<String, Tensor> inputs =
                    preparation != null && name.equals(NamedTensors.FEATURES)
                        ? preparation.apply(given)
                        : Map.of(name, given);
                inputs.forEach(
                    (as, input) ->
                        prepared.put(
                            as, input.dtype().isFloatingPoint() ? input.to(castType(as)) : input));
              }
            });
    if (prepared.isEmpty()) {
      throw new DataException(
          "the data holds only \""
              + String.join("\" and \"", batch.names())
              + "\"; a network needs an input");
    }
    if (prepares() && !prepared.containsKey(NamedTensors.FEATURES)) {
      throw new DataException(
          "the network prepares an input called \"features\", and the inputs are "
              + prepared.keySet());
    }
    ForwardContext context =
        new ForwardContext(this, values, NamedTensors.of(prepared), mode, device, observer);
    List<String> named = inputNames();
    String first = firstInput(named, prepared.keySet());
    Tensor x = prepared.get(first);
    if (x != null) {
      return context.inPrecision(() -> result(context, x));
    }
    if (named.size() > 1) {
      // The first layer takes its inputs by name, and ignores this one.
      return context.inPrecision(() -> result(context, prepared.values().iterator().next()));
    }
    if (firstLayer.layer instanceof MultiLayer multi && !named.contains(NamedTensors.FEATURES)) {
      throw firstLayer.missing(multi, named.get(0), context.inputs());
    }
    // There are several inputs and none is "features". The first layer gets an empty tensor, since
    // picking one would make the result depend on the order of a map.
    try {
      return context.inPrecision(
          () -> result(context, Tensor.on(device, dtype).zeros(batch.rows(), 0)));
    } catch (ShapeException e) {
      throw new ShapeException(
          e.getMessage()
              + "; none of the inputs "
              + prepared.keySet()
              + " is called \"features\", so layers must ask for them by name",
          e);
    }
  }

  /** Whether an input holds sparse vectors as pairs of an index and a value. */
  public boolean holdsPairs(String input, Tensor x, boolean onlyInput) {
    return x.dim() == 3
        && x.size(2) == 2
        && (holdsSparseVectors(input) || (onlyInput && holdsSparseVectors(NamedTensors.FEATURES)));
  }

  private Tensor scaled(Preparation scalings, String input, Tensor x, boolean onlyInput) {
    return holdsPairs(input, x, onlyInput)
        ? scalings.scaling(input, onlyInput).map(scaling -> scaling.applyToPairs(x)).orElse(x)
        : scalings.scale(input, x, onlyInput);
  }

  /**
   * The input that the first layer gets, which may be absent.
   *
   * @param named as {@link #inputNames}
   */
  public static String firstInput(List<String> named, Collection<String> inputs) {
    if (inputs.size() == 1) {
      return inputs.iterator().next();
    }
    if (named.size() == 1 && inputs.contains(named.get(0))) {
      return named.get(0);
    }
    List<String> others =
        inputs.stream().filter(name -> !name.equals(NamedTensors.LENGTHS)).toList();
    return named.isEmpty() && others.size() == 1 ? others.get(0) : NamedTensors.FEATURES;
  }

  private Result result(ForwardContext context, Tensor x) {
    Tensor output = TensorAccess.TENSORS.rowMajor(root.forward(context, x));
    Tensor first = preparation == null ? output : preparation.finish(output);
    NamedTensors all = context.namedOutputs();
    if (all == null) {
      return new Result(Map.of(OUTPUT, first), context.proposals());
    }
    Map<String, Tensor> outputs = new LinkedHashMap<>();
    outputNames()
        .forEach(
            name ->
                outputs.put(
                    name,
                    outputs.isEmpty() ? first : TensorAccess.TENSORS.rowMajor(all.get(name))));
    return new Result(outputs, context.proposals());
  }
}
