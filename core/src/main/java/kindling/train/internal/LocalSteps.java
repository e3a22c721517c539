package kindling.train.internal;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalDouble;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import kindling.backend.Scope;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Plan;
import kindling.optim.Optimizer;
import kindling.optim.OptimizerState;
import kindling.optim.Schedule;
import kindling.optim.Schedule.Position;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;

/**
 * A shard's round of optimizer steps on its own copy of the weights. The optimizer starts afresh in
 * each round but for the {@link CarriedSquares}, which are among the weights. So a round depends
 * only on the weights that it is given, and can be made again anywhere.
 *
 * @param accumulate the batches to each of the steps
 * @param clipNorm as for a {@link Descent}, and so is {@code clipValue}
 */
public record LocalSteps(Optimizer optimizer, int accumulate, double clipNorm, double clipValue)
    implements Serializable {
  private record Paced(double rateFactor, double scheduled) implements Schedule {
    @Override
    public double factor(Position at) {
      return rateFactor;
    }

    @Override
    public OptionalDouble momentum(Position at) {
      return Double.isNaN(scheduled) ? OptionalDouble.empty() : OptionalDouble.of(scheduled);
    }
  }

  /**
   * The round's sums. In place of a gradient, each has what the weight lost times the shard's rows,
   * so their total over all rows is the shards' mean change, pointing the way that a gradient does.
   */
  Sums round(
      ShardGradient gradient,
      Batches batches,
      int shard,
      List<Tensor> start,
      ShardGradient.Rows rows,
      Meter meter) {
    List<Plan.Slot> slots = gradient.objective().plan().slots();
    Descent descent = new Descent(slots, clipNorm, clipValue);
    List<Tensor> own =
        IntStream.range(0, slots.size())
            .mapToObj(
                slot -> slots.get(slot).frozen() ? start.get(slot) : start.get(slot).copy().keep())
            .toList();
    OptimizerState state = descent.start(optimizer, own);
    state.follow(
        new Paced(batches.pace().rateFactor(), batches.pace().momentum()),
        Schedule.Position.of(0, 1));
    CarriedSquares.restore(slots, own, state);
    LossTotals totals = LossTotals.NONE;
    long seen = 0;
    for (long first = batches.first(); first < batches.end(shard); first += accumulate) {
      StepSums step =
          sums(
              gradient,
              first,
              Math.min(first + accumulate, batches.end(shard)),
              shard,
              own,
              rows,
              meter);
      long began = System.nanoTime();
      descent.take(step, own, state, () -> "in a local step of shard " + shard);
      step.sums().release();
      meter.compute += System.nanoTime() - began;
      totals = totals.plus(step.totals());
      seen += step.rows();
    }
    CarriedSquares.store(slots, own, state);
    state.tensors().values().forEach(TensorMemory::release);

    List<Tensor> sums = new ArrayList<>();
    for (int slot = 0; slot < slots.size(); slot++) {
      Tensor end = own.get(slot);
      if (slots.get(slot).frozen()) {
        sums.add(TensorMemory.allocate(end.device(), end.dtype(), 0).keep());
      } else {
        try (Scope ignored = Scope.open()) {
          sums.add(
              end.copyInPlace(
                  end.sub(start.get(slot)).mul(slots.get(slot).statistic() ? seen : -seen)));
        }
      }
    }
    sums.add(
        Tensor.of(totals.values().stream().mapToDouble(total -> total).toArray())
            .to(start.get(0).device())
            .keep());
    return new Sums(sums);
  }

  private static StepSums sums(
      ShardGradient gradient,
      long first,
      long end,
      int shard,
      List<Tensor> values,
      ShardGradient.Rows rows,
      Meter meter) {
    Objective objective = gradient.objective();
    try (Scope ignored = Scope.open()) {
      long began = System.nanoTime();
      List<NamedTensors> parts =
          LongStream.range(first, end).mapToObj(batch -> rows.of(batch, shard)).toList();
      List<Double> factors =
          objective
              .terms()
              .factors(
                  () ->
                      parts.stream()
                          .map(
                              part -> objective.denominators(Objective.labelsOf(part), part.rows()))
                          .reduce(Objective::add)
                          .orElseThrow());
      meter.data += System.nanoTime() - began;
      Batches batches =
          new Batches(first, parts.size(), shard + 1, factors, false, Batches.Pace.STEADY);
      Sums sums =
          gradient.accumulated(
              batches, shard, values, (batch, unused) -> parts.get((int) (batch - first)), meter);
      return StepSums.read(
          sums, parts.stream().mapToLong(NamedTensors::rows).sum(), objective.terms(), false);
    }
  }
}
