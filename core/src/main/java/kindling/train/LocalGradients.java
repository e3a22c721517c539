package kindling.train;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.internal.ChecksLabels;
import kindling.nn.internal.Networks;
import kindling.nn.internal.Plan;
import kindling.tensor.Tensor;
import kindling.train.internal.Extremes;
import kindling.train.internal.Finite;
import kindling.train.internal.GradientSource;
import kindling.train.internal.Lanes;
import kindling.train.internal.ShardGradient;
import kindling.train.internal.Sums;

/** Computes a step's shards one after another, from tensors in this process. */
final class LocalGradients implements GradientSource {
  private final NamedTensors data;
  private final Lanes lanes;
  private final ShardGradient gradient;

  LocalGradients(Trainer trainer, Network network, NamedTensors data) {
    Plan plan = Networks.BRIDGE.plan(network);
    this.data = data.map(Tensor::detach);
    lanes =
        new Lanes(
            data.rows(), (int) trainer.batchSize(), Lanes.shardCount(trainer, 1), trainer.seed());
    boolean checked = trainer.loss() instanceof ChecksLabels && data.has(NamedTensors.LABEL);
    List<Double> extremes =
        checked ? Extremes.of(data.get(NamedTensors.LABEL).toDoubleArray()) : List.of();
    gradient = new ShardGradient(plan, trainer.loss(), lanes, Map.of(), extremes);
    for (String name : data.names()) {
      Optional<Finite.Fault> fault =
          Finite.find(name, this.data.get(name), plan.floatingType(name));
      if (fault.isPresent()) {
        throw Finite.inRow(fault.get().row(), fault.get().problem());
      }
    }
  }

  @Override
  public Lanes lanes() {
    return lanes;
  }

  @Override
  public Sums sums(long step, List<Tensor> values) {
    return gradient.sum(
        step,
        0,
        lanes.shardsIn(step),
        values,
        shard -> {
          long[] rows = lanes.positions(step, shard);
          Arrays.setAll(rows, i -> lanes.rowAt(rows[i]));
          Tensor index = Tensor.of(rows);
          return data.map(tensor -> tensor.indexSelect(0, index));
        });
  }
}
