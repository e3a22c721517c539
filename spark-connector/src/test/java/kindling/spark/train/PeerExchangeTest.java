package kindling.spark.train;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.relu;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import kindling.nn.Loss;
import kindling.nn.Network;
import kindling.optim.Optimizer;
import kindling.spark.Sessions;
import kindling.tensor.Tensor;
import kindling.train.History;
import kindling.train.Timing;
import kindling.train.Trainer;
import org.apache.spark.TaskContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Seven simulated executors, which add gradients and pass weights on among themselves. */
@Timeout(120)
class PeerExchangeTest {
  private static final int EXECUTORS = 7;
  private static final AtomicInteger CALLS = new AtomicInteger();
  private static volatile CountDownLatch gate;
  private static SparkSession context;

  private final Fits data = Fits.of(140);
  private final SparkSession spark = context.newSession();

  @BeforeAll
  static void start() {
    context =
        Sessions.of("local[" + EXECUTORS + "]", Map.of("spark.kindling.simulateExecutors", "true"));
  }

  @AfterAll
  static void stop() {
    context.stop();
  }

  private static Network wide() {
    return Network.of(1, linear(Fits.WIDTH, 100), relu(), linear(100, 300), relu(), linear(300, 3));
  }

  private static long bytes(Network network) {
    return network.parameters().values().stream().mapToLong(Tensor::nbytes).sum();
  }

  private static Trainer trainer() {
    return Fits.trainer().batchSize(28).shards(EXECUTORS);
  }

  /** The steps' timings, of a fit that has given the bits of a local one. */
  @CanIgnoreReturnValue
  private List<Timing> fit(Trainer local, Trainer onSpark, Network start) {
    Network network = start.copy();
    History history = SparkTrainer.of(onSpark).fit(network, data.frame(spark, 3));
    assertArrayEquals(data.local(local, start), Fits.weights(network));
    return history.stepTimings();
  }

  private static Timing last(List<Timing> steps) {
    return steps.get(steps.size() - 1);
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 7, 14})
  void theDriverSendsTheWeightsOnceAndGetsOneGradient(int shards) {
    Trainer trainer = trainer().shards(shards);
    Timing step = last(fit(trainer, trainer, wide()));
    assertEquals(bytes(wide()), step.weightBytes());
    assertEquals(bytes(wide()) + 2 * Double.BYTES, step.gradientBytes());
  }

  @Test
  void frozenWeightsLeaveTheDriverOnce() {
    Network start = wide();
    start.freeze("2.*");
    long frozen = (100 + 1) * 300 * Float.BYTES;
    List<Timing> steps = fit(trainer(), trainer(), start);
    assertEquals(bytes(start), steps.get(0).weightBytes());
    assertEquals(bytes(start) - frozen, last(steps).weightBytes());
  }

  @Test
  void aSettingKeepsTheStar() {
    spark.conf().set("spark.kindling.peers", false);
    assertEquals(EXECUTORS * bytes(wide()), last(fit(trainer(), trainer(), wide())).weightBytes());
  }

  @Test
  void accumulatedBatchesAndLocalStepsAreOneExchange() {
    for (Trainer trainer :
        List.of(
            trainer().accumulate(3),
            trainer().localSteps(3),
            trainer().localSteps(2).accumulate(2).clipNorm(0.5))) {
      assertEquals(
          2, (double) last(fit(trainer, trainer, wide())).bytesSent() / bytes(wide()), 0.1);
    }
  }

  @Test
  void anySizesAndValidationsGiveTheLocalBits() {
    Fits.assertSameBitsWhateverTheSizes(spark, 5);
    SparseTablesOnSparkTest.assertSameOnSpark(
        spark,
        Trainer.of(Loss.inBatchSoftmax(), Optimizer.adam(0.05)).batchSize(32).shards(5).epochs(2),
        SparseTablesOnSparkTest.towers(50, 4));
  }

  /** The copies of the weights that the driver sends in the end, after damage early in the fit. */
  private long copiesAfter(Runnable damage) {
    Trainer damaging =
        trainer()
            .onStep(
                step -> {
                  if (step.number() == 4) {
                    damage.run();
                  }
                });
    return last(fit(trainer(), damaging, wide())).weightBytes() / bytes(wide());
  }

  @Test
  void aConnectionThatEndsBetweenStepsIsMadeAgain() {
    assertEquals(1, copiesAfter(() -> assertTrue(LinkCutter.cut(false))));
  }

  @Test
  void anExecutorOutOfReachLeadsBackToTheStarWithoutADeadline() {
    spark.conf().set("spark.kindling.stepDeadline", "10min");
    assertEquals(EXECUTORS, copiesAfter(LinkCutter::closePort));
  }

  @Test
  void aSilentLinkLeadsBackToTheStar() {
    spark.conf().set("spark.kindling.stepDeadline", "1s");
    assertEquals(EXECUTORS, copiesAfter(() -> assertTrue(LinkCutter.cut(true))));
  }

  @Test
  void theOthersGoOnAmongThemselvesWithoutAStalledWorker() {
    spark.conf().set("spark.kindling.stepDeadline", "1s");
    Loss stalling =
        (output, target) -> {
          if (TaskContext.get() != null && CALLS.incrementAndGet() == 3 * EXECUTORS + 2) {
            DisturbedFitTest.pass(gate);
          }
          return Loss.crossEntropy().perExample(output, target);
        };
    CALLS.set(0);
    gate = new CountDownLatch(1);
    Trainer trainer =
        Trainer.of(stalling, Optimizer.adam(0.01)).epochs(2).batchSize(28).shards(EXECUTORS);
    Trainer releasing =
        trainer.onStep(
            step -> {
              if (step.number() == 8) {
                gate.countDown();
              }
            });
    assertEquals(bytes(wide()), fit(trainer, releasing, wide()).get(6).weightBytes());
  }
}
