package kindling.spark.cluster;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import kindling.nn.Loss;
import kindling.spark.tensor.DistributedTensor;
import kindling.tensor.Tensor;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Two executors of two cores, on which Spark gives a job up at its first lost task. */
class TwoCoreExecutorsIT extends SharedCluster {
  @Override
  Cluster startCluster() {
    return Cluster.start(kind, 2, 2, Map.of("spark.task.maxFailures", "1"));
  }

  @ParameterizedTest
  @EnumSource
  void aJobThatSparkGivesUpIsStartedAgain(Phase phase) {
    BackgroundFit fit = BackgroundFit.heldIn(phase, spark, problem);
    Jvms.kill(List.of(holder(phase)));
    assertEquals(problem.undisturbed(), fit.outcome());
    cluster.drain();
    assertTrue(cluster.jobFailures.stream().anyMatch(why -> why.contains("ExecutorLostFailure")));
  }

  @Test
  void aWorkerThatStallsBesideAnotherChangesNoBit() {
    spark.conf().set("spark.kindling.stepDeadline", "500ms");
    BackgroundFit fit = BackgroundFit.heldIn(Phase.STEP, spark, problem);
    Waits.until(
        "steps are made without it",
        () -> fit.steps() > BackgroundFit.HELD_AFTER || fit.hasEnded());
    problem.wire(Phase.STEP).release();
    assertEquals(problem.undisturbed(), fit.outcome());
  }

  @Test
  void aFrozenExecutorChangesNoBit() {
    spark.conf().set("spark.kindling.stepDeadline", "1s");
    BackgroundFit fit = BackgroundFit.heldIn(Phase.VALIDATION, spark, problem);
    ProcessHandle frozen = holder(Phase.VALIDATION);
    Jvms.freeze(frozen);
    try {
      assertEquals(problem.undisturbed(), fit.outcome());
    } finally {
      Jvms.kill(List.of(frozen));
    }
  }

  @Test
  @Tag("quick")
  void aDeepExpressionOutlivesAllExecutors() {
    Tensor expected = Tensor.of(new double[] {3, -1, 4, 1});
    DistributedTensor u = DistributedTensor.of(spark, expected, 1);
    for (int round = 0; round < 40; round++) {
      u = u.mul(.999).add(.001).cache();
      expected = expected.mul(.999).add(.001);
    }
    assertArrayEquals(expected.toDoubleArray(), u.collect().toDoubleArray());
    Jvms.kill(cluster.executors());
    cluster.awaitWhole();
    assertArrayEquals(expected.toDoubleArray(), u.collect().toDoubleArray());
    JavaSparkContext.fromSparkContext(cluster.context)
        .getPersistentRDDs()
        .values()
        .forEach(rdd -> rdd.unpersist(true));
  }

  private record Crashing() implements Loss {
    @Override
    public Tensor perExample(Tensor output, Tensor target) {
      if (TaskContext.get() != null && output.requiresGrad()) {
        Runtime.getRuntime().halt(1);
      }
      return Loss.crossEntropy().perExample(output, target);
    }
  }

  @Test
  void aStepThatKillsEveryExecutorEndsTheFit() {
    String message =
        BackgroundFit.start(spark, problem.trainer(new Crashing()), problem.training(spark))
            .failure()
            .getMessage();
    assertTrue(
        message.startsWith("batch 1 lost executors until Spark gave up, 4 times in a row"),
        message);
  }
}
