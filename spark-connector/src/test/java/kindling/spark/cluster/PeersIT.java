package kindling.spark.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import kindling.train.Trainer;
import org.apache.spark.scheduler.ExecutorDecommissionInfo;
import org.apache.spark.scheduler.TaskInfo;
import org.apache.spark.scheduler.cluster.CoarseGrainedSchedulerBackend;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import scala.Option;

/**
 * Three executor JVMs that exchange among themselves, on a cluster that encrypts. Spark itself
 * would wait longer for a silent executor than these tests do.
 */
@Tag("cluster")
@Timeout(600)
class PeersIT {
  private static Cluster cluster;

  @TempDir Path folder;
  private SparkSession spark;
  private Problem problem;

  @BeforeAll
  static void startCluster() {
    cluster =
        Cluster.start(
            Cluster.Kind.LOCAL_CLUSTER,
            3,
            1,
            Map.of(
                "spark.authenticate", "true",
                "spark.authenticate.secret", UUID.randomUUID().toString(),
                "spark.network.crypto.enabled", "true",
                "spark.network.timeout", "10min",
                "spark.decommission.enabled", "true"));
  }

  @AfterAll
  static void stopCluster() {
    cluster.close();
  }

  @BeforeEach
  void awaitCluster() {
    cluster.awaitWhole();
    spark = cluster.spark.newSession();
    problem = new Problem(folder);
  }

  @AfterEach
  void nothingIsLeftBehind() {
    problem.wire(Phase.STEP).release();
    Leftovers.awaitNone(cluster);
  }

  private ProcessHandle holder() {
    return Jvms.own(problem.wire(Phase.STEP).holder().orElseThrow().pid());
  }

  @Test
  @Tag("quick")
  void anOwnerThatIsKilledInARoundChangesNoBit() {
    List<Long> sent = new CopyOnWriteArrayList<>();
    Trainer rounds =
        problem.trainer().localSteps(2).onStep(step -> sent.add(step.timing().weightBytes()));
    BackgroundFit fit =
        BackgroundFit.start(
            spark, BackgroundFit.arming(Phase.STEP, problem, rounds), problem.training(spark));
    fit.awaitHolder(problem.wire(Phase.STEP));
    assertTrue(
        sent.get(sent.size() - 1) < 2L * Problem.bits(Problem.network()).size() * Float.BYTES,
        "the driver sends one copy");
    Jvms.kill(List.of(holder()));
    assertEquals(problem.undisturbed(trainer -> trainer.localSteps(2)), fit.outcome());
  }

  @Test
  void aFrozenOwnerCostsAStepsDeadline() {
    spark.conf().set("spark.kindling.stepDeadline", "2s");
    BackgroundFit fit = BackgroundFit.heldIn(Phase.STEP, spark, problem);
    ProcessHandle frozen = holder();
    Jvms.freeze(frozen);
    try {
      assertEquals(problem.undisturbed(), fit.outcome());
    } finally {
      Jvms.kill(List.of(frozen));
    }
  }

  @Test
  void aDecommissionedExecutorsTaskEndsWhileTheFitGoesOn() {
    List<TaskInfo> leaving = new CopyOnWriteArrayList<>();
    List<Boolean> running = new CopyOnWriteArrayList<>();
    Trainer trainer =
        problem
            .trainer()
            .onStep(
                step -> {
                  if (step.number() == 3) {
                    cluster.drain();
                    leaving.add(
                        cluster.started.stream()
                            .filter(TaskInfo::running)
                            .findFirst()
                            .orElseThrow());
                    decommission(leaving.get(0).executorId());
                  } else if (step.number() == 5) {
                    Waits.until("its task ends", () -> !leaving.get(0).running());
                  } else if (step.number() > 5) {
                    cluster.drain();
                    running.add(
                        cluster.started.stream()
                            .anyMatch(
                                task ->
                                    task.running()
                                        && task.executorId().equals(leaving.get(0).executorId())));
                  }
                });
    // A worker that waited in vain would leave by itself.
    spark.conf().set("spark.kindling.idleTimeout", "10min");
    assertEquals(
        problem.undisturbed(),
        BackgroundFit.start(spark, trainer, problem.training(spark)).outcome());
    assertEquals(Collections.nCopies(Problem.STEPS - 5, false), running);
  }

  private static void decommission(String executor) {
    long start = System.nanoTime();
    ((CoarseGrainedSchedulerBackend) cluster.context.schedulerBackend())
        .decommissionExecutor(
            executor, new ExecutorDecommissionInfo("a spot notice", Option.empty()), false, false);
    Waits.until(
        "the driver looks for notices again", () -> System.nanoTime() - start > 300_000_000);
  }
}
