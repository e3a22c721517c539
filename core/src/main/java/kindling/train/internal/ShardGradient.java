package kindling.train.internal;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.io.Serializable;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntFunction;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;
import kindling.KindlingException;
import kindling.backend.Scope;
import kindling.backend.Strided;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Plan;
import kindling.tensor.Tensor;

/**
 * The forward and backward pass over a shard's rows: the same code on one machine and on an
 * executor.
 *
 * @param extremeLabels the {@link Extremes} of each label, which the first step checks
 * @param factors the step's {@link LossTerms#factors}
 */
public record ShardGradient(
    Objective objective, Lanes lanes, Map<String, List<Double>> extremeLabels, List<Double> factors)
    implements Serializable {
  /** For a fit whose steps each bring their factors. */
  public ShardGradient(Objective objective, Lanes lanes, Map<String, List<Double>> extremeLabels) {
    this(objective, lanes, extremeLabels, List.of());
  }

  public ShardGradient withFactors(List<Double> ofStep) {
    return new ShardGradient(objective, lanes, extremeLabels, ofStep);
  }

  /** The sums over a subtree of shards. {@code batches} gives a shard's rows for this step. */
  public Sums sum(
      long step,
      int start,
      int end,
      List<Tensor> values,
      IntFunction<NamedTensors> batches,
      Meter meter) {
    return sum(step, start, end, values, batches, meter, (sum, slot) -> {});
  }

  /**
   * Also shows {@code finished} each of the sums, with its place, as soon as the last shard's
   * backward pass has made it. The rest of that pass may still read it, so it must not be changed.
   */
  public Sums sum(
      long step,
      int start,
      int end,
      List<Tensor> values,
      IntFunction<NamedTensors> batches,
      Meter meter,
      ObjIntConsumer<Tensor> finished) {
    TreeSum<Sums> tree = new TreeSum<>(end, Sums::absorb, sums -> sums);
    for (int shard = start; shard < end - 1; shard++) {
      tree.add(
          shard,
          shard + 1,
          pass(step, shard, values, batches, meter, List.of(), (sum, slot) -> {}));
    }
    List<Sums> earlier = tree.partials();
    Sums total = pass(step, end - 1, values, batches, meter, earlier, finished);
    earlier.stream().limit(Math.max(0, earlier.size() - 1)).forEach(Sums::release);
    return total;
  }

  /**
   * One shard, added to each of the {@code earlier} sums in turn. The last of them is the result.
   */
  private Sums pass(
      long step,
      int shard,
      List<Tensor> values,
      IntFunction<NamedTensors> batches,
      Meter meter,
      List<Sums> earlier,
      ObjIntConsumer<Tensor> finished) {
    Plan.Mode mode = new Plan.Mode(true, lanes.layerSeed(step), lanes.firstLane(shard));
    Tensor[] sums = new Tensor[values.size() + 1];
    long start = System.nanoTime();
    try (Scope scope = Scope.open()) {
      NamedTensors batch = batches.apply(shard);
      long assembled = System.nanoTime();
      compute(
          values,
          batch,
          mode,
          step == 0,
          (own, slot) -> {
            Tensor sum = earlier.isEmpty() ? claimed(scope, own) : own;
            for (Sums left : earlier) {
              left.slot(slot).addInPlace(sum);
              sum = left.slot(slot);
            }
            sums[slot] = sum;
            finished.accept(sum, slot);
          });
      meter.data += assembled - start;
      meter.compute += System.nanoTime() - assembled;
    }
    return new Sums(List.of(sums));
  }

  /** A gradient may be a view, or serve two parameters; then it is copied. */
  private static Tensor claimed(Scope scope, Tensor sum) {
    Strided data = TENSORS.data(sum);
    return data.isWhole() && scope.claim(data.storage()) ? sum : sum.copy().keep();
  }

  private void compute(
      List<Tensor> values,
      NamedTensors batch,
      Plan.Mode mode,
      boolean first,
      ObjIntConsumer<Tensor> sink) {
    Plan plan = objective.plan();
    List<Tensor> tracked = values.stream().map(Tensor::detach).toList();
    int[] trained =
        IntStream.range(0, values.size())
            .filter(slot -> !plan.slots().get(slot).statistic() && !plan.slots().get(slot).frozen())
            .toArray();
    List<Tensor> leaves =
        Arrays.stream(trained).mapToObj(slot -> tracked.get(slot).requireGrad()).toList();
    Objective.Value value =
        TENSORS.recording(
            () -> objective.at(tracked, batch, mode, first ? extremeLabels : Map.of()));
    if (!objective.hasGradient(value)) {
      throw new KindlingException(
          "the loss does not depend on any parameter that is trained; a layer or the loss has cut the gradient, as detach() and argmax do");
    }
    Map<Integer, Tensor> changes = new HashMap<>();
    TENSORS
        .data(values.get(0))
        .backend()
        .together(
            () ->
                value
                    .result()
                    .proposals()
                    .forEach(
                        (slot, proposal) ->
                            changes.put(slot, proposal.sub(values.get(slot)).mul(batch.rows()))));
    for (int slot = 0; slot < values.size(); slot++) {
      Plan.Slot declared = plan.slots().get(slot);
      if (declared.frozen() || declared.statistic()) {
        sink.accept(
            declared.frozen() || !changes.containsKey(slot)
                ? zeros(values, slot)
                : changes.get(slot),
            slot);
      }
    }
    sink.accept(value.totals(), values.size());
    Tensor loss = TENSORS.recording(() -> Optional.ofNullable(value.loss(factors))).orElse(null);
    if (loss == null || !loss.requiresGrad()) {
      // No row of this shard has a label for a head that is trained.
      Arrays.stream(trained).forEach(slot -> sink.accept(zeros(values, slot), slot));
      return;
    }
    TENSORS.gradients(
        loss,
        leaves,
        (gradient, leaf) ->
            sink.accept(gradient == null ? zeros(values, trained[leaf]) : gradient, trained[leaf]));
  }

  private Tensor zeros(List<Tensor> values, int slot) {
    Tensor own = values.get(slot);
    return Tensor.on(own.device(), own.dtype())
        .zeros(Sums.sizes(objective.plan().slots().get(slot)));
  }
}
