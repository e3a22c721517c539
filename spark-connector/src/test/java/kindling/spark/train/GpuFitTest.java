package kindling.spark.train;

import static kindling.nn.Layers.batchNorm;
import static kindling.nn.Layers.dropout;
import static kindling.nn.Layers.gelu;
import static kindling.nn.Layers.lastStep;
import static kindling.nn.Layers.layerNorm;
import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.tanh;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import kindling.DType;
import kindling.DataException;
import kindling.Device;
import kindling.KindlingException;
import kindling.backend.cuda.Cuda;
import kindling.nn.Loss;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.onnx.OnnxModel;
import kindling.optim.Optimizer;
import kindling.spark.Sessions;
import kindling.spark.cli.Run;
import kindling.spark.ml.KindlingSql;
import kindling.spark.ml.NetworkTransformer;
import kindling.spark.ml.NeuralClassificationModel;
import kindling.spark.ml.NeuralClassifier;
import kindling.spark.tensor.DistributedFactory;
import kindling.spark.tensor.DistributedTensor;
import kindling.standin.Calls;
import kindling.standin.Graphs;
import kindling.standin.OnStandIn;
import kindling.tensor.MemoryStats;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.train.Metric;
import kindling.train.Trainer;
import org.apache.spark.scheduler.SparkListener;
import org.apache.spark.scheduler.SparkListenerTaskEnd;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Fits in local mode, on emulated cards of 8 MiB. They share a JVM, as Spark is slow to start. */
@Tag("jvms")
@OnStandIn(devices = 2, megabytes = 8)
class GpuFitTest {
  private static final String RESERVE = "spark.kindling.gpuReserve";
  private static final long WEIGHT_BYTES = (Fits.WIDTH * 5 + 5 + 5 * 3 + 3) * Float.BYTES;

  private SparkSession spark;

  @BeforeEach
  void start() {
    spark = Sessions.shared();
  }

  private static Network network() {
    return Network.of(7, linear(Fits.WIDTH, 5), tanh(), linear(5, 3));
  }

  private static Trainer onGpu() {
    return Fits.trainer().device(Device.cuda(0));
  }

  @Test
  void sparseTablesAndABatchsNegativesTrainAsOnTheCpu() {
    NamedTensors clicks = SparseTablesOnSparkTest.clicks(24);
    Trainer trainer =
        Trainer.of(Loss.inBatchSoftmax(), Optimizer.adagrad(0.05).epsilon(1e-3))
            .batchSize(12)
            .shards(2)
            .clipNorm(0.1);
    Network onCpu = SparseTablesOnSparkTest.towers(50, 4);
    Network local = onCpu.copy();
    Network onSpark = onCpu.copy();
    trainer.fit(onCpu, clicks);
    trainer.device(Device.cuda(0)).fit(local, clicks);
    SparkTrainer.of(trainer.device(Device.cuda(0)))
        .inputCols("user", "item")
        .fit(onSpark, Fits.frame(spark, clicks, 2));
    assertArrayEquals(Fits.weights(onCpu), Fits.weights(local), 1e-5f);
    assertArrayEquals(Fits.weights(onCpu), Fits.weights(onSpark), 1e-5f);
  }

  @Test
  void anImportedNetworkTrainsAsOnTheCpu() {
    Network own =
        Network.of(
            7, linear(Fits.WIDTH, 5, false), batchNorm(5), gelu(), layerNorm(5), linear(5, 3));
    OnnxModel model = OnnxModel.of(own, Tensor.zeros(1, Fits.WIDTH));
    Fits data = Fits.of(32);
    assertArrayEquals(
        data.local(Fits.trainer().batchSize(16).shards(2), model.toNetwork()),
        Fits.onSpark(
            SparkTrainer.of(onGpu().batchSize(16).shards(2)),
            model.toNetwork(),
            data.frame(spark, 2)),
        1e-4f);
  }

  @Test
  void residentAndStreamedShardsGiveTheLocalTrainersBits() {
    // Two windows, and a last step that leaves a shard out.
    Fits data = Fits.of(2 * 64 + 1);
    Trainer trainer = onGpu().batchSize(2).shards(2);
    float[] local = data.local(trainer, network());
    Dataset<Row> frame = data.frame(spark, 2);
    assertArrayEquals(local, Fits.onSpark(SparkTrainer.of(trainer), network(), frame));
    spark.conf().set(RESERVE, "1");
    assertArrayEquals(local, Fits.onSpark(SparkTrainer.of(trainer), network(), frame));
  }

  @Test
  void accumulatedBatchesAndLocalStepsGiveTheLocalTrainersBits() {
    Fits data = Fits.of(21);
    Trainer plain = Fits.trainer().batchSize(4).shards(2).epochs(1);
    for (Trainer trainer : List.of(plain.accumulate(2), plain.localSteps(3))) {
      float[] local = data.local(trainer.device(Device.cuda(0)), network());
      assertArrayEquals(data.local(trainer, network()), local, 1e-4f);
      assertArrayEquals(
          local,
          Fits.onSpark(
              SparkTrainer.of(trainer.device(Device.cuda(0))), network(), data.frame(spark, 2)));
    }
  }

  @Test
  void blockKernelsRunOnTheCardThatIsAskedFor() {
    DistributedFactory factory = DistributedTensor.on(spark, DType.F32).blockShape(3, 4);
    Network network = Network.of(1, linear(6, 2));
    List<float[]> results = new ArrayList<>();
    long before = Calls.here(1).launches();
    for (Device device : List.of(Device.CPU, Device.cuda(1))) {
      assertEquals(before, Calls.here(1).launches());
      DistributedTensor x = factory.device(device).randn(Rng.of(1), 5, 6).add(Tensor.ones(6));
      DistributedTensor tall = x.softmax(1).cumsum(0).inWholeRows().rechunk(2, 6).cache();
      DistributedTensor mixed =
          x.t().matmul(x).add(tall.t().matmul(tall)).add(x.variance(0)).add(x.argmax(0));
      DistributedTensor all =
          DistributedTensor.cat(List.of(mixed, x.indexSelect(0, Tensor.of(new long[] {4, 0}))))
              .reshape(6, 8)
              .narrow(1, 1, 6);
      results.add(all.predict(network).matmul(Tensor.ones(2)).collect().toFloatArray());
    }
    assertTrue(Calls.here(1).launches() > before);
    assertArrayEquals(results.get(0), results.get(1), 1e-4f);
  }

  @Test
  void aNetworkOnAGpuTrainsOnThatOneAndStaysThere() {
    Fits data = Fits.of(20);
    Network network = network().to(Device.cuda(1));
    Calls first = Calls.here(0);
    List<Calls> steps = new ArrayList<>();
    SparkTrainer.of(Fits.trainer().onStep(step -> steps.add(Calls.here(1))))
        .fit(network, data.frame(spark, 2));
    assertTrue(steps.get(1).launches() > steps.get(0).launches());
    assertEquals(0, Calls.here(0).since(first).launches());
    assertEquals(Device.cuda(1), network.device());
    assertArrayEquals(data.local(onGpu(), network()), Fits.weights(network));
  }

  @Test
  void aStepUploadsOnlyWeightsAndItsBatchOrRowNumbersAndWaitsOnce() {
    assertStepsCopy(16 * Long.BYTES);
    spark.conf().set(RESERVE, "1");
    assertStepsCopy(16 * (Fits.WIDTH * Float.BYTES + Double.BYTES));
  }

  private void assertStepsCopy(long batchBytes) {
    Device.cuda(0).emptyCache();
    long held = Calls.here(0).liveBytes();
    List<Calls> steps = new ArrayList<>();
    SparkTrainer.of(onGpu().onStep(step -> steps.add(Calls.here(0))))
        .maxWorkers(1)
        .fit(network(), Fits.of(48).frame(spark, 2));
    for (int step = 2; step < 6; step++) {
      Calls used = steps.get(step).since(steps.get(step - 1));
      assertEquals(WEIGHT_BYTES + batchBytes, used.uploadedBytes());
      // A kernel writes the sums to pinned memory, so no copy is queued for them.
      assertEquals(0, used.downloads());
      assertEquals(1, used.waits());
      assertEquals(0, used.allocations());
    }
    // The collector may free other tests' tensors meanwhile.
    assertTrue(Calls.here(0).liveBytes() <= held, Calls.here(0) + " after " + held);
  }

  @Test
  void aWorkerReplaysOneGraphForAllItsShardsAndTheBitsStayTheSame() {
    Network start =
        Network.of(7, linear(Fits.WIDTH, 5), batchNorm(5), tanh(), dropout(0.2), linear(5, 3));
    Fits data = Fits.of(96);
    Dataset<Row> frame = data.frame(spark, 2);
    // Three shards make two subtrees for one of two workers.
    for (int shards : List.of(3, 4)) {
      Trainer trainer = onGpu().shards(shards);
      float[] plain = Graphs.allowed(false, () -> data.local(trainer, start));
      for (int workers = 1; workers <= 2; workers++) {
        List<Calls> steps = new ArrayList<>();
        SparkTrainer counting =
            SparkTrainer.of(trainer.onStep(step -> steps.add(Calls.here(0)))).maxWorkers(workers);
        assertArrayEquals(plain, Graphs.allowed(false, () -> Fits.onSpark(counting, start, frame)));
        assertEquals(0, steps.get(11).since(steps.get(0)).replays());

        steps.clear();
        assertArrayEquals(plain, Graphs.allowed(true, () -> Fits.onSpark(counting, start, frame)));
        for (int step = 3; step < 12; step++) {
          Calls used = steps.get(step).since(steps.get(step - 1));
          assertEquals(workers, used.replays(), used.toString());
          assertEquals(0, used.launches());
          assertEquals(0, used.downloads());
          assertTrue(used.waits() <= workers, used.toString());
        }
      }
    }
    assertEquals(0, Calls.here(0).violations());
  }

  @Test
  void mixedPrecisionGivesTheLocalTrainersBits() {
    Fits data = Fits.of(32);
    data.assertSameBits(onGpu().precision(DType.BF16), network(), data.frame(spark, 2));
  }

  @Test
  void predictUploadsTheNetworkOnceForATask() {
    DistributedTensor rows =
        DistributedTensor.on(spark, DType.F32)
            .device(Device.cuda(0))
            .blockShape(1, Fits.WIDTH)
            .ones(40, Fits.WIDTH);
    Calls start = Calls.here(0);
    assertEquals(40, rows.collect().size(0));
    Calls before = Calls.here(0);
    long forRows = before.since(start).uploadedBytes();
    AtomicInteger tasks = new AtomicInteger();
    Fits.listen(
        spark,
        () -> assertEquals(40, rows.predict(network()).collect().size(0)),
        new SparkListener() {
          @Override
          public void onTaskEnd(SparkListenerTaskEnd end) {
            tasks.incrementAndGet();
          }
        });
    assertTrue(tasks.get() <= 10, tasks + " tasks");
    assertEquals(tasks.get() * WEIGHT_BYTES + forRows, Calls.here(0).since(before).uploadedBytes());
  }

  @Test
  void framesAndPipelinesUploadTheNetworkOnceForAnExecutor() {
    Dataset<Row> frame = Fits.of(48).frame(spark, 6);
    long rowBytes = 48 * Fits.WIDTH * Float.BYTES;
    assertEquals(
        WEIGHT_BYTES + rowBytes,
        uploadedFor(new NetworkTransformer(network()).setDevice("cuda").transform(frame)));

    KindlingSql.register(spark, "score", network(), Device.cuda(0));
    assertEquals(WEIGHT_BYTES + rowBytes, uploadedFor(frame.selectExpr("score(features)")));

    NeuralClassificationModel model =
        new NeuralClassifier().setInitialModel(network()).setEpochs(1).fit(frame);
    assertEquals(WEIGHT_BYTES + rowBytes, uploadedFor(model.setDevice("cuda").transform(frame)));
  }

  private static long uploadedFor(Dataset<Row> scored) {
    Calls before = Calls.here(0);
    assertEquals(48, scored.collectAsList().size());
    return Calls.here(0).since(before).uploadedBytes();
  }

  @Test
  void frozenWeightsGoUpOnce() {
    Network start = network();
    start.freeze("0");
    Fits data = Fits.of(48);
    List<Calls> steps = new ArrayList<>();
    SparkTrainer trainer =
        SparkTrainer.of(onGpu().onStep(step -> steps.add(Calls.here(0)))).maxWorkers(1);
    assertArrayEquals(
        data.local(onGpu(), start), Fits.onSpark(trainer, start, data.frame(spark, 2)));
    Calls used = steps.get(5).since(steps.get(1));
    long trained = (5 * 3 + 3) * Float.BYTES;
    assertEquals(4 * (trained + 16 * Long.BYTES), used.uploadedBytes());
  }

  @Test
  void validationAndEvaluationRunOnTheCardAndGiveTheLocalBits() {
    Fits data = Fits.of(20);
    Fits held = Fits.of(19);
    Trainer trainer = onGpu().shards(2).metrics(Metric.accuracy());
    SparkTrainer onSpark = SparkTrainer.of(trainer);
    assertEquals(
        Outcome.of(network(), net -> trainer.fit(net, data.named(), held.named())),
        Outcome.of(network(), net -> onSpark.fit(net, data.frame(spark, 2), held.frame(spark, 3))));
    List<Object> local = Outcome.figures(trainer.evaluate(network(), held.named()));
    Network onCard = network().to(Device.cuda(0));
    Calls before = Calls.here(0);
    assertEquals(local, Outcome.figures(onSpark.evaluate(onCard, held.frame(spark, 3))));
    assertTrue(
        Calls.here(0).since(before).uploadedBytes() > WEIGHT_BYTES + 19 * Fits.WIDTH * Float.BYTES);
    Dataset<Row> bad = held.frame(spark, 2).selectExpr("features", "3 label");
    assertEquals(
        "label 3 in column \"label\" is outside 0..2: the network has 3 outputs",
        assertThrows(DataException.class, () -> onSpark.evaluate(onCard, bad)).getMessage());
  }

  @Test
  void tasksThatShareACardLeaveHalfOfItFree() {
    // Of two shards of 3 MB, one may stay.
    long bytes = lastStep(onGpu().shards(2), 1500).liveBytes();
    assertTrue(bytes > 3_000_000 && bytes < 6_000_000, bytes + " bytes");
  }

  @Test
  void rowsMakeWayForAStepThatNeedsTheirMemory() {
    Loss greedy =
        (output, target) -> {
          Cuda.backend(0).allocate(DType.U8, 6_000_000);
          return Loss.crossEntropy().perExample(output, target);
        };
    Trainer trainer = Trainer.of(greedy, Optimizer.sgd(0.1)).device(Device.cuda(0)).shards(1);
    assertTrue(lastStep(trainer, 750).liveBytes() > 6_000_000);
  }

  /** The counts at the end of a fit on rows of 4,000 bytes. */
  private Calls lastStep(Trainer trainer, int rows) {
    List<Calls> steps = new ArrayList<>();
    SparkTrainer.of(trainer.epochs(1).batchSize(150).onStep(step -> steps.add(Calls.here(0))))
        .fit(
            Network.of(1, linear(1000, 2)),
            DistributedTensor.of(spark, Tensor.zeros(rows, 1000)),
            DistributedTensor.of(spark, Tensor.zeros(rows)));
    assertEquals(rows / 150, steps.size());
    return steps.get(steps.size() - 1);
  }

  @Test
  void aBadLabelOrIndexIsReportedAsOnTheCpuAndSpoilsNoLaterFit() {
    // A loss of the user's own leaves the labels for the card to check.
    Loss own = (output, target) -> Loss.crossEntropy().perExample(output, target);
    Loss gathers = (output, target) -> output.gather(1, target.unsqueeze(1)).squeeze(1);
    Loss ignoresWhatItGathers =
        (output, target) -> output.sum(1).reshape(gathers.perExample(output, target).shape());
    Dataset<Row> frame = spark.range(9).selectExpr("id features", "if(id = 7, 2, 0) digit");
    for (Loss loss : List.of(own, ignoresWhatItGathers, Loss.crossEntropy())) {
      assertEquals(failure(loss, Device.CPU, frame), failure(loss, Device.cuda(0), frame));
    }
    Fits data = Fits.of(20);
    // Three shards make two subtrees for one of the workers.
    data.assertSameBits(onGpu().shards(3), network(), data.frame(spark, 2));
  }

  @Test
  void trainCommandFitsAndScoresOnTheNamedCardAsOnTheCpu(@TempDir Path folder) throws IOException {
    Random random = new Random(1);
    List<String> lines = new ArrayList<>(List.of("signal,noise,label"));
    for (int row = 0; row < 100; row++) {
      lines.add((row % 2 + random.nextGaussian()) + "," + random.nextDouble() + "," + row % 2);
    }
    Path data = Files.write(folder.resolve("rows.csv"), lines);
    long held = MemoryStats.of(Device.cuda(1)).liveBytes();
    Calls before = Calls.here(1);
    train(data, "cuda:1", 1);
    long oneEpoch = Calls.here(1).since(before).downloadedBytes();
    Run gpu = train(data, "CUDA:1", 2);
    long perEpoch = Calls.here(1).since(before).downloadedBytes() - 2 * oneEpoch;

    // Steps queue no copies, so these bytes are an epoch's validation.
    assertTrue(perEpoch > 0, perEpoch + " bytes");
    // One validation comes before the fit, and two passes after it bring 20 rows of two logits.
    assertEquals(perEpoch + 2 * 20 * 2 * 4, oneEpoch - perEpoch);
    assertTrue(MemoryStats.of(Device.cuda(1)).liveBytes() <= held);
    Run cpu = train(data, "Cpu", 2);
    for (String figure : List.of("held-out accuracy", "held-out ROC AUC", "held-out PR AUC")) {
      assertEquals(cpu.figure(figure), gpu.figure(figure), 1e-3, figure);
    }
  }

  private static Run train(Path data, String device, int epochs) {
    return Run.of(
            "train",
            "--shards=1",
            "--hidden=4",
            "--epochs=" + epochs,
            "--batch-size=16",
            "--data=" + data,
            "--device=" + device)
        .succeeded();
  }

  private static String failure(Loss loss, Device device, Dataset<Row> frame) {
    SparkTrainer trainer =
        SparkTrainer.of(Trainer.of(loss, Optimizer.sgd(0.1)).device(device)).labelCol("digit");
    Network network = Network.of(1, linear(1, 2));
    return assertThrows(KindlingException.class, () -> trainer.fit(network, frame)).toString();
  }
}
