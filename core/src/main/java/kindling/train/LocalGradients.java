package kindling.train;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import kindling.DataException;
import kindling.Device;
import kindling.backend.Scope;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Names;
import kindling.nn.internal.Plan;
import kindling.nn.internal.SparseTables;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;
import kindling.train.internal.Batches;
import kindling.train.internal.Extremes;
import kindling.train.internal.Fingerprint;
import kindling.train.internal.GradientSource;
import kindling.train.internal.Lanes;
import kindling.train.internal.LossTerms;
import kindling.train.internal.Measures;
import kindling.train.internal.Meter;
import kindling.train.internal.Objective;
import kindling.train.internal.ShardGradient;
import kindling.train.internal.ShardMeasures;
import kindling.train.internal.StepReplay;
import kindling.train.internal.Sums;
import kindling.train.internal.TrainerAccess;
import kindling.train.internal.TreeSum;
import kindling.train.internal.WholeBatchLoss;
import org.jspecify.annotations.Nullable;

/** Computes a batch's shards one after another, from tensors in this process. */
final class LocalGradients implements GradientSource {
  private final Plan plan;
  private final Lanes lanes;
  private final ShardGradient gradient;
  private final ShardMeasures measures;
  private final LocalRows rows;

  /** What the denominators are counted from, on the CPU. It is empty where one term needs none. */
  private final Map<String, Tensor> labels;

  private final @Nullable LocalRows validation;

  /** Null unless the rows are on a GPU, and a step is one batch. */
  private final @Nullable StepReplay replay;

  LocalGradients(
      Trainer trainer,
      Plan plan,
      Device device,
      int shards,
      NamedTensors given,
      @Nullable NamedTensors held) {
    this.plan = plan;
    lanes = Lanes.of(trainer, given.rows(), shards);
    measures = TrainerAccess.TRAINERS.measures(trainer, plan, Map.of());
    LossTerms terms = trainer.options.terms;
    NamedTensors data = HeadLabels.separate(measures.objective(), given);
    Map<String, List<Double>> extremes = new HashMap<>();
    terms
        .list()
        .forEach(term -> extremes.put(term.label(), Extremes.of(data.asMap(), term.label())));
    terms.requireLabels(extremes);
    gradient = new ShardGradient(measures.objective(), lanes, extremes, trainer.options.rounds());
    LocalRows.check(plan, data);
    NamedTensors checked = held == null ? null : checkedValidation(data, held);
    labels = terms.size() == 1 ? Map.of() : Objective.labelsOf(data);
    rows = new LocalRows(data, device);
    validation = checked == null ? null : new LocalRows(checked, device);
    boolean resident =
        device.isCuda()
            && rows.data.asMap().values().stream().allMatch(x -> x.device().equals(device));
    replay =
        resident && trainer.options.batchesPerStep() == 1 ? new StepReplay(gradient, device) : null;
  }

  static void checkItemIds(Objective objective, NamedTensors data) {
    if (data.rows() > 1) {
      objective.checkItemIds(label -> Extremes.of(data.asMap(), label));
    }
  }

  /**
   * Checks the validation rows before training, so that a mistake does not show only after an
   * epoch.
   */
  private NamedTensors checkedValidation(NamedTensors data, NamedTensors held) {
    if (held.rows() == 0) {
      throw new DataException("there are no rows to validate on");
    }
    for (String name : data.names()) {
      if ((Names.isInput(name) || name.equals(NamedTensors.LABEL)) && !held.has(name)) {
        throw new DataException(
            "the validation data lacks \"" + name + "\"; it has " + held.names());
      }
    }
    try {
      NamedTensors separated = HeadLabels.separate(measures.objective(), held);
      LocalRows.check(plan, separated);
      return separated;
    } catch (DataException e) {
      throw new DataException("validation " + e.getMessage(), e);
    }
  }

  /**
   * The sums of rows that a caller gives for one step. They are cut into batches as a fit's own
   * would be, but into larger ones where they are too many for that.
   */
  static Sums ofGiven(
      Trainer trainer,
      Plan plan,
      int shards,
      boolean joinsShards,
      long firstBatch,
      Batches.Pace pace,
      NamedTensors given,
      List<Tensor> values,
      Meter meter) {
    Objective objective =
        new Objective(trainer.options.trained(plan), trainer.options.terms, Map.of());
    NamedTensors data = HeadLabels.separate(objective, given.map(Tensor::detach));
    LocalRows.checkWeights(data);
    if (firstBatch == 0) {
      checkItemIds(objective, data);
    }
    long size =
        Math.max(trainer.batchSize(), (data.rows() - 1) / trainer.options.batchesPerStep() + 1);
    Lanes lanes = new Lanes(data.rows(), Math.toIntExact(size), shards, trainer.seed(), false);
    int count = Math.toIntExact(lanes.stepsPerEpoch());
    List<Double> factors =
        trainer.options.factors(
            () -> {
              Map<String, Tensor> labels = Objective.labelsOf(data);
              return LongStream.range(0, count)
                  .mapToObj(batch -> denominators(objective, lanes, labels, batch))
                  .reduce(Objective::add)
                  .orElseThrow();
            });
    ShardGradient gradient =
        new ShardGradient(objective, lanes, Map.of(), trainer.options.rounds());
    ShardGradient.Rows parts =
        (batch, shard) -> LocalRows.part(data, lanes, batch - firstBatch, shard);
    Batches batches =
        new Batches(firstBatch, count, lanes.shardsIn(count - 1), factors, false, pace);
    if (!joinsShards) {
      return sums(gradient, batches, lanes.shardsIn(0), values, Map.of(), parts, meter);
    }
    return LongStream.range(firstBatch, firstBatch + count)
        .mapToObj(
            batch -> {
              int own = lanes.shardsIn(batch - firstBatch);
              Map<Integer, Tensor> upstream =
                  WholeBatchLoss.upstream(
                      objective,
                      outputs(gradient, batch, own, values, parts),
                      lanes.batchSize(),
                      values.get(0).device());
              return sums(
                  gradient, batches.fromUpstream(batch, own), own, values, upstream, parts, meter);
            })
        .reduce(Sums::absorb)
        .orElseThrow();
  }

  @Override
  public Lanes lanes() {
    return lanes;
  }

  @Override
  public double[] denominators(long batch) {
    return denominators(gradient.objective(), lanes, labels, batch);
  }

  private static double[] denominators(
      Objective objective, Lanes lanes, Map<String, Tensor> labels, long batch) {
    double[] total = new double[objective.terms().size()];
    for (int shard = 0; shard < lanes.shardsIn(batch); shard++) {
      try (Scope ignored = Scope.open()) {
        Tensor index = Tensor.of(lanes.rowsAt(batch, shard));
        Map<String, Tensor> own = new HashMap<>(labels);
        own.replaceAll((name, tensor) -> tensor.indexSelect(0, index));
        total = Objective.add(total, objective.denominators(own, index.size(0)));
      }
    }
    return total;
  }

  @Override
  public Map<Integer, SparseRows> outputs(long batch, List<Tensor> values, Meter meter) {
    long start = System.nanoTime();
    Map<Integer, SparseRows> all =
        outputs(gradient, batch, lanes.shardsIn(batch), values, this::rowsOf);
    meter.compute += System.nanoTime() - start;
    return all;
  }

  private static Map<Integer, SparseRows> outputs(
      ShardGradient gradient,
      long batch,
      int shards,
      List<Tensor> values,
      ShardGradient.Rows batches) {
    TreeSum<Sums> tree = new TreeSum<>(shards, Sums::absorb, sums -> sums);
    for (int shard = 0; shard < shards; shard++) {
      tree.add(
          shard, shard + 1, new Sums(List.of(), gradient.outputs(batch, shard, values, batches)));
    }
    return tree.total().rows();
  }

  private static Sums sums(
      ShardGradient gradient,
      Batches batches,
      int shards,
      List<Tensor> values,
      Map<Integer, Tensor> upstream,
      ShardGradient.Rows rows,
      Meter meter) {
    return SparseTables.reading(
        SparseTables.Source.of(values, upstream),
        () -> gradient.sum(batches, 0, shards, values, rows, meter));
  }

  private NamedTensors rowsOf(long batch, int shard) {
    return LocalRows.select(rows.data, lanes.rowsAt(batch, shard));
  }

  @Override
  public Sums sums(
      Batches batches, List<Tensor> values, Map<Integer, Tensor> upstream, Meter meter) {
    long batch = batches.first();
    int shards = lanes.shardsIn(batch);
    Function<ShardGradient.Rows, Sums> pass =
        parts -> sums(gradient, batches, shards, values, upstream, parts, meter);
    if (replay == null) {
      return pass.apply(this::rowsOf);
    }
    List<long[]> numbers =
        IntStream.range(0, shards).mapToObj(shard -> lanes.rowsAt(batch, shard)).toList();
    return replay
        .sums(
            batch,
            List.of(batches.factors(), values),
            numbers,
            meter,
            indices ->
                List.of(
                    pass.apply(
                        (unused, shard) ->
                            rows.data.map(x -> x.indexSelect(0, indices.get(shard))))))
        .get(0);
  }

  @Override
  public Fingerprint fingerprint() {
    return rows.fingerprint(plan);
  }

  @Override
  public boolean validates() {
    return validation != null;
  }

  @Override
  public Measures validate(List<Tensor> values) {
    NamedTensors held = Objects.requireNonNull(validation).data;
    return LocalRows.measure(measures, lanes.inOrder(held.rows()), held, values);
  }

  @Override
  public Fingerprint validationFingerprint() {
    return Objects.requireNonNull(validation).fingerprint(plan);
  }

  @Override
  public void close() {
    try (validation;
        replay) {
      rows.close();
    }
  }
}
