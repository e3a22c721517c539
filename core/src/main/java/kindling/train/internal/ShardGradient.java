package kindling.train.internal;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.io.Serializable;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.IntFunction;
import java.util.function.ObjIntConsumer;
import java.util.stream.IntStream;
import kindling.KindlingException;
import kindling.backend.Scope;
import kindling.backend.Strided;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Plan;
import kindling.nn.internal.SparseTables;
import kindling.tensor.Autograd;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;

/**
 * The forward and backward pass over a shard's rows: the same code on one machine and on an
 * executor.
 *
 * @param extremeLabels the {@link Extremes} of each label, which the first step checks
 * @param factors the step's {@link LossTerms#factors}
 * @param hasUpstream whether a {@link WholeBatchLoss} has been computed for the step
 */
public record ShardGradient(
    Objective objective,
    Lanes lanes,
    Map<String, List<Double>> extremeLabels,
    List<Double> factors,
    boolean hasUpstream)
    implements Serializable {
  /** For a fit whose steps each bring their factors. */
  public ShardGradient(Objective objective, Lanes lanes, Map<String, List<Double>> extremeLabels) {
    this(objective, lanes, extremeLabels, List.of(), false);
  }

  public ShardGradient ofStep(List<Double> ownFactors, boolean upstream) {
    return new ShardGradient(objective, lanes, extremeLabels, ownFactors, upstream);
  }

  /** What a shard gives to a {@link WholeBatchLoss}. */
  public Map<Integer, SparseRows> outputs(
      long step, int shard, List<Tensor> values, IntFunction<NamedTensors> batches) {
    Plan.Mode mode = mode(step, shard);
    try (Scope ignored = Scope.open()) {
      Objective.Value value =
          Autograd.noGrad(
              () ->
                  objective.at(
                      values, batches.apply(shard), mode, step == 0 ? extremeLabels : Map.of()));
      return WholeBatchLoss.outputs(objective, value, mode.firstLane());
    }
  }

  private Plan.Mode mode(long step, int shard) {
    return new Plan.Mode(true, lanes.layerSeed(step), lanes.firstLane(shard));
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
    Tensor[] sums = new Tensor[values.size() + 1];
    Map<Integer, SparseRows> rows = new TreeMap<>();
    long start = System.nanoTime();
    try (Scope scope = Scope.open()) {
      NamedTensors batch = batches.apply(shard);
      long assembled = System.nanoTime();
      ObjIntConsumer<Tensor> sink =
          (own, slot) -> {
            Tensor sum = earlier.isEmpty() ? claimed(scope, own) : own;
            for (Sums left : earlier) {
              left.slot(slot).addInPlace(sum);
              sum = left.slot(slot);
            }
            sums[slot] = sum;
            finished.accept(sum, slot);
          };
      SparseTables.collecting(
          values, rows, () -> compute(values, batch, mode(step, shard), step == 0, sink));
      meter.data += assembled - start;
      meter.compute += System.nanoTime() - assembled;
    }
    Map<Integer, SparseRows> total = rows;
    for (Sums left : earlier) {
      left.addRows(total);
      total = left.rows();
    }
    return new Sums(List.of(sums), total);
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
    List<Tensor> tracked =
        IntStream.range(0, values.size())
            .mapToObj(
                slot ->
                    plan.slots().get(slot).sparse()
                        ? SparseTables.placeholder(values.get(slot).device(), plan.dtype())
                        : values.get(slot).detach())
            .toList();
    int[] trained =
        IntStream.range(0, values.size())
            .filter(slot -> !plan.slots().get(slot).statistic() && !plan.slots().get(slot).frozen())
            .toArray();
    List<Tensor> leaves =
        Arrays.stream(trained).mapToObj(slot -> tracked.get(slot).requireGrad()).toList();
    Objective.Value value =
        TENSORS.recording(
            () -> {
              Objective.Value own =
                  objective.at(tracked, batch, mode, first ? extremeLabels : Map.of());
              return hasUpstream
                  ? WholeBatchLoss.withUpstream(objective, own, mode.firstLane())
                  : own;
            });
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
