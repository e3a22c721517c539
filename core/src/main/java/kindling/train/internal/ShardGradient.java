package kindling.train.internal;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.TreeMap;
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
import org.jspecify.annotations.Nullable;

/**
 * The forward and backward pass over a shard's rows: the same code on one machine and on an
 * executor.
 *
 * @param extremeLabels the {@link Extremes} of each label, which the first step checks
 * @param localSteps null for plain steps
 */
public record ShardGradient(
    Objective objective,
    Lanes lanes,
    Map<String, List<Double>> extremeLabels,
    @Nullable LocalSteps localSteps)
    implements Serializable {
  /** Gives a shard's rows in a batch. It is asked for one shard's batches in their order. */
  public interface Rows {
    NamedTensors of(long batch, int shard);
  }

  /** What a shard gives to a {@link WholeBatchLoss}. */
  public Map<Integer, SparseRows> outputs(long step, int shard, List<Tensor> values, Rows rows) {
    Plan.Mode mode = mode(step, shard);
    try (Scope ignored = Scope.open()) {
      Objective.Value value =
          Autograd.noGrad(
              () ->
                  objective.at(
                      values, rows.of(step, shard), mode, step == 0 ? extremeLabels : Map.of()));
      return WholeBatchLoss.outputs(objective, value, mode.firstLane());
    }
  }

  private Plan.Mode mode(long step, int shard) {
    return new Plan.Mode(true, lanes.layerSeed(step), lanes.firstLane(shard));
  }

  /** The sums over a subtree of shards. */
  public Sums sum(
      Batches batches, int start, int end, List<Tensor> values, Rows rows, Meter meter) {
    return sum(batches, start, end, values, rows, meter, (sum, slot) -> {});
  }

  /**
   * Also shows {@code finished} each of the sums, with its place, as soon as the last shard's
   * backward pass has made it. The rest of that pass may still read it, so it must not be changed.
   */
  public Sums sum(
      Batches batches,
      int start,
      int end,
      List<Tensor> values,
      Rows rows,
      Meter meter,
      ObjIntConsumer<Tensor> finished) {
    TreeSum<Sums> tree = new TreeSum<>(end, Sums::absorb, sums -> sums);
    if (localSteps != null) {
      for (int shard = start; shard < end; shard++) {
        tree.add(shard, shard + 1, localSteps.round(this, batches, shard, values, rows, meter));
      }
      IntStream.rangeClosed(0, values.size())
          .forEach(slot -> finished.accept(tree.total().slot(slot), slot));
      return tree.total();
    }
    for (int shard = start; shard < end - 1; shard++) {
      tree.add(shard, shard + 1, accumulated(batches, shard, values, rows, meter));
    }
    return accumulated(batches, end - 1, values, rows, meter, tree.partials(), finished);
  }

  /** The sum of one shard's batches. */
  Sums accumulated(Batches batches, int shard, List<Tensor> values, Rows rows, Meter meter) {
    return accumulated(batches, shard, values, rows, meter, List.of(), (sum, slot) -> {});
  }

  private Sums accumulated(
      Batches batches,
      int shard,
      List<Tensor> values,
      Rows rows,
      Meter meter,
      List<Sums> others,
      ObjIntConsumer<Tensor> finished) {
    long last = batches.end(shard) - 1;
    List<Sums> own = List.of();
    for (long batch = batches.first(); batch < last; batch++) {
      own = List.of(pass(batches, batch, shard, values, rows, meter, own, (sum, slot) -> {}));
    }
    List<Sums> earlier = new ArrayList<>(own);
    earlier.addAll(others);
    Sums total = pass(batches, last, shard, values, rows, meter, earlier, finished);
    earlier.stream().limit(Math.max(0, earlier.size() - 1)).forEach(Sums::release);
    return total;
  }

  /**
   * One batch of a shard, added to each of the {@code earlier} sums in turn. The last of them is
   * the result.
   */
  private Sums pass(
      Batches batches,
      long step,
      int shard,
      List<Tensor> values,
      Rows source,
      Meter meter,
      List<Sums> earlier,
      ObjIntConsumer<Tensor> finished) {
    Tensor[] sums = new Tensor[values.size() + 1];
    Map<Integer, SparseRows> rows = new TreeMap<>();
    long start = System.nanoTime();
    try (Scope scope = Scope.open()) {
      NamedTensors batch = source.of(step, shard);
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
          values, rows, () -> compute(batches, values, batch, mode(step, shard), step == 0, sink));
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
      Batches batches,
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
              return batches.hasUpstream()
                  ? WholeBatchLoss.withUpstream(objective, own, mode.firstLane())
                  : own;
            });
    if (!objective.hasGradient(value)) {
      throw new KindlingException(
          "the loss does not depend on any parameter that is trained; a layer or the loss has cut the gradient, as detach() and argmax do");
    }
    passOnUntrained(values, value, batch.rows(), sink);
    sink.accept(value.totals(), values.size());
    Tensor loss =
        TENSORS.recording(() -> Optional.ofNullable(value.loss(batches.factors()))).orElse(null);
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

  /** Gives the sink the statistics' proposed changes, and nothing for the frozen slots. */
  private void passOnUntrained(
      List<Tensor> values, Objective.Value value, long rows, ObjIntConsumer<Tensor> sink) {
    Plan plan = objective.plan();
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
                            changes.put(slot, proposal.sub(values.get(slot)).mul(rows))));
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
  }

  private Tensor zeros(List<Tensor> values, int slot) {
    Tensor own = values.get(slot);
    return Tensor.on(own.device(), own.dtype())
        .zeros(Sums.sizes(objective.plan().slots().get(slot)));
  }
}
