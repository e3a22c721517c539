package kindling.spark.train.internal.worker;

import java.io.Serializable;
import java.util.List;
import kindling.Device;
import kindling.nn.internal.Plan;
import kindling.spark.internal.rows.RowFormat;
import kindling.spark.train.internal.jobs.FitConfig;
import kindling.train.internal.Lanes;
import kindling.train.internal.ShardGradient;
import kindling.train.internal.ShardMeasures;
import org.jspecify.annotations.Nullable;

/**
 * What the workers of a fit, or of an evaluation alone, may be asked to compute.
 *
 * @param steps null where nothing is trained
 * @param measuring null where nothing is validated
 */
public record Workload(
    Plan plan,
    Device device,
    FitConfig config,
    @Nullable Steps steps,
    @Nullable Measuring measuring)
    implements Serializable {
  public record Steps(ShardGradient gradient, List<RowFormat> formats) implements Serializable {}

  /** Its shards come after the training shards, from partition {@code firstPartition} on. */
  public record Measuring(
      ShardMeasures how, Lanes lanes, List<RowFormat> formats, int firstPartition)
      implements Serializable {}
}
