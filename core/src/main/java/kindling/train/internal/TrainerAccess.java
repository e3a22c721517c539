package kindling.train.internal;

import java.util.Map;
import java.util.function.IntFunction;
import kindling.internal.Accessors;
import kindling.nn.Network;
import kindling.nn.internal.Plan;
import kindling.train.Evaluation;
import kindling.train.History;
import kindling.train.Trainer;
import kindling.train.Training;
import org.jspecify.annotations.Nullable;

/** The way into the training loop for a trainer with its own source of gradients. */
public interface TrainerAccess {
  TrainerAccess TRAINERS = Accessors.open(TrainerAccess.class, Trainer.class, "TrainerAccessor");

  /**
   * Begins a fit that holds its weights on the CPU, and that closes the source when it is closed.
   *
   * @param slots the shard count where nothing else decides it
   * @param open takes the shard count, and is called once all that needs no data has been checked
   */
  Training start(Trainer trainer, Network network, int slots, IntFunction<GradientSource> open);

  /** Takes the steps that are left, finishes and closes. */
  History runToEnd(Training training);

  LossTerms terms(Trainer trainer);

  /** Null for plain steps. */
  @Nullable LocalSteps localSteps(Trainer trainer);

  /** {@code columns} has what the user calls an input, where that is not its name. */
  ShardMeasures measures(Trainer trainer, Plan plan, Map<String, String> columns);

  Evaluation evaluation(ShardMeasures how, Measures measures);

  /** The settings that a folder's checkpoint was written with; none if it has none. */
  Map<String, String> checkpointSettings(String folder);
}
