package kindling.nn.internal.graph;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.BiFunction;
import java.util.function.LongUnaryOperator;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.Layout;
import kindling.ShapeException;
import kindling.backend.Draw;
import kindling.internal.Seeds;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Plan;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;
import kindling.tensor.internal.Precision;
import kindling.tensor.internal.TensorAccess;
import org.jspecify.annotations.Nullable;

/** What all layers share during one forward pass over some rows. */
public final class ForwardContext {
  /** The bits of a random number's position that a padded row has. The lane has those above. */
  private static final int ROW_BITS = 38;

  private final NetworkGraph graph;
  private final List<Tensor> values;
  private final NamedTensors inputs;
  private final Plan.Mode mode;
  private final Device device;
  private final Map<Integer, Tensor> proposals = new HashMap<>();

  /**
   * The new statistics from layer calls that have finished. A layer that runs again in this pass
   * reads these in place of the stored values.
   */
  private final Map<Integer, Tensor> updated = new HashMap<>();

  private final Map<String, Integer> draws = new HashMap<>();
  private final @Nullable BiConsumer<LayerNode, Tensor> observer;
  private @Nullable ShapeException blamed;
  private @Nullable BiFunction<Integer, Tensor, Tensor> reader;
  private @Nullable NamedTensors namedOutputs;

  ForwardContext(
      NetworkGraph graph,
      List<Tensor> values,
      NamedTensors inputs,
      Plan.Mode mode,
      Device device,
      @Nullable BiConsumer<LayerNode, Tensor> observer) {
    this.observer = observer;
    this.device = device;
    this.graph = graph;
    this.values = values;
    this.inputs = inputs;
    this.mode = mode;
  }

  public Device device() {
    return device;
  }

  public DType dtype() {
    return graph.dtype();
  }

  public Plan.Mode mode() {
    return mode;
  }

  public NamedTensors inputs() {
    return inputs;
  }

  Map<Integer, Tensor> proposals() {
    return proposals;
  }

  public Tensor value(int slot) {
    Tensor value =
        updated.isEmpty() ? values.get(slot) : updated.getOrDefault(slot, values.get(slot));
    return reader == null ? value : reader.apply(slot, value);
  }

  /** All that running a layer changes. */
  record Moment(
      Map<String, Integer> draws, Map<Integer, Tensor> proposals, Map<Integer, Tensor> updated) {}

  Moment moment() {
    return new Moment(Map.copyOf(draws), Map.copyOf(proposals), Map.copyOf(updated));
  }

  void returnTo(Moment moment) {
    Stream.of(draws, proposals, updated).forEach(Map::clear);
    draws.putAll(moment.draws);
    proposals.putAll(moment.proposals);
    updated.putAll(moment.updated);
  }

  /**
   * Runs some work in which a function sees, and may replace, each slot's value that a layer reads.
   */
  Tensor reading(BiFunction<Integer, Tensor, Tensor> function, Supplier<Tensor> work) {
    reader = function;
    try {
      return work.get();
    } finally {
      reader = null;
    }
  }

  /** Runs layers in the precision of this pass. */
  <T> T inPrecision(Supplier<T> work) {
    return Precision.mixed(mode.training() && graph.mixesPrecision(), work);
  }

  public Tensor recomputed(Tensor x, UnaryOperator<Tensor> part) {
    return graph.recomputes() && mode.training() && reader == null && Autograd.isGradEnabled()
        ? new Recomputation(this, x, part).run()
        : part.apply(x);
  }

  void endCall(LayerNode node) {
    if (mode.training() && !proposals.isEmpty()) {
      for (int slot : node.ownSlots()) {
        Tensor proposal = proposals.get(slot);
        if (proposal != null) {
          updated.put(slot, proposal);
        }
      }
    }
  }

  public boolean isFrozen(int slot) {
    return graph.slots().get(slot).frozen();
  }

  void noteOutputs(LayerNode node, NamedTensors outputs) {
    if (node.equals(graph.lastLayer())) {
      namedOutputs = outputs;
    }
  }

  /** What the network's last layer gave, if that is a {@link MultiLayer}. */
  @Nullable NamedTensors namedOutputs() {
    return namedOutputs;
  }

  void observe(LayerNode node, Tensor output) {
    if (observer != null) {
      observer.accept(node, output);
    }
  }

  /** Whether nothing but the network's outputs will be read: no gradient, and no layer's own. */
  public boolean onlyScores() {
    return !mode.training() && observer == null && !Autograd.isGradEnabled();
  }

  public boolean isObserved() {
    return observer != null;
  }

  /**
   * Prefixes a shape error with the path of the layer that threw it. The enclosing layers get the
   * same exception back, so only the innermost one is named.
   */
  @SuppressWarnings("ReferenceEquality")
  public ShapeException blame(LayerNode node, ShapeException e) {
    if (e != blamed) {
      blamed = new ShapeException(node + ": " + e.getMessage(), e);
    }
    return blamed;
  }

  public Tensor random(LayerNode node, Draw.Distribution distribution, long[] shape) {
    Tensor values =
        TensorAccess.TENSORS.random(device, graph.dtype(), draw(node, distribution, shape));
    return values.layout().hasShape(shape) ? values : values.reshape(shape);
  }

  /** The layer's next random numbers. Their positions may have an axis more than the shape. */
  public Draw draw(LayerNode node, Draw.Distribution distribution, long[] shape) {
    long rows = Math.max(1, inputs.rows());
    if (shape.length == 0 || shape[0] % rows != 0) {
      throw new ShapeException(
          "rand: "
              + Arrays.toString(shape)
              + ": the first size must be a multiple of the "
              + rows
              + " rows");
    }
    if (graph.readsPadding() || inputs.has(NamedTensors.LENGTHS)) {
      return next(node, distribution, spread(shape, rows));
    }
    Layout dense = Layout.of(shape);
    return next(
        node,
        distribution,
        Layout.strided(shape, dense.strides(), mode.firstLane() * (dense.count() / rows)));
  }

  /** No row has 2^32 values, so the lanes' positions never meet. */
  public Draw drawByRow(LayerNode node) {
    return next(
        node,
        Draw.Distribution.UNIFORM,
        Layout.strided(new long[] {inputs.rows()}, new long[] {1L << 32}, mode.firstLane() << 32));
  }

  private Draw next(LayerNode node, Draw.Distribution distribution, Layout positions) {
    LongUnaryOperator seed = ofStep -> Seeds.derive(ofStep, node.path);
    return new Draw(
        distribution,
        seed.applyAsLong(mode.seed()),
        draws.merge(node.path, 1, Integer::sum),
        positions,
        seed);
  }

  /**
   * Positions for random numbers that do not depend on the sizes of a row's axes, and so on how
   * much padding it has. Each axis gets a fixed range of the bits of a position.
   */
  private Layout spread(long[] shape, long rows) {
    long[] sizes =
        shape[0] == rows
            ? shape
            : LongStream.concat(LongStream.of(rows, shape[0] / rows), Arrays.stream(shape).skip(1))
                .toArray();
    int axes = sizes.length - 1;
    long[] strides = new long[sizes.length];
    strides[axes] = 1;
    for (int axis = axes; axis > 0; axis--) {
      // Attention's weights have few heads and many steps.
      int bits = axes == 3 ? (axis == 1 ? 8 : 15) : ROW_BITS / axes;
      strides[axis - 1] = strides[axis] * Math.max(sizes[axis], 1L << bits);
    }
    return Layout.strided(sizes, strides, mode.firstLane() * strides[0]);
  }

  /** Whether a sequence layer that names no lengths is to use those of the network's text. */
  public boolean hasTextLengths(LayerNode node) {
    return inputs.has(NamedTensors.LENGTHS) && graph.sequenceCache().getsText(node);
  }

  public void propose(int slot, Tensor value) {
    Plan.Slot declared = graph.slots().get(slot);
    if (!declared.statistic()) {
      throw new KindlingException(
          "updateStatistic: \""
              + declared.name()
              + "\" is trained; declare it with Parameter.statistic");
    }
    if (!value.layout().hasShape(values.get(slot).shape())) {
      throw new ShapeException(
          "updateStatistic: \""
              + declared.name()
              + "\" is "
              + declared.shape()
              + ", not "
              + Arrays.toString(value.shape()));
    }
    if (!declared.frozen()) {
      proposals.put(slot, value.detach().to(graph.dtype()));
    }
  }
}
