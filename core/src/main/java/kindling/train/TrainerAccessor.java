package kindling.train;

import java.util.Map;
import java.util.function.IntFunction;
import kindling.Device;
import kindling.io.internal.Location;
import kindling.nn.Network;
import kindling.nn.internal.Plan;
import kindling.train.internal.GradientSource;
import kindling.train.internal.LocalSteps;
import kindling.train.internal.LossTerms;
import kindling.train.internal.Measures;
import kindling.train.internal.Metrics;
import kindling.train.internal.Objective;
import kindling.train.internal.ShardMeasures;
import kindling.train.internal.TrainerAccess;
import org.jspecify.annotations.Nullable;

final class TrainerAccessor implements TrainerAccess {
  @Override
  public Training start(
      Trainer trainer, Network network, int slots, IntFunction<GradientSource> open) {
    return new Training(trainer, network, Device.CPU, slots, open);
  }

  @Override
  public History runToEnd(Training training) {
    return training.runToEnd();
  }

  @Override
  public LossTerms terms(Trainer trainer) {
    return trainer.options.terms;
  }

  @Override
  public @Nullable LocalSteps localSteps(Trainer trainer) {
    return trainer.options.rounds();
  }

  @Override
  public ShardMeasures measures(Trainer trainer, Plan plan, Map<String, String> columns) {
    return new ShardMeasures(
        new Objective(trainer.options.trained(plan), trainer.options.terms, columns),
        Metrics.suited(
            trainer.loss(), InBatchMetric.beside(trainer.loss(), trainer.options.metrics)));
  }

  @Override
  public Evaluation evaluation(ShardMeasures how, Measures measures) {
    return Evaluation.of(how, measures);
  }

  @Override
  public Map<String, String> checkpointSettings(String folder) {
    return Checkpoint.settings(Location.of(folder));
  }
}
