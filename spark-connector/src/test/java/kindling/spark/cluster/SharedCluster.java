package kindling.spark.cluster;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import kindling.spark.cluster.Cluster.Kind;
import org.apache.spark.ExecutorLostFailure;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.MethodSource;

/** Cases that take turns on one cluster of each kind, and must leave nothing behind on it. */
@Tag("cluster")
@Timeout(600)
@ParameterizedClass
@MethodSource("kinds")
abstract class SharedCluster {
  static Cluster cluster;

  @Parameter Kind kind;
  @TempDir Path folder;
  SparkSession spark;
  Problem problem;

  abstract Cluster startCluster();

  /** The quick cases leave the standalone cluster to bin/check-spark. */
  static List<Kind> kinds() {
    return "quick".equals(System.getProperty("cluster.tag"))
        ? List.of(Kind.LOCAL_CLUSTER)
        : List.of(Kind.values());
  }

  @AfterParameterizedClassInvocation(injectArguments = false)
  static void stopCluster() {
    if (cluster != null) {
      cluster.close();
      cluster = null;
    }
  }

  @BeforeEach
  void awaitCluster() {
    if (cluster == null) {
      cluster = startCluster();
    }
    cluster.awaitWhole();
    spark = cluster.spark.newSession();
    problem = new Problem(folder);
  }

  @AfterEach
  void nothingIsLeftBehind() {
    Arrays.stream(Phase.values()).forEach(phase -> problem.wire(phase).release());
    try {
      Leftovers.awaitNone(cluster);
    } catch (AssertionError e) {
      stopCluster();
      throw e;
    }
  }

  ProcessHandle holder(Phase phase) {
    return Jvms.own(problem.wire(phase).holder().orElseThrow().pid());
  }

  void assertTasksWereLost() {
    cluster.drain();
    assertTrue(cluster.ended.stream().anyMatch(end -> end.reason() instanceof ExecutorLostFailure));
  }
}
