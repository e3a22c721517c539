package kindling.train.internal;

import java.util.List;

/**
 * Consecutive batches that each shard takes by itself, before the shards' sums are added.
 *
 * @param first counted from zero over the whole fit
 * @param shardsInLast how many shards have rows in the last of them, which alone can be short
 * @param factors the step's {@link LossTerms#factors}; none in a round of {@link LocalSteps}
 * @param hasUpstream whether a {@link WholeBatchLoss} has been computed for the one batch
 */
public record Batches(
    long first, int count, int shardsInLast, List<Double> factors, boolean hasUpstream, Pace pace) {
  /**
   * What the schedule gives a round of local steps.
   *
   * @param momentum NaN for the optimizer's own
   */
  public record Pace(double rateFactor, double momentum) {
    public static final Pace STEADY = new Pace(1, Double.NaN);
  }

  public static Batches of(Lanes lanes, long first, int count, List<Double> factors, Pace pace) {
    return new Batches(first, count, lanes.shardsIn(first + count - 1), factors, false, pace);
  }

  /** One batch that needs no factors, as for a validation. */
  public static Batches plain(Lanes lanes, long batch) {
    return of(lanes, batch, 1, List.of(), Pace.STEADY);
  }

  /** One of these batches, as the second half of a {@link WholeBatchLoss}. */
  public Batches fromUpstream(long batch, int shards) {
    return new Batches(batch, 1, shards, factors, true, pace);
  }

  /** The batch after the last one in which a shard has rows. */
  long end(int shard) {
    return first + count - (shard < shardsInLast ? 0 : 1);
  }
}
