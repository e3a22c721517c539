package kindling.spark.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.SplittableRandom;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.nn.Layers;
import kindling.nn.Network;
import kindling.spark.Sessions;
import kindling.spark.tensor.internal.fusion.BlockKernel;
import kindling.spark.tensor.internal.fusion.RecordedBlock;
import kindling.tensor.Autograd;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.ValueAndGrad;
import org.apache.spark.SparkEnv;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.serializer.SerializerInstance;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import scala.reflect.ClassTag;

/** Gradients through distributed tensors, against those through local ones. */
@Timeout(120)
class DistributedGradientsTest {
  private static final AtomicInteger CALLS = new AtomicInteger();
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Sessions.STRICT_KRYO);
  }

  private static Tensor normal(long seed, long... shape) {
    return Tensor.on(Device.CPU, DType.F64).randn(Rng.of(seed), shape);
  }

  private static void assertClose(Tensor expected, Tensor found, String what) {
    assertArrayEquals(expected.shape(), found.shape(), what);
    double scale =
        Arrays.stream(expected.toDoubleArray())
            .map(Math::abs)
            .filter(Double::isFinite)
            .max()
            .orElse(0);
    assertArrayEquals(expected.toDoubleArray(), found.toDoubleArray(), 1e-9 * (1 + scale), what);
  }

  private static void assertRefused(String part, Executable call) {
    String message = assertThrows(KindlingException.class, call).getMessage();
    assertTrue(message.contains(part), message);
  }

  private static DistributedTensor counted(DistributedTensor x) {
    return x.mapBlocks(
        block -> {
          CALLS.incrementAndGet();
          return block.tanh();
        });
  }

  @Test
  void randomExpressionsGiveTheLocalGradients() {
    for (int trial = 0; trial < Integer.getInteger("trials", Chain.STEPS); trial++) {
      Random random = new Random(new SplittableRandom(trial).nextLong());
      Chain chain =
          Chain.startRecorded(spark, random)
              .step(trial % Chain.STEPS)
              .step(random.nextInt(Chain.STEPS));
      String story = trial + ": " + chain.story();
      assertEquals(chain.near().requiresGrad(), chain.far().requiresGrad(), story);
      if (!chain.near().requiresGrad()) {
        continue;
      }
      Tensor upstream = normal(trial, chain.near().shape());
      chain.near().backward(upstream);
      chain.far().backward(upstream);
      for (Chain.Leaf leaf : chain.leaves()) {
        Tensor found = Tensor.zerosLike(leaf.near());
        found = leaf.far().hasGrad() ? found.add(leaf.far().grad().collect()) : found;
        found = leaf.operand().hasGrad() ? found.add(leaf.operand().grad()) : found;
        assertClose(
            leaf.near().hasGrad() ? leaf.near().grad() : Tensor.zerosLike(found), found, story);
      }
    }
  }

  @Test
  void reductionsAlongCutAxesKeepTheLocalRulesForZerosTiesAndMasks() {
    double masked = Double.NEGATIVE_INFINITY;
    Tensor near =
        Tensor.of(new double[] {0, 2, 3, 3, 3, 5, 5, 5, 5, 5, 0, 1, 0, 4, 2}, 3, 5).requireGrad();
    Tensor mask = Tensor.of(new double[] {masked, masked, 0, 0, 0});
    DistributedTensor far = DistributedTensor.of(spark, near, 3, 2).requireGrad();
    near.prod(1)
        .add(near.amax(1))
        .add(near.std(1))
        .add(near.add(mask).logsumexp(1))
        .square()
        .sum()
        .backward();
    far.prod(1)
        .add(far.amax(1))
        .add(far.std(1))
        .add(far.add(mask).logsumexp(1))
        .square()
        .sum()
        .backward();
    assertClose(near.grad(), far.grad().collect(), "all four");
  }

  @Test
  void gradientsAddUpAndReachBehindALocalOperand() {
    Tensor values = normal(1, 7, 3);
    DistributedTensor u = DistributedTensor.of(spark, values, 2, 3).requireGrad();
    Tensor log = normal(2, 3).requireGrad();
    Tensor scale = log.exp();
    u.mul(scale).add(scale).sum().backward();
    assertClose(values.sum(0).add(7).mul(scale.detach()), log.grad(), "through exp");
    u.square().sum().backward();
    assertClose(values.mul(2).add(scale.detach()), u.grad().collect(), "the sum of two passes");
    assertArrayEquals(u.blockShape(), u.grad().blockShape());
    u.zeroGrad();
    assertEquals(0, u.grad().abs().sum().item());
    assertFalse(Autograd.noGrad(() -> u.mul(2)).requiresGrad());
    assertFalse(u.detach().exp().requiresGrad());
  }

  @Test
  void passesOnSeveralThreadsAllCount() {
    DistributedTensor x = DistributedTensor.ones(spark, 2).requireGrad();
    Stream.generate(
            () ->
                CompletableFuture.runAsync(
                    () -> x.sum().backward(), work -> new Thread(work).start()))
        .limit(4)
        .toList()
        .forEach(CompletableFuture::join);
    assertArrayEquals(new float[] {4, 4}, x.grad().collect().toFloatArray());
  }

  @Test
  void theFunctionalFormsStoreNothing() {
    Tensor values = normal(1, 5, 2);
    DistributedTensor x = DistributedTensor.of(spark, values, 2, 2);
    ValueAndGrad<DistributedTensor> found =
        DistributedAutograd.valueAndGrad(x, point -> point.square().sum());
    assertEquals(values.square().sum().item(), found.value().item(), 1e-12);
    assertClose(values.mul(2), found.grad().collect(), "valueAndGrad");
    assertFalse(x.requiresGrad());

    Tensor w = normal(2, 2).requireGrad();
    DistributedTensor inner = x.matmul(w);
    DistributedTensor unused = x.requireGrad();
    List<DistributedTensor> gradients =
        DistributedAutograd.grad(inner.square().sum(), List.of(inner, unused));
    assertClose(values.matmul(w.detach()).mul(2), gradients.get(0).collect(), "by a result");
    assertEquals(0, gradients.get(1).abs().sum().item());
    assertClose(values.sum(0), DistributedAutograd.grad(inner.sum(), w), "by a local tensor");
    assertFalse(w.hasGrad() || x.hasGrad());
  }

  @Test
  void aPassComputesEachBlockOnceAndKeepsOnlyTheGradient() {
    Tensor near = normal(1, 8, 3).requireGrad();
    Tensor weight = normal(2, 3, 3).requireGrad();
    Tensor shared = near.tanh().matmul(weight.detach()).tanh();
    shared.sub(shared.mean(0)).square().softmax(0).mul(shared).sum().backward();

    DistributedTensor x = DistributedTensor.of(spark, near, 2, 3).requireGrad();
    DistributedTensor y = counted(counted(x).matmul(weight));
    int firstRdd = spark.sparkContext().newRddId();
    CALLS.set(0);
    y.sub(y.mean(0)).square().softmax(0).mul(y).sum().backward();
    assertEquals(2 * 4, CALLS.get());
    assertClose(near.grad(), x.grad().collect(), "x");
    Set<Integer> stored =
        JavaSparkContext.fromSparkContext(spark.sparkContext()).getPersistentRDDs().keySet();
    assertEquals(1, stored.stream().filter(id -> id > firstRdd).count());
  }

  @Test
  void aDeepExpressionHasItsGradient() {
    DistributedTensor x = DistributedTensor.of(spark, normal(1, 4), 2).requireGrad();
    DistributedTensor y = x;
    for (int round = 0; round < 100; round++) {
      y = y.add(y).mul(0.51);
    }
    y.sum().backward();
    assertClose(
        normal(1, 4).fillInPlace(Math.pow(1.02, 100)), x.grad().collect(), "1.02 to the 100th");
  }

  @Test
  void aRecordedBlockThatWasSerializedStillGivesItsGradient() {
    Tensor values = normal(1, 3);
    BlockKernel<Tensor> kernel = (number, blocks) -> blocks[0].sin();
    SerializerInstance kryo = SparkEnv.get().serializer().newInstance();
    ClassTag<RecordedBlock> tag = ClassTag.apply(RecordedBlock.class);
    RecordedBlock back =
        kryo.deserialize(
            kryo.serialize(RecordedBlock.of(kernel, 0, new Tensor[] {values}), tag), tag);
    assertClose(values.cos(), back.gradient(kernel, 0, 0, Tensor.onesLike(values)), "cos");
  }

  @Test
  void whatHasNoGradientIsRefused() {
    DistributedTensor x = DistributedTensor.ones(spark, 4, 2);
    assertRefused("has no gradient history", () -> x.sum().backward());
    assertRefused("floating-point", () -> x.to(DType.I32).requireGrad());
    x.requireGrad();
    assertRefused("has no gradient; call requireGrad()", x::grad);
    assertRefused("more than one element", () -> x.exp().backward());
    assertRefused("the output's shape", () -> x.exp().backward(Tensor.ones(2)));
    assertRefused("use detach()", () -> x.exp().requireGrad(false));
    DistributedTensor scores = x.predict(Network.of(1, Layers.linear(2, 1)));
    assertRefused(
        "predict of a distributed tensor has no gradient",
        () -> scores.sum().add(x.sum()).backward());
    assertRefused("qr of a distributed tensor has no gradient", x::qr);
    assertFalse(x.hasGrad());
  }
}
