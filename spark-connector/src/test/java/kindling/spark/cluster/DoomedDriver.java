package kindling.spark.cluster;

import java.nio.file.Path;
import java.util.Map;
import kindling.train.Trainer;

/** An application on two executors that writes checkpoints, and is held in a step to be killed. */
final class DoomedDriver {
  static final long INTERVAL = 5;

  private DoomedDriver() {}

  /** Takes the master, the problem's folder and the checkpoints' folder. */
  public static void main(String[] arguments) {
    Problem problem = new Problem(Path.of(arguments[1]));
    Trainer trainer = problem.trainer().checkpoints(Path.of(arguments[2]), INTERVAL);
    try (Cluster cluster = new Cluster(arguments[0], 2, 1, Map.of())) {
      BackgroundFit.start(
              cluster.spark,
              BackgroundFit.arming(Phase.STEP, problem, trainer),
              problem.training(cluster.spark))
          .outcome();
    }
  }
}
