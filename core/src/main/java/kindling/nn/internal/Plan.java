package kindling.nn.internal;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import kindling.DType;
import kindling.KindlingException;
import kindling.nn.Layer;
import kindling.nn.NamedTensors;
import kindling.nn.RawInput;
import kindling.tensor.Tensor;

/** A network without its weights: all that a worker needs to compute with weights it is sent. */
public interface Plan extends Serializable {
  /** One of the tensors that the network holds. */
  record Slot(String name, List<Long> shape, boolean statistic, boolean frozen, boolean sparse)
      implements Serializable {
    public long[] sizes() {
      long[] sizes = new long[shape.size()];
      Arrays.setAll(sizes, shape::get);
      return sizes;
    }

    /** The sizes of what a worker holds, which for a sparse table is a placeholder. */
    public long[] heldSizes() {
      return sparse ? new long[] {0} : sizes();
    }
  }

  /**
   * Whether a pass trains, and what keys its random numbers: a seed and the lane of its first row.
   */
  record Mode(boolean training, long seed, long firstLane) {}

  /** The outputs in order, and the next values that layers proposed for statistics, by slot. */
  record Result(Map<String, Tensor> outputs, Map<Integer, Tensor> proposals) {
    /** The first output. */
    public Tensor output() {
      return outputs.values().iterator().next();
    }
  }

  DType dtype();

  List<Slot> slots();

  /** Whether a fit changes any sparse table. */
  default boolean trainsSparseTables() {
    return slots().stream().anyMatch(slot -> slot.sparse() && !slot.frozen());
  }

  /** The inputs that the first layer names, if it is a {@link MultiLayer}; otherwise none. */
  List<String> inputNames();

  /** At least one. */
  List<String> outputNames();

  /** Throws if the network has no such output. */
  default void requireOutput(String asker, String name) {
    if (!outputNames().contains(name)) {
      throw new KindlingException(
          asker
              + ": there is no output "
              + Names.quoted(name)
              + "; the network has "
              + Names.listed(outputNames()));
    }
  }

  /** The first layer, if it takes raw values. */
  Optional<RawInput> rawInput();

  default boolean takesText() {
    return rawInput().filter(layer -> layer.kind() == RawInput.Kind.TEXT).isPresent();
  }

  /** Whether the network takes text, or a layer names an input with lengths or a padding mask. */
  boolean readsPadding();

  /** How the network treats padding, given the number of axes in a row of each input. */
  Sequences sequences(Map<String, Integer> ranks);

  default Sequences sequences(NamedTensors batch) {
    Map<String, Integer> ranks = new HashMap<>();
    batch.names().stream()
        .filter(Names::isInput)
        .forEach(name -> ranks.put(name, batch.get(name).dim() - 1));
    return sequences(ranks);
  }

  /**
   * The inputs that may differ in length by themselves, given the number of axes in a row of each.
   */
  Map<String, BagInput> bags(Map<String, Integer> ranks);

  /** Those of a batch's inputs that may hold strings, since only hashed embeddings read them. */
  Set<String> hashedInputs(Collection<String> inputs);

  /** Whether any layer makes a row's output depend on other rows. */
  boolean couplesRows();

  /**
   * The same plan, whose training passes may keep only the input of each block, and may round the
   * factors of their products.
   */
  Plan training(boolean recomputing, boolean mixedPrecision);

  /** Whether a condition holds for each layer, those inside others included. */
  boolean allLayersMatch(Predicate<Layer> condition);

  /**
   * Each layer's path with its type and description, in order. The outermost layer's path is empty,
   * and a preparation comes first, under {@code (preparation)}.
   */
  Map<String, String> layers();

  /**
   * The narrowest dtype in which a floating-point input can be stored without changing a result.
   */
  DType floatingType(String input);

  /** Runs the layers with a value for each slot. */
  Result forward(List<Tensor> values, NamedTensors batch, Mode mode);

  /** Some outputs in scoring mode. A batch that needs much memory is computed in pieces. */
  Map<String, Tensor> score(
      List<Tensor> values, NamedTensors batch, long firstLane, List<String> outputs);
}
