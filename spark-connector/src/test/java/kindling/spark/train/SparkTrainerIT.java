package kindling.spark.train;

import static kindling.nn.Layers.linear;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Function;
import java.util.function.IntSupplier;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.DataException;
import kindling.Device;
import kindling.DeviceException;
import kindling.KindlingException;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.optim.Optimizer;
import kindling.spark.Sessions;
import kindling.spark.ml.KindlingSql;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.train.internal.data.AnyShardRdd;
import kindling.spark.train.internal.data.ShardCache;
import kindling.spark.train.internal.data.Shards;
import kindling.spark.train.internal.worker.DriverClient;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.train.Metric;
import kindling.train.Trainer;
import org.apache.spark.rdd.RDD;
import org.apache.spark.scheduler.AccumulableInfo;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.storage.BlockManagerMaster;
import org.apache.spark.storage.RDDBlockId;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import scala.jdk.javaapi.CollectionConverters;

/** Fits on two executor JVMs that get Kindling, and nothing of these tests, through spark.jars. */
@Timeout(240)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
@Tag("jvms")
class SparkTrainerIT {
  private static SparkSession spark;
  private final Fits data = Fits.of(90);

  @BeforeAll
  static void start() {
    Map<String, String> settings = new HashMap<>(Sessions.KRYO);
    settings.putAll(
        Map.of(
            "spark.rpc.message.maxSize",
            "1",
            "spark.driver.maxResultSize",
            "1m",
            "spark.kryoserializer.buffer.max",
            "1m"));
    spark = Sessions.cluster(settings);
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  @Test
  void weightsAreTheLocalTrainersWhateverTheSizes() {
    Fits.assertSameBitsWhateverTheSizes(spark, 4);
  }

  @Test
  void weightsMayExceedSparksMessageBufferAndResultLimits() {
    // 4 MB of weights, against limits of 1 MB.
    Network wide = Network.of(1, linear(Fits.WIDTH, 1000), linear(1000, 1000), linear(1000, 3));
    Fits few = Fits.of(6);
    few.assertSameBits(Fits.trainer().batchSize(3).shards(3).epochs(1), wide, few.frame(spark, 3));
  }

  @Test
  void frozenWeightsTravelOnceUntilTheyAreChangedAndHaveNoGradient() {
    Network start = Network.of(1, linear(Fits.WIDTH, 4000), linear(4000, 3));
    start.freeze("0");
    Function<Network, Trainer> trainer =
        net ->
            Fits.trainer()
                .epochs(5)
                .onStep(
                    step -> {
                      if (step.number() == 3) {
                        net.parameters().get("0.bias").fillInPlace(0.5);
                      }
                    });
    Fits few = Fits.of(4);
    Outcome local = Outcome.of(start, net -> trainer.apply(net).fit(net, few.named()));
    Map<String, Long> bytes = new ConcurrentHashMap<>();
    Fits.listen(
        spark,
        () ->
            assertEquals(
                local,
                Outcome.of(
                    start,
                    net ->
                        SparkTrainer.of(trainer.apply(net))
                            .maxWorkers(1)
                            .fit(net, few.frame(spark, 2)))),
        new SparkListener() {
          @Override
          public void onTaskEnd(SparkListenerTaskEnd end) {
            for (AccumulableInfo count :
                CollectionConverters.asJava(end.taskInfo().accumulables())) {
              if (count.name().exists(name -> name.startsWith("Kindling"))) {
                bytes.merge(count.name().get(), (Long) count.update().get(), Long::sum);
              }
            }
          }
        });
    long frozen = (Fits.WIDTH + 1) * 4000 * Float.BYTES;
    long trained = (4000 + 1) * 3 * Float.BYTES;
    assertEquals(
        Map.of(
            DriverClient.Traffic.RECEIVED,
            2 * frozen + 5 * trained,
            DriverClient.Traffic.SENT,
            5 * (trained + 2 * Double.BYTES)),
        bytes);
  }

  @Test
  void metricsStatesMayExceedSparksLimits() {
    Tensor scores = Tensor.randn(Rng.of(1), 32_000, 1);
    Tensor labels = Tensor.randn(Rng.of(2), 32_000, 1).add(scores).gt(0).to(DType.F32);
    Network network = Network.of(1, linear(1, 1));
    Metric[] areas = {Metric.rocAuc(), Metric.prAuc()};
    Tensor ones = Tensor.ones(32_000).to(DType.F64);
    int values =
        Arrays.stream(areas)
            .mapToInt(area -> area.measure(network.predict(scores), labels, ones).length)
            .sum();
    assertTrue(values * Double.BYTES > 1 << 20, values + " values");
    Trainer trainer =
        Trainer.of(Loss.binaryCrossEntropyWithLogits(), Optimizer.sgd(1))
            .batchSize(16_000)
            .shards(1)
            .metrics(areas);
    assertEquals(
        Outcome.figures(trainer.evaluate(network, scores, labels)),
        Outcome.figures(
            SparkTrainer.of(trainer)
                .evaluate(
                    network,
                    DistributedTensor.of(spark, scores, 16_000, 1),
                    DistributedTensor.of(spark, labels, 16_000, 1))));
  }

  @Test
  void anExecutorCachesOneRangeOfShardsAndKeepsACopyOfAnyOtherThatItReads() throws Exception {
    while (ShardCache.executors(spark.sparkContext()).size() < 2) {
      Thread.sleep(50);
    }
    BlockManagerMaster blocks = spark.sparkContext().env().blockManager().master();
    try (Shards shards = ShardsTest.layOut(spark, data, Fits.trainer().shards(8), 2)) {
      RDD<Object> four = AnyShardRdd.placing(shards.records(), 4, (task, open) -> List.of()).rdd();
      assertEquals(
          List.of("0", "0", "1", "1"),
          Arrays.stream(four.partitions())
              .map(task -> four.preferredLocations(task).head().replace("executor_127.0.0.1_", ""))
              .toList());
      long first = shards.homes().get(0);
      assertEquals(
          List.of(true, true, true, true, false, false, false, false),
          shards.homes().stream().map(home -> home == first).toList());
      IntSupplier copies =
          () ->
              IntStream.range(0, 8)
                  .map(i -> blocks.getLocations(new RDDBlockId(shards.records().id(), i)).size())
                  .sum();
      assertEquals(8, copies.getAsInt());
      Plan plan = NetworkAccess.NETWORKS.plan(Fits.network());
      assertEquals(shards.fingerprint(plan, 2), shards.fingerprint(plan, 1));
      assertEquals(12, copies.getAsInt());
      shards.records().unpersist(true);
      assertEquals(0, copies.getAsInt());
    }
  }

  @Test
  void aBadLabelComesBackAsOneMessage() {
    Dataset<Row> frame = spark.range(20).selectExpr("id features", "if(id = 7, 2, 0) label");
    DataException error =
        assertThrows(
            DataException.class,
            () -> SparkTrainer.of(Fits.trainer()).fit(Network.of(1, linear(1, 2)), frame));
    assertEquals(
        "label 2 in column \"label\" is outside 0..1: the network has 2 outputs",
        error.getMessage());
  }

  @Test
  void anExecutorWithoutTheGpuFailsTheFitBeforeAnyRowIsRead() {
    Dataset<Row> unreadable =
        spark.range(20).selectExpr("cast(raise_error('read') as double) features", "0 label");
    SparkTrainer trainer = SparkTrainer.of(Fits.trainer().device(Device.cuda(99)));
    String message =
        assertThrows(
                DeviceException.class, () -> trainer.fit(Network.of(1, linear(1, 2)), unreadable))
            .getMessage();
    assertTrue(message.matches("executor \\d on [^ ]+: cuda:99 is not available: .+"), message);
  }

  @Test
  void codeThatExecutorsCannotLoadIsRefusedWithItsClassAndTheRemedy() {
    Dataset<Row> unreadable =
        spark.range(20).selectExpr("cast(raise_error('read') as double) features", "0 label");
    Network plain = Network.of(1, linear(1, 2));
    Network own = Network.of(1, linear(1, 2), (pass, x) -> x.tanh());
    Loss loss = (output, target) -> output.sum(1);
    DistributedTensor x = DistributedTensor.of(spark, Tensor.ones(4, 1), 2, 1);
    List<Executable> uses =
        List.of(
            () -> SparkTrainer.of(Fits.trainer()).fit(own, unreadable),
            () ->
                SparkTrainer.of(Trainer.of(loss, Optimizer.sgd(1)).epochs(1))
                    .fit(plain, unreadable),
            () ->
                SparkTrainer.of(Fits.trainer().metrics(Metric.mean("own", loss)))
                    .evaluate(plain, unreadable),
            () -> x.mapBlocks(block -> block.neg()).collect(),
            () -> x.zipBlocks(x, (a, b) -> a.add(b)).sum().collect(),
            () ->
                x.valueAndGrad(
                    Map.of("w", Tensor.ones(1)), (p, rows) -> rows.mul(p.get("w")).sum()),
            () ->
                DistributedTensor.on(spark, DType.F32)
                    .generate(new long[] {2}, (index, shape) -> Tensor.ones(shape))
                    .collect(),
            () -> x.predict(own).collect(),
            () -> KindlingSql.register(spark, "own", own));
    for (Executable use : uses) {
      String message = assertThrows(KindlingException.class, use).getMessage();
      assertTrue(
          message.endsWith(
              " needs kindling.spark.train.SparkTrainerIT, which the executors cannot load; compile"
                  + " the code into a jar and give that to Spark with --jars or spark.jars, or use a local master"),
          message);
    }
  }

  @Test
  @Order(Integer.MAX_VALUE)
  void killingAnExecutorChangesNoBit() {
    Trainer trainer = Fits.trainer().epochs(3).metrics(Metric.accuracy());
    Fits held = Fits.of(37);
    List<ProcessHandle> killed = new ArrayList<>();
    Trainer killing =
        trainer.onStep(
            step -> {
              if (step.number() == 9) {
                ProcessHandle.current()
                    .descendants()
                    .filter(SparkTrainerIT::isExecutor)
                    .limit(1)
                    .forEach(killed::add);
                killed.forEach(ProcessHandle::destroyForcibly);
              }
            });
    assertEquals(
        Outcome.of(Fits.network(), net -> trainer.fit(net, data.named(), held.named())),
        Outcome.of(
            Fits.network(),
            net -> SparkTrainer.of(killing).fit(net, data.frame(spark, 4), held.frame(spark, 3))));
    assertEquals(1, killed.size());
  }

  /** The executors are the only JVMs that this test has started. */
  private static boolean isExecutor(ProcessHandle process) {
    return process.info().command().orElse("").endsWith("java");
  }
}
