package kindling.nn;

import com.esotericsoftware.kryo.DefaultSerializer;
import com.esotericsoftware.kryo.serializers.JavaSerializer;
import com.google.errorprone.annotations.CanIgnoreReturnValue;
import com.google.errorprone.annotations.CheckReturnValue;
import java.io.Serializable;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import kindling.DType;
import kindling.Device;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.backend.Heap;
import kindling.io.internal.Location;
import kindling.nn.internal.Plan;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;

/** Layers with their weights. A trainer changes the weights in place. */
@DefaultSerializer(JavaSerializer.class)
public final class Network implements Serializable {
  private static final long serialVersionUID = 1;

  /** Freezing swaps it for one with the same slots. */
  volatile Blueprint blueprint;

  /** The seed of the first weights, kept as provenance. */
  final long seed;

  /** A dense tensor for each of the blueprint's slots. A fit on another device swaps them. */
  volatile List<Tensor> values;

  Network(Blueprint blueprint, long seed, List<Tensor> values) {
    this.blueprint = blueprint;
    this.seed = seed;
    this.values = values;
  }

  /** Runs the layers one after another, and names them 0, 1, and so on. The weights are F32. */
  public static Network of(long seed, Layer... layers) {
    Blueprint blueprint = new Blueprint(Layers.sequential(layers), DType.F32, null);
    return new Network(blueprint, seed, blueprint.initialValues(seed));
  }

  /**
   * A network with new weights whose outermost layer is the one that {@link Layers#fromJson} reads.
   */
  public static Network fromJson(long seed, String description) {
    Blueprint blueprint = new Blueprint(Layers.fromJson(description), DType.F32, null);
    return new Network(blueprint, seed, blueprint.initialValues(seed));
  }

  /**
   * Loads a saved network of built-in and {@linkplain LayerProvider declared} layers onto the CPU.
   * Nothing in the folder is run as code.
   *
   * @throws FormatException if a file is cut or from a newer format version, or a weight is
   *     missing, extra or misshapen
   */
  public static Network load(Path folder) {
    return load(folder, LayerTypes.builtIn());
  }

  /** Like {@link #load(Path)}, from a local path or, with the Spark connector, any Hadoop URI. */
  public static Network load(String folder) {
    return load(folder, LayerTypes.builtIn());
  }

  /** Loads a saved network that has layers of your own which no jar declares. */
  public static Network load(Path folder, LayerTypes types) {
    return new ModelFolder(Location.of(folder)).load(types);
  }

  /** Like {@link #load(Path, LayerTypes)}, from a path or URI. */
  public static Network load(String folder, LayerTypes types) {
    return new ModelFolder(Location.of(folder)).load(types);
  }

  /**
   * Writes {@code network.json} and {@code weights.safetensors} into a folder, which is made if
   * need be. They replace an earlier model, and other files stay. A reader gets the earlier model
   * or this one, even if the process dies on the way.
   *
   * @throws FormatException before anything is written, if a layer has no {@link Layer#typeName
   *     type name}
   */
  public void save(Path folder) {
    new ModelFolder(Location.of(folder)).save(this);
  }

  /** Like {@link #save(Path)}, to a local path or, with the Spark connector, any Hadoop URI. */
  public void save(String folder) {
    new ModelFolder(Location.of(folder)).save(this);
  }

  /**
   * Writes the weights alone, as a state dict for PyTorch's {@code load_state_dict}. Any
   * standardization is folded into the first and the last linear layer, so the same layers in
   * PyTorch take raw features and predict in the label's units. An existing file is replaced as a
   * whole or not at all.
   *
   * @throws KindlingException if the standardization cannot be folded, and then nothing is written
   */
  public void saveWeights(Path file) {
    StateDicts.save(this, Location.of(file));
  }

  /** Like {@link #saveWeights(Path)}, to a path or URI. */
  public void saveWeights(String file) {
    StateDicts.save(this, Location.of(file));
  }

  /**
   * Overwrites the weights, frozen or not, with those of a PyTorch state dict in a safetensors
   * file. They are cast to this network's dtype and moved to its device, and converted where they
   * were trained with another standardization than this network's. No other thread may use the
   * network meanwhile.
   *
   * @throws FormatException if the file is cut, or a weight is missing, extra or misshapen; it
   *     names each, and nothing has changed
   */
  @CanIgnoreReturnValue
  public WeightReport loadWeights(Path file) {
    return loadWeights(file, WeightOptions.strict());
  }

  /** Like {@link #loadWeights(Path)}, with some weights renamed, skipped or absent. */
  @CanIgnoreReturnValue
  public WeightReport loadWeights(Path file, WeightOptions options) {
    return StateDicts.load(this, Location.of(file), options);
  }

  /** Like {@link #loadWeights(Path)}, from a path or URI. */
  @CanIgnoreReturnValue
  public WeightReport loadWeights(String file) {
    return loadWeights(file, WeightOptions.strict());
  }

  @CanIgnoreReturnValue
  public WeightReport loadWeights(String file, WeightOptions options) {
    return StateDicts.load(this, Location.of(file), options);
  }

  /** Like {@link #loadWeights(Path)}, from another network's parameters and statistics. */
  @CanIgnoreReturnValue
  public WeightReport loadWeights(Network other) {
    return loadWeights(other, WeightOptions.strict());
  }

  @CanIgnoreReturnValue
  public WeightReport loadWeights(Network other, WeightOptions options) {
    return StateDicts.load(this, other.weights(), WeightOrigin.of(other.blueprint), options);
  }

  /** Like {@link #loadWeights(Path)}, from tensors on any device, which are copied. */
  @CanIgnoreReturnValue
  public WeightReport loadWeights(Map<String, Tensor> weights) {
    return loadWeights(weights, WeightOptions.strict());
  }

  @CanIgnoreReturnValue
  public WeightReport loadWeights(Map<String, Tensor> weights, WeightOptions options) {
    return StateDicts.load(this, weights, new WeightOrigin.Unknown(), options);
  }

  /**
   * One layer, named as for {@link #freeze}, as a network of its own. It has a copy of that layer's
   * weights, under their names within the layer, and needs only the inputs that the layer uses.
   * What the layer was given by the one before becomes its {@code features}.
   */
  @CheckReturnValue
  public Network part(String name) {
    return Heap.allocate("a copy of the part's weights", new Surgery("part", this, name)::part);
  }

  /**
   * A copy with another layer in the place of this one, such as a new head for fine-tuning. The new
   * layer takes the old one's name unless it brings one, and starts from first weights, not frozen.
   * All other weights are copied.
   */
  @CheckReturnValue
  public Network withLayer(String name, Layer replacement) {
    return new Surgery("withLayer", this, name).replaced(replacement);
  }

  /** The outermost layer. */
  public Layer layer() {
    return blueprint.layer();
  }

  /** The dtype of the weights. Floating-point inputs are cast to it. */
  public DType dtype() {
    return blueprint.dtype();
  }

  /** A copy with its weights in a floating-point dtype. */
  @CheckReturnValue
  public Network to(DType dtype) {
    Blueprint cast = new Blueprint(layer(), dtype, blueprint.preparation(), blueprint.frozen());
    return new Network(
        cast,
        seed,
        cast.allocate(
            device(),
            () ->
                values.stream()
                    .map(value -> (dtype == dtype() ? value.copy() : value.to(dtype)).keep())
                    .toList()));
  }

  /** Where the weights are, and where the network computes. Without any, it is the CPU. */
  public Device device() {
    return values.stream().findFirst().map(Tensor::device).orElse(Device.CPU);
  }

  /** A copy with its weights on a device. */
  @CheckReturnValue
  public Network to(Device device) {
    return new Network(
        blueprint,
        seed,
        blueprint.allocate(
            device,
            () ->
                values.stream()
                    .map(
                        value ->
                            (device.equals(value.device()) ? value.copy() : value.to(device))
                                .keep())
                    .toList()));
  }

  /** A copy that shares no memory with this network. */
  @CheckReturnValue
  public Network copy() {
    return to(dtype());
  }

  /**
   * The trained weights under PyTorch's names, such as {@code 0.weight}. They are views, not
   * copies.
   */
  public Map<String, Tensor> parameters() {
    return named(slot -> !slot.statistic());
  }

  /** The running statistics, which PyTorch calls buffers. They are views, not copies. */
  public Map<String, Tensor> statistics() {
    return named(Plan.Slot::statistic);
  }

  /** Parameters and statistics together. */
  Map<String, Tensor> weights() {
    return named(slot -> true);
  }

  private Map<String, Tensor> named(Predicate<Plan.Slot> wanted) {
    List<Plan.Slot> slots = blueprint.slots();
    List<Tensor> held = values;
    Map<String, Tensor> named = new LinkedHashMap<>();
    for (int slot = 0; slot < slots.size(); slot++) {
      if (wanted.test(slots.get(slot))) {
        named.put(slots.get(slot).name(), held.get(slot).detach());
      }
    }
    return Collections.unmodifiableMap(named);
  }

  /**
   * Stops training from changing these layers or parameters, from the next fit on. Their gradients
   * are not computed, and a frozen batch norm uses and keeps its running moments. A name is a
   * layer's path, such as {@code layer1.0}, or a parameter's, such as {@code fc.bias}; leading
   * indices may be left out where one name remains. In a full name, {@code *} stands for any text,
   * as in {@code *.bias}. Copies keep what is frozen, and saved models do not.
   *
   * @throws KindlingException if a name is unknown, and then nothing changes
   */
  public synchronized void freeze(String... names) {
    Set<String> frozen = new HashSet<>(blueprint.frozen());
    frozen.addAll(slotsOf("freeze", names));
    blueprint = blueprint.withFrozen(frozen);
  }

  /** Leaves just these layers or parameters to be trained. */
  public synchronized void freezeAllExcept(String... names) {
    Set<String> trained = slotsOf("freezeAllExcept", names);
    blueprint =
        blueprint.withFrozen(
            blueprint.slots().stream()
                .map(Plan.Slot::name)
                .filter(name -> !trained.contains(name))
                .collect(Collectors.toSet()));
  }

  /** The reverse of {@link #freeze}. */
  public synchronized void unfreeze(String... names) {
    Set<String> frozen = new HashSet<>(blueprint.frozen());
    frozen.removeAll(slotsOf("unfreeze", names));
    blueprint = blueprint.withFrozen(frozen);
  }

  public synchronized void unfreezeAll() {
    blueprint = blueprint.withFrozen(Set.of());
  }

  /** Whether a parameter is frozen, or a layer has weights and all of them are. */
  public boolean isFrozen(String name) {
    Set<String> slots = slotsOf("isFrozen", name);
    return !slots.isEmpty() && blueprint.frozen().containsAll(slots);
  }

  private Set<String> slotsOf(String asker, String... names) {
    return Arrays.stream(names)
        .flatMap(name -> blueprint.slotsOf(asker, name).stream())
        .collect(Collectors.toSet());
  }

  /**
   * The output for each row of {@code features}, without gradients. It is computed where the
   * network is, and returned where the features are. Safe from many threads.
   */
  public Tensor predict(Tensor features) {
    return predict(NamedTensors.of(NamedTensors.FEATURES, features));
  }

  /**
   * The first layer gets the input called {@code features}, or the only input, or else an empty
   * tensor {@code [rows, 0]}. Layers find every input by name in their {@link Pass}.
   */
  public Tensor predict(NamedTensors inputs) {
    return predict(inputs, Long.MAX_VALUE);
  }

  Tensor predict(NamedTensors inputs, long mostRows) {
    return Autograd.noGrad(() -> new Scoring(blueprint, values).predict(inputs, mostRows));
  }

  /** Like {@link #summary(NamedTensors)}, for the input {@code features}. */
  public Summary summary(Tensor example) {
    return summary(NamedTensors.of(NamedTensors.FEATURES, example));
  }

  /**
   * Each layer's output shape and size, from scoring an example. Of a large example it takes the
   * first rows, as many as {@link #predict} scores at once.
   */
  public Summary summary(NamedTensors example) {
    return Autograd.noGrad(() -> Summary.of(blueprint, values, example));
  }
}
