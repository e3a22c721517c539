package kindling.spark.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.reflect.Method;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.backend.cpu.threads.Threads;
import kindling.nn.Layers;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.spark.Sessions;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.lineage.Repartitioning;
import kindling.spark.tensor.internal.operations.Derivation;
import kindling.spark.train.SparkTrainer;
import kindling.tensor.ArithmeticOps;
import kindling.tensor.ComparisonOps;
import kindling.tensor.MathOps;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.TrigonometricOps;
import kindling.tensor.ValueAndGrad;
import kindling.train.Trainer;
import org.apache.spark.Dependency;
import org.apache.spark.ShuffleDependency;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.rdd.RDD;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.LongAccumulator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import scala.jdk.javaapi.CollectionConverters;

/** Each operation against the local one. Kryo refuses here whatever is not registered. */
class OperationsTest {
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Sessions.STRICT_KRYO);
  }

  private static void assertClose(
      Tensor expected, DistributedTensor found, double tolerance, String what) {
    assertEquals(
        expected.dtype() + Arrays.toString(expected.shape()),
        found.dtype() + Arrays.toString(found.shape()),
        what);
    double scale =
        Arrays.stream(expected.toDoubleArray())
            .map(Math::abs)
            .filter(Double::isFinite)
            .max()
            .orElse(0);
    assertArrayEquals(
        expected.toDoubleArray(), found.collect().toDoubleArray(), tolerance * (1 + scale), what);
  }

  private static void assertRefused(String part, Executable call) {
    String message = assertThrows(KindlingException.class, call).getMessage();
    assertTrue(message.contains(part), message);
  }

  private static DistributedTensor normal(long seed, long[] shape, long... block) {
    return DistributedTensor.on(spark, DType.F64).blockShape(block).randn(Rng.of(seed), shape);
  }

  @Test
  void randomChainsEqualTheLocalResult() {
    for (int trial = 0; trial < Integer.getInteger("trials", 2 * Chain.STEPS); trial++) {
      Random random = new Random(new SplittableRandom(trial).nextLong());
      Chain chain =
          Chain.start(spark, random).step(trial % Chain.STEPS).step(random.nextInt(Chain.STEPS));
      assertClose(chain.near(), chain.far(), 1e-11, trial + ": " + chain.story());
    }
  }

  @Test
  void everyLocalElementwiseOperationIsHereWithItsMeaning() throws ReflectiveOperationException {
    Tensor a = Tensor.of(new float[] {0.5f, -1.5f, 2, 3}, 2, 2);
    Tensor b = Tensor.of(new int[] {2, 3});
    DistributedTensor far = DistributedTensor.of(spark, a, 1, 2);
    List<Tensor> expected = new ArrayList<>();
    List<DistributedTensor> found = new ArrayList<>();
    for (Class<?> family :
        List.of(ArithmeticOps.class, MathOps.class, TrigonometricOps.class, ComparisonOps.class)) {
      for (Method local : family.getMethods()) {
        Tensor operand = local.getName().equals("prelu") ? b.to(DType.F32) : b;
        Object[] arguments =
            Arrays.stream(local.getParameterTypes())
                .map(
                    type ->
                        type == Tensor.class
                            ? operand
                            : type == long.class ? (Object) 2L : (Object) 1.5)
                .toArray();
        Tensor near = (Tensor) local.invoke(a, arguments);
        DistributedTensor result =
            (DistributedTensor)
                DistributedTensor.class
                    .getMethod(local.getName(), local.getParameterTypes())
                    .invoke(far, arguments);
        assertEquals(near.dtype(), result.dtype(), local.toString());
        expected.add(near);
        found.add(result);
      }
    }
    assertClose(Tensor.cat(expected), DistributedTensor.cat(found), 0, "all, joined");
  }

  @Test
  void factoriesGiveTheLocalValuesWhateverTheBlocks() {
    Rng near = Rng.of(7);
    Rng far = Rng.of(7);
    DistributedFactory factory = DistributedTensor.on(spark, DType.F32).blockShape(2, 3);
    assertClose(Tensor.randn(near, 5, 7), factory.randn(far, 5, 7), 0, "randn");
    assertClose(Tensor.rand(near, 5, 7), factory.rand(far, 5, 7), 0, "the next draw");
    assertClose(Tensor.eye(5, 4), factory.eye(5, 4), 0, "eye");
    assertClose(
        Tensor.full(new long[] {3, 4}, 2.5), factory.full(new long[] {3, 4}, 2.5), 0, "full");
    assertClose(
        Tensor.arange(9, -4, -3),
        DistributedTensor.on(spark, DType.I64).blockShape(2).arange(9, -4, -3),
        0,
        "arange");
    assertClose(
        Tensor.of(new float[] {0, 0, 1}, 3, 1),
        factory.generate(
            new long[] {3, 1}, (index, shape) -> Tensor.full(shape, (double) index.get(0))),
        0,
        "generate");
  }

  @Test
  void sizesMayPassTwoToThe31() {
    DistributedTensor numbers =
        DistributedTensor.arange(spark, 6_000_000_000L).reshape(-1, 1024).mul(2);
    assertArrayEquals(new long[] {5_859_375, 1024}, numbers.shape());
    Tensor last = numbers.blocks().lookup(BlockIndex.of(6103, 0)).get(0);
    assertEquals(11_999_999_998L, last.flatten().select(0, -1).toLongArray()[0]);
  }

  private static int shuffles(RDD<?> rdd) {
    int count = 0;
    for (Dependency<?> dependency : CollectionConverters.asJava(rdd.dependencies())) {
      count += (dependency instanceof ShuffleDependency ? 1 : 0) + shuffles(dependency.rdd());
    }
    return count;
  }

  /** Spark numbers its shuffles, so this also counts those of jobs that pass through the driver. */
  private static int shufflesOf(DistributedTensor x) {
    int before = spark.sparkContext().newShuffleId();
    int inLineage = shuffles(x.blocks().rdd());
    return Math.max(inLineage, spark.sparkContext().newShuffleId() - before - 1);
  }

  @Test
  void likeBlocksSmallSidesAndGramProductsAreNotShuffled() {
    DistributedTensor x = normal(1, new long[] {40, 6}, 4, 6);
    DistributedTensor y = normal(2, new long[] {40, 6}, 4, 6).to(DType.F32);
    assertEquals(
        0,
        shufflesOf(
            x.mul(y).add(Tensor.ones(6)).tanh().sub(x.mean(1, true)).reshape(40, 2, 3).softmax(2)));
    assertEquals(0, shufflesOf(x.t().matmul(x)));
    assertEquals(0, shufflesOf(x.t().matmul(x.sum(1))));
    assertEquals(0, shufflesOf(x.matmul(Tensor.ones(6, 2).to(DType.F64))));
    assertEquals(1, shufflesOf(x.rechunk(5, 2)));
    assertEquals(1, shufflesOf(x.variance(0)));
  }

  @Test
  void aLongInnerDimensionIsSplit() {
    DistributedTensor a = normal(1, new long[] {4, 35}, 2, 2);
    DistributedTensor b = normal(2, new long[] {35, 3}, 2, 2);
    assertEquals(2, shufflesOf(a.matmul(b)));
    assertClose(a.collect().matmul(b.collect()), a.matmul(b), 1e-13, "in parts");
  }

  @Test
  void aGramProductHasTheSameBitsInAnyPartitions() {
    DistributedTensor x = normal(1, new long[] {111, 3}, 3, 3).to(DType.F32);
    BlockRuns other = new BlockRuns(37, 4);
    DistributedTensor moved =
        Derivation.shuffled(
            List.of(x),
            x.grid,
            other,
            x.dtype(),
            built -> Repartitioning.inRuns(built.get(0), other));
    Tensor gram = x.t().matmul(x).collect();
    assertClose(gram, moved.t().matmul(moved), 0, "in runs of 4");
    assertClose(gram, moved.t().matmul(x), 0, "across spreads");
    DistributedTensor ones = DistributedTensor.on(spark, DType.F32).blockShape(2, 3).ones(2000, 3);
    assertClose(Tensor.full(new long[] {3, 3}, 2000), ones.t().matmul(ones), 0, "1000 blocks");
  }

  @Test
  void reductionsAreStableAndInventNoValues() {
    DistributedTensor parts =
        DistributedTensor.cat(
            Stream.of(new float[] {-3, -2}, new float[0], new float[] {-5})
                .map(part -> DistributedTensor.of(spark, Tensor.of(part), 2))
                .toList());
    assertEquals(-2, parts.max().item());
    assertEquals(-5, parts.min().item());
    assertEquals(-10f / 3, parts.mean().item());
    DistributedTensor large = parts.add(1e7);
    assertEquals(7f / 3, large.variance().item(), 1e-6);
    assertEquals(1e7 - 2, large.logsumexp().item());
    assertEquals(1 / (1 + Math.exp(-1) + Math.exp(-3)), large.softmax(0).max().item(), 1e-7);
    assertEquals(Double.NEGATIVE_INFINITY, parts.div(0.0).logsumexp().item());
    assertEquals(2, parts.add(4).sqrt().argmax().item());
    assertClose(Tensor.full(new long[] {3}, 1 / 3.0), parts.add(-1e30).softmax(0), 1e-7, "masked");
    assertClose(
        Tensor.full(new long[] {3}, Double.NaN),
        parts.add(2).reciprocal().softmax(0),
        0,
        "infinity");
  }

  @Test
  void aLookupInASmallTableMakesBlocksOfASensibleSize() {
    Tensor ids = Tensor.on(Device.CPU, DType.I64).zeros(1_000_000);
    assertArrayEquals(
        new long[] {491_520, 4},
        DistributedTensor.ones(spark, 3, 4).indexSelect(0, ids).blockShape());
  }

  @Test
  void badCallsAreRefusedOnTheDriver() {
    DistributedTensor x = normal(1, new long[] {4, 6}, 2, 2);
    assertRefused("add: [4, 6] and [4]: sizes 6 and 4", () -> x.add(Tensor.ones(4)));
    assertRefused("matmul: [4, 6] x [4, 6]: inner sizes 6 and 4 differ", () -> x.matmul(x));
    assertRefused("sum: [4, 6] has no dimension 2", () -> x.sum(2));
    assertRefused("reshape: [4, 6]", () -> x.reshape(5, -1));
    assertRefused("cannot take 7 of the 6", () -> x.topk(7));
    assertRefused("index 4 is out of range", () -> x.indexSelect(0, Tensor.of(new long[] {4})));
    assertRefused("cat: [4, 6] and [6, 4]", () -> DistributedTensor.cat(List.of(x, x.t())));
    assertRefused("argmax", () -> x.gt(0).argmax(0));
    assertRefused("mean", () -> x.to(DType.I64).mean());
    assertRefused("mapBlocks: block [", () -> x.mapBlocks(block -> block.sum(0)).collect());
  }

  @Test
  void aCachedTensorIsComputedOnceUntilItIsDropped() {
    LongAccumulator calls = spark.sparkContext().longAccumulator();
    DistributedTensor x =
        DistributedTensor.on(spark, DType.F32)
            .blockShape(2)
            .ones(4)
            .mapBlocks(
                block -> {
                  calls.add(1);
                  return block;
                })
            .cache();
    assertEquals(8, x.zipBlocks(DistributedTensor.ones(spark, 4), Tensor::add).sum().item());
    assertEquals(4, x.sum().item());
    assertEquals(2, calls.value());
    x.unpersist();
    assertEquals(4, x.sum().item());
    assertEquals(4, calls.value());
  }

  @Test
  void gradientsOverBlocksAreThoseOfTheWhole() {
    DistributedTensor x = normal(1, new long[] {23, 4}, 5, 3);
    DistributedTensor y = normal(2, new long[] {23}, 7);
    Map<String, Tensor> point = Map.of("w", normal(3, new long[] {4}).collect());
    BlockPairLoss loss = (p, rows, labels) -> rows.matmul(p.get("w")).sub(labels).square().sum();
    ValueAndGrad<Map<String, Tensor>> found = x.valueAndGrad(point, y, loss);
    Tensor residual = x.collect().matmul(point.get("w")).sub(y.collect());
    assertEquals(residual.square().sum().item(), found.value().item(), 1e-10);
    assertArrayEquals(
        x.collect().t().matmul(residual).mul(2).toDoubleArray(),
        found.grad().get("w").toDoubleArray(),
        1e-10);
    assertEquals(
        x.sum().item(),
        x.valueAndGrad(Map.of("s", Tensor.scalar(2)), (p, block) -> block.mul(p.get("s")).sum())
            .grad()
            .get("s")
            .item(),
        1e-5);
  }

  @Test
  void aNetworkTrainsOnAndScoresAnyBlocks(@TempDir Path folder) {
    DistributedTensor x = normal(1, new long[] {23, 4}, 5, 3);
    Network network = Network.of(1, Layers.linear(4, 2));
    Network twin = network.copy();
    Trainer trainer = Trainer.of(Loss.crossEntropy(), Optimizer.sgd(0.1)).batchSize(8).shards(2);
    DistributedTensor y = x.narrow(1, 0, 2).argmax(1);
    SparkTrainer.of(trainer.checkpoints(folder, 2)).fit(network, x, y, x, y);
    trainer.fit(twin, x.collect(), y.collect());
    assertClose(twin.predict(x.collect()), x.predict(network), 0, "logits");
    assertEquals(23, SparkTrainer.of(trainer).evaluate(network, x, y).examples());
  }

  @Test
  void varianceFarFromZeroIsAsExactAsNearIt() {
    Tensor near = Tensor.on(Device.CPU, DType.F64).randint(Rng.of(3), -64, 64, 1000).div(64);
    double expected = near.variance().item();
    DistributedTensor far = DistributedTensor.of(spark, near.add(1e12), 70);
    assertEquals(expected, far.variance().item(), 1e-14);
    assertEquals(Math.sqrt(expected), far.std(0).item(), 1e-14);
  }

  @Test
  void kernelsInATaskUseOnlyItsCpus() {
    BlockFunction limit = block -> Tensor.onesLike(block).mul(Threads.limit());
    DistributedTensor made =
        DistributedTensor.on(spark, DType.F32)
            .generate(new long[] {1}, (index, shape) -> limit.apply(Tensor.ones(shape)));
    assertEquals(1, made.item());
    assertEquals(1, DistributedTensor.of(spark, Tensor.ones(1)).mapBlocks(limit).item());
    assertEquals(1, made.cache().blocks().map(block -> Threads.limit()).first());
    int later =
        JavaSparkContext.fromSparkContext(spark.sparkContext())
            .parallelize(List.of(0), 1)
            .map(unused -> Threads.limit())
            .first();
    assertEquals(Threads.limit(), later);
  }
}
