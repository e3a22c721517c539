package kindling.train;

import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.LongStream;
import kindling.DataException;
import kindling.Device;
import kindling.nn.InBatchSoftmax;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Plan;
import kindling.tensor.Tensor;
import kindling.train.internal.Extremes;
import kindling.train.internal.Fingerprint;
import kindling.train.internal.GradientSource;
import kindling.train.internal.ItemIds;
import kindling.train.internal.Lanes;
import kindling.train.internal.Measures;
import kindling.train.internal.Meter;
import kindling.train.internal.ShardGradient;
import kindling.train.internal.ShardMeasures;
import kindling.train.internal.Sums;
import kindling.train.internal.TrainerAccess;
import org.jspecify.annotations.Nullable;

/** Computes a batch's shards one after another, from tensors in this process. */
final class LocalGradients implements GradientSource {
  private final Plan plan;
  private final Lanes lanes;
  private final ShardGradient gradient;
  private final ShardMeasures measures;
  private final LocalRows rows;
  private final @Nullable LocalRows validation;

  LocalGradients(
      Trainer trainer,
      Plan plan,
      Device device,
      int shards,
      NamedTensors data,
      @Nullable NamedTensors held) {
    this.plan = plan;
    lanes = Lanes.of(trainer, data.rows(), shards);
    List<Double> extremes =
        data.has(NamedTensors.LABEL) ? extremes(data.get(NamedTensors.LABEL).detach()) : List.of();
    gradient = new ShardGradient(plan, trainer.loss(), lanes, Map.of(), extremes);
    measures = TrainerAccess.TRAINERS.measures(trainer, plan, Map.of());
    LocalRows.check(plan, data);
    if (held != null) {
      checkValidation(data, held);
    }
    rows = new LocalRows(data, device);
    validation = held == null ? null : new LocalRows(held, device);
  }

  /**
   * The {@link Extremes} of the labels. They are read a part at a time, since labels may be as
   * large as images.
   */
  private static List<Double> extremes(Tensor labels) {
    long step =
        Math.max(1, Fingerprint.ELEMENTS_AT_A_TIME / Math.max(1, labels.numel() / labels.size(0)));
    return Extremes.of(
        labels.split(step, 0).stream()
            .flatMap(part -> Extremes.of(part.toDoubleArray()).stream())
            .mapToDouble(Double::doubleValue)
            .toArray());
  }

  /** Checks the item ids of rows that are not part of a fit, whose first step would check them. */
  static void checkItemIds(Loss loss, NamedTensors data) {
    if (loss instanceof InBatchSoftmax && data.has(NamedTensors.LABEL) && data.rows() > 1) {
      ItemIds.check(loss, extremes(data.get(NamedTensors.LABEL).detach()), NamedTensors.LABEL);
    }
  }

  /**
   * Checks the validation rows before training, so that a mistake does not show only after an
   * epoch.
   */
  private void checkValidation(NamedTensors data, NamedTensors held) {
    if (held.rows() == 0) {
      throw new DataException("there are no rows to validate on");
    }
    for (String name : data.names()) {
      if (!name.equals(NamedTensors.EXAMPLE_WEIGHT) && !held.has(name)) {
        throw new DataException(
            "the validation data lacks \"" + name + "\"; it has " + held.names());
      }
    }
    try {
      LocalRows.check(plan, held);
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
      long firstBatch,
      NamedTensors given,
      List<Tensor> values,
      Meter meter) {
    NamedTensors data = given.map(Tensor::detach);
    LocalRows.checkWeights(data);
    if (firstBatch == 0) {
      checkItemIds(trainer.loss(), data);
    }
    long size = Math.max(trainer.batchSize(), (data.rows() - 1) / trainer.options.accumulate + 1);
    Lanes lanes = new Lanes(data.rows(), Math.toIntExact(size), shards, trainer.seed(), false);
    ShardGradient gradient = new ShardGradient(plan, trainer.loss(), lanes, Map.of(), List.of());
    return LongStream.range(0, lanes.stepsPerEpoch())
        .mapToObj(
            batch ->
                gradient.sum(
                    firstBatch + batch,
                    0,
                    lanes.shardsIn(batch),
                    values,
                    shard -> LocalRows.part(data, lanes, batch, shard),
                    meter))
        .reduce(Sums::absorb)
        .orElseThrow();
  }

  @Override
  public Lanes lanes() {
    return lanes;
  }

  @Override
  public Sums sums(long batch, List<Tensor> values, Meter meter) {
    return gradient.sum(
        batch,
        0,
        lanes.shardsIn(batch),
        values,
        shard -> LocalRows.select(rows.data, lanes.rowsAt(batch, shard)),
        meter);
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
    try (validation) {
      rows.close();
    }
  }
}
