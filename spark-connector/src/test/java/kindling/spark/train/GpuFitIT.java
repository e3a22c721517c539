package kindling.spark.train;

import static kindling.nn.Layers.linear;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import kindling.DType;
import kindling.Device;
import kindling.DeviceLostException;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.spark.Discovery;
import kindling.spark.Sessions;
import kindling.spark.tensor.DistributedTensor;
import kindling.standin.Calls;
import kindling.standin.OnStandIn;
import kindling.tensor.Tensor;
import kindling.train.Trainer;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Executor JVMs with emulated cards. */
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

  @Test
  @OnStandIn(flags = Sessions.QUICK_START)
  void anExecutorThatLosesItsGpuIsReplacedUntilTheSameStepKeepsFailing(@TempDir Path folder)
      throws IOException {
    Fits data = Fits.of(48);
    Trainer trainer = Fits.trainer().shards(2).device(Device.cuda(0));
    Network harmless = GpuBreaker.network(Integer.MAX_VALUE, null);
    try (SparkSession spark =
        Sessions.clusterWithTestClasses(Map.of("spark.master", "local-cluster[1,2,1024]"))) {
      Dataset<Row> frame = data.frame(spark, 2);
      Network inThirdStep = GpuBreaker.network(4, folder.resolve("fit"));
      float[] disturbed = Fits.onSpark(SparkTrainer.of(trainer), inThirdStep, frame);
      assertEquals(1, brokenExecutors());

      DistributedTensor rows =
          DistributedTensor.on(spark, DType.F32).device(Device.cuda(0)).ones(4, Fits.WIDTH);
      assertArrayEquals(
          harmless.predict(Tensor.ones(4, Fits.WIDTH)).toFloatArray(),
          rows.predict(GpuBreaker.network(0, folder.resolve("predict"))).collect().toFloatArray(),
          1e-5f);
      assertEquals(2, brokenExecutors());

      Network always = GpuBreaker.network(0, null);
      String message =
          assertThrows(DeviceLostException.class, () -> SparkTrainer.of(trainer).fit(always, frame))
              .getMessage();
      assertTrue(message.startsWith("batch 1 lost the GPU of 3 executors in a row"), message);
      assertTrue(message.contains("CUDA_ERROR_ILLEGAL_ADDRESS (700)"), message);
      assertEquals(5, brokenExecutors());

      assertArrayEquals(data.local(trainer, harmless), disturbed);
      assertArrayEquals(disturbed, Fits.onSpark(SparkTrainer.of(trainer), harmless, frame));
    }
  }

  private static long brokenExecutors() {
    return Calls.byProcess(0).values().stream().filter(calls -> calls.violations() > 0).count();
  }

  /** Two executors of three cores, each with two cards that Spark assigns to tasks. */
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
