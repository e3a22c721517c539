package kindling.train.internal;

import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Stream;
import kindling.DType;
import kindling.nn.Layer;
import kindling.nn.NamedTensors;
import kindling.nn.RawInput;
import kindling.nn.internal.BagInput;
import kindling.nn.internal.Plan;
import kindling.nn.internal.Sequences;
import kindling.tensor.Tensor;

/**
 * A network's plan in a fit of {@link LocalSteps}. The slots of the {@link CarriedSquares} follow
 * its own.
 */
public record RoundPlan(Plan network, List<Slot> slots) implements Plan {
  public static RoundPlan of(Plan network) {
    return new RoundPlan(
        network,
        Stream.concat(network.slots().stream(), CarriedSquares.slots(network.slots()).stream())
            .toList());
  }

  private List<Tensor> own(List<Tensor> values) {
    return values.subList(0, network.slots().size());
  }

  @Override
  public Result forward(List<Tensor> values, NamedTensors batch, Mode mode) {
    return network.forward(own(values), batch, mode);
  }

  @Override
  public Map<String, Tensor> score(
      List<Tensor> values, NamedTensors batch, long firstLane, List<String> outputs) {
    return network.score(own(values), batch, firstLane, outputs);
  }

  @Override
  public Plan training(boolean recomputing, boolean mixedPrecision) {
    return new RoundPlan(network.training(recomputing, mixedPrecision), slots);
  }

  @Override
  public DType dtype() {
    return network.dtype();
  }

  @Override
  public List<String> inputNames() {
    return network.inputNames();
  }

  @Override
  public List<String> outputNames() {
    return network.outputNames();
  }

  @Override
  public Optional<RawInput> rawInput() {
    return network.rawInput();
  }

  @Override
  public boolean readsPadding() {
    return network.readsPadding();
  }

  @Override
  public Sequences sequences(Map<String, Integer> ranks) {
    return network.sequences(ranks);
  }

  @Override
  public Map<String, BagInput> bags(Map<String, Integer> ranks) {
    return network.bags(ranks);
  }

  @Override
  public Set<String> hashedInputs(Collection<String> inputs) {
    return network.hashedInputs(inputs);
  }

  @Override
  public boolean couplesRows() {
    return network.couplesRows();
  }

  @Override
  public boolean allLayersMatch(Predicate<Layer> condition) {
    return network.allLayersMatch(condition);
  }

  @Override
  public Map<String, String> layers() {
    return network.layers();
  }

  @Override
  public DType floatingType(String input) {
    return network.floatingType(input);
  }
}
