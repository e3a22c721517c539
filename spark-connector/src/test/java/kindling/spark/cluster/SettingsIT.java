package kindling.spark.cluster;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CopyOnWriteArrayList;
import kindling.spark.cluster.Cluster.Kind;
import kindling.train.Trainer;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** Fits under Spark's settings that need a cluster of their own. */
@Tag("cluster")
@Timeout(600)
class SettingsIT {
  @TempDir Path folder;

  /** The executors of a local-cluster share a host, so there Spark wants attempts and runs none. */
  @ParameterizedTest
  @EnumSource
  void speculationChangesNoBit(Kind kind) {
    Problem problem = new Problem(folder);
    Map<String, String> eager =
        Map.of(
            "spark.speculation", "true",
            "spark.speculation.efficiency.enabled", "false",
            "spark.speculation.task.duration.threshold", "50ms",
            "spark.speculation.minTaskRuntime", "0ms",
            "spark.locality.wait", "0");
    try (Cluster cluster = Cluster.start(kind, 2, 2, eager)) {
      cluster.awaitWhole();
      // Spark goes by that threshold only in a stage that would fit on one executor.
      Trainer trainer = BackgroundFit.arming(Phase.STEP, problem, problem.trainer().shards(2));
      BackgroundFit fit =
          BackgroundFit.start(cluster.spark, trainer, problem.training(cluster.spark));
      Tripwire wire = problem.wire(Phase.STEP);
      fit.awaitHolder(wire);
      int stage = cluster.context.statusTracker().getActiveStageIds()[0];
      Waits.until("Spark speculates", () -> cluster.stagesSpeculatedOn.contains(stage));
      if (kind == Kind.STANDALONE) {
        Waits.until(
            "a second attempt at a worker runs",
            () -> cluster.started.stream().anyMatch(task -> task.speculative() && task.running()));
      }
      wire.release();
      assertEquals(problem.undisturbed(same -> same.shards(2)), fit.outcome());
      Leftovers.awaitNone(cluster);
    }
  }

  @ParameterizedTest
  @EnumSource
  void dynamicAllocationGrowsFromNoExecutor(Kind kind) {
    Problem problem = new Problem(folder);
    Map<String, String> dynamic =
        Map.of(
            "spark.dynamicAllocation.enabled", "true",
            "spark.dynamicAllocation.shuffleTracking.enabled", "true",
            "spark.dynamicAllocation.initialExecutors", "0",
            "spark.dynamicAllocation.maxExecutors", "2");
    try (Cluster cluster = Cluster.start(kind, 2, 1, dynamic)) {
      assertEquals(List.of(), cluster.executors());
      BackgroundFit fit = BackgroundFit.heldIn(Phase.STEP, cluster.spark, problem);
      Waits.until("both executors hold a worker", () -> cluster.runningTasks() == 2);
      problem.wire(Phase.STEP).release();
      assertEquals(problem.undisturbed(), fit.outcome());
      Leftovers.awaitNone(cluster);
    }
  }

  @ParameterizedTest
  @CsvSource({"LOCAL_CLUSTER,false", "LOCAL_CLUSTER,true", "STANDALONE,false", "STANDALONE,true"})
  void weightsCanBeReadOnTheWireOnlyWithoutEncryption(Kind kind, boolean encrypted)
      throws IOException {
    Problem problem = new Problem(folder);
    Map<String, String> security =
        Map.of(
            "spark.authenticate",
            "" + encrypted,
            "spark.authenticate.secret",
            UUID.randomUUID().toString(),
            "spark.network.crypto.enabled",
            "" + encrypted,
            "spark.network.crypto.saslFallback",
            "false",
            // The relay is before the RPC's port. PortTransportTest listens in on the fit's own.
            "spark.kindling.socket",
            "false");
    try (Standalone own = kind == Kind.STANDALONE && encrypted ? new Standalone(security) : null;
        Cluster cluster =
            new Cluster(own == null ? Cluster.master(kind, 1, 2) : own.url(), 1, 2, security);
        Relay relay = new Relay(cluster.context.conf().getInt("spark.driver.port", 0))) {
      cluster.awaitWhole();
      // Spark's own connections are made by now, so only the fit's go through the relay.
      cluster.context.conf().set("spark.driver.port", "" + relay.port());
      assertEquals(problem.undisturbed(), BackgroundFit.start(cluster.spark, problem).outcome());
      long eachWay = (long) Problem.STEPS * Problem.bits(Problem.network()).size() * Float.BYTES;
      assertTrue(relay.bytes() > 2 * eachWay, relay.bytes() + " bytes went through the relay");
      float[] first = Problem.network().parameters().get("0.weight").toFloatArray();
      assertEquals(!encrypted, relay.saw(Arrays.copyOf(first, 4)));
    }
  }

  @ParameterizedTest
  @EnumSource
  void aKilledDriversJobResumesOnAnotherNumberOfExecutors(Kind kind) {
    Problem problem = new Problem(folder.resolve("first"));
    Path checkpoints = folder.resolve("checkpoints");
    Process driver =
        Jvms.start(
            List.of(),
            DoomedDriver.class,
            Cluster.master(kind, 2, 1),
            problem.folder().toString(),
            checkpoints.toString());
    try {
      Tripwire wire = problem.wire(Phase.STEP);
      Waits.until("the driver is in a step", () -> wire.holder().isPresent() || !driver.isAlive());
      assertTrue(driver.isAlive());
      ProcessHandle executor = Jvms.own(wire.holder().orElseThrow().pid());
      Jvms.killWithChildren(driver);
      Waits.until("its executors end", () -> !Jvms.runs(executor));
    } finally {
      Jvms.killWithChildren(driver);
    }
    Problem again = new Problem(folder.resolve("second"));
    List<Long> steps = new CopyOnWriteArrayList<>();
    Trainer resuming =
        again
            .trainer()
            .checkpoints(checkpoints, DoomedDriver.INTERVAL)
            .onStep(step -> steps.add(step.number()));
    try (Cluster cluster = Cluster.start(kind, 1, 1, Map.of())) {
      assertEquals(
          again.undisturbed(),
          BackgroundFit.start(cluster.spark, resuming, again.training(cluster.spark)).outcome());
    }
    assertEquals(
        BackgroundFit.HELD_AFTER / DoomedDriver.INTERVAL * DoomedDriver.INTERVAL + 1, steps.get(0));
  }
}
