package kindling.spark.train;

import static kindling.nn.Layers.linear;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import kindling.Device;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.spark.Discovery;
import kindling.spark.Sessions;
import kindling.standin.Calls;
import kindling.standin.OnStandIn;
import kindling.train.Trainer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Two executor JVMs of three cores, each with two emulated cards that Spark assigns to tasks. */
@OnStandIn(devices = 2, flags = Sessions.QUICK_START)
@Tag("jvms")
class GpuFitIT {
  private static final String CARDS = "GPU 0: A (UUID: GPU-a)\nGPU 1: B (UUID: GPU-b)\n";

  @Test
  void onlyExecutorsOfAGpuFitLoadCudaAndTheyGiveTheLocalTrainersBits(@TempDir Path folder)
      throws IOException {
    Fits data = Fits.of(50);
    Network start = Network.of(7, linear(Fits.WIDTH, 3));
    Trainer trainer = Trainer.of(Loss.crossEntropy(), Optimizer.adam(0.01)).epochs(2).batchSize(16);
    Network network = start.copy();
    try (SparkSession spark = cluster(Discovery.script(folder, CARDS, 0))) {
      Dataset<Row> frame = data.frame(spark, 4);
      SparkTrainer.of(trainer).fit(start.copy(), frame);
      assertFalse(hasCuda(ProcessHandle.current()));
      List<ProcessHandle> executors = ProcessHandle.current().descendants().toList();
      assertEquals(2, executors.size());
      for (ProcessHandle executor : executors) {
        assertFalse(hasCuda(executor));
      }

      // There is no such card: Spark's addresses go first.
      assertEquals(4, SparkTrainer.of(trainer.device(Device.cuda(9))).fit(network, frame).shards());
      assertFalse(hasCuda(ProcessHandle.current()));
      for (ProcessHandle executor : executors) {
        assertTrue(hasCuda(executor));
        for (int card = 0; card < 2; card++) {
          Calls calls = Calls.byProcess(card).get(executor.pid());
          assertTrue(calls.launches() > 0, calls.toString());
          assertEquals(0, calls.liveAllocations());
        }
      }
    }
    assertArrayEquals(
        data.local(trainer.shards(4).device(Device.cuda(0)), start), Fits.weights(network));
  }

  private static SparkSession cluster(Path discovery) {
    return Sessions.cluster(
        Map.of(
            "spark.master", "local-cluster[2,3,1024]",
            "spark.cores.max", "6",
            "spark.scheduler.minRegisteredResourcesRatio", "1",
            "spark.scheduler.maxRegisteredResourcesWaitingTime", "120s",
            "spark.worker.resource.gpu.amount", "2",
            "spark.worker.resource.gpu.discoveryScript", discovery.toString(),
            "spark.executor.resource.gpu.amount", "2",
            "spark.task.resource.gpu.amount", "1"));
  }

  private static boolean hasCuda(ProcessHandle process) throws IOException {
    String mapped = Files.readString(Path.of("/proc/" + process.pid() + "/maps"));
    return mapped.contains("libcuda") || mapped.contains("JCuda");
  }
}
