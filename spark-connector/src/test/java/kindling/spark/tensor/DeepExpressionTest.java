package kindling.spark.tensor;

import static kindling.spark.tensor.internal.operations.TensorParts.expressionOf;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.lang.ref.Reference;
import java.lang.ref.WeakReference;
import java.nio.file.Path;
import java.util.Collections;
import java.util.HashMap;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.IntStream;
import kindling.KindlingException;
import kindling.spark.Sessions;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.tensor.Tensor;
import org.apache.spark.SparkException;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;
import scala.Option;

/** Expressions of more operations than an RDD's lineage can hold. */
@Timeout(120)
class DeepExpressionTest {
  private static final Tensor START = Tensor.of(new double[] {3, -1, 4, 1, -5, 9});
  private static final AtomicInteger SOURCE_READS = new AtomicInteger();
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Sessions.STRICT_KRYO);
  }

  private static DistributedTensor source() {
    SOURCE_READS.set(0);
    return DistributedTensor.of(spark, START, 3)
        .mapBlocks(
            block -> {
              SOURCE_READS.incrementAndGet();
              return block;
            });
  }

  private static DistributedTensor decayed(DistributedTensor start, int rounds) {
    DistributedTensor u = start;
    for (int round = 0; round < rounds; round++) {
      u = u.mul(.999).add(.001);
    }
    return u;
  }

  private static double[] expected(int rounds) {
    double[] values = START.toDoubleArray();
    for (int round = 0; round < rounds; round++) {
      for (int i = 0; i < values.length; i++) {
        values[i] = values[i] * .999 + .001;
      }
    }
    return values;
  }

  /** As when every executor dies. */
  private static void loseAllBlocks() {
    JavaSparkContext.fromSparkContext(spark.sparkContext())
        .getPersistentRDDs()
        .values()
        .forEach(rdd -> rdd.unpersist(true));
  }

  @Test
  void aCachedLoopComputesEachRoundOnceOnAShortLineageAndSurvivesALoss() {
    DistributedTensor u = source();
    for (int round = 1; round <= 100; round++) {
      DistributedTensor previous = u;
      u = decayed(u, 1).cache();
      assertArrayEquals(expected(round), u.collect().toDoubleArray());
      previous.unpersist();
      assertTrue(u.lineage.rdd().toDebugString().lines().count() < 100);
    }
    assertEquals(2, SOURCE_READS.get());
    u.unpersist();
    assertArrayEquals(expected(100), u.collect().toDoubleArray());
    loseAllBlocks();
    System.gc();
    assertArrayEquals(expected(101), decayed(u, 1).collect().toDoubleArray());
    assertEquals(4, SOURCE_READS.get());
  }

  @Test
  void anExpressionThatWasNeverCachedComputes() {
    assertArrayEquals(expected(500), decayed(source(), 500).collect().toDoubleArray());
    assertEquals(2, SOURCE_READS.get());
  }

  @Test
  void anOperandThatEachRoundUsesTwiceDoesNotDoubleTheWork() {
    DistributedTensor u = source();
    for (int round = 0; round < 50; round++) {
      u = u.add(u).div(2);
    }
    assertArrayEquals(START.toDoubleArray(), u.collect().toDoubleArray());
  }

  @Test
  void aTaskReadsFewLargeBlocksAtOnce() {
    DistributedTensor large = DistributedTensor.ones(spark, 1L << 30);
    DistributedTensor u = large;
    for (int round = 0; round < 100; round++) {
      u = large.add(u);
      assertTrue(expressionOf(u).step.size().readBytes() < 128 << 20);
    }
  }

  @Test
  void aChainOfShufflesComputes() {
    DistributedTensor u = source();
    for (int round = 0; round < 26; round++) {
      u = u.rechunk(6).rechunk(3);
    }
    assertArrayEquals(START.toDoubleArray(), u.collect().toDoubleArray());
  }

  @Test
  void aCatOfManyTensorsComputes() {
    DistributedTensor one = DistributedTensor.ones(spark, 1);
    assertEquals(300, DistributedTensor.cat(Collections.nCopies(300, one)).sum().item());
  }

  @Test
  void anRddThatMeetsALossSaysWhatToDoAndWorksAgainAfterThat() {
    DistributedTensor u = decayed(source(), 60);
    JavaPairRDD<BlockIndex, Tensor> blocks = u.blocks();
    loseAllBlocks();
    String message = assertThrows(SparkException.class, blocks::count).getMessage();
    assertTrue(message.contains("take the RDD, frame or matrix from the tensor again"), message);
    assertEquals(6, u.toFrame("row", "value").count());
    assertEquals(2, blocks.count());
  }

  @Test
  void aReplayStartsFromACheckpoint(@TempDir Path folder) {
    DistributedTensor u = decayed(source(), 40).cache();
    spark.sparkContext().checkpointDir_$eq(Option.empty());
    String message = assertThrows(KindlingException.class, u::checkpoint).getMessage();
    assertTrue(message.contains("setCheckpointDir"), message);

    spark.sparkContext().setCheckpointDir(folder.toString());
    DistributedTensor later = decayed(u.checkpoint(), 60);
    assertArrayEquals(expected(100), later.collect().toDoubleArray());
    loseAllBlocks();
    assertArrayEquals(expected(100), later.collect().toDoubleArray());
    assertArrayEquals(expected(40), u.collect().toDoubleArray());
    assertEquals(2, SOURCE_READS.get());
  }

  @Test
  void aCacheThatTheUserHoldsStaysBehindASnapshot() {
    DistributedTensor x = source().cache();
    assertArrayEquals(expected(60), decayed(x, 60).collect().toDoubleArray());
    System.gc();
    assertArrayEquals(expected(0), x.collect().toDoubleArray());
    assertEquals(2, SOURCE_READS.get());
  }

  /** Spark frees the blocks of an RDD that nothing refers to. */
  @Test
  void noOperationKeepsItsInputsRddInTheExpression() {
    Random random = new Random(5);
    Map<Expression, Reference<Lineage>> inputs = new HashMap<>();
    IntStream.range(0, Chain.STEPS)
        .forEach(
            kind -> {
              Chain fresh = new Chain(spark, random, null, null, "").fresh(4, 5);
              Chain cached = new Chain(spark, random, fresh.far().cache(), fresh.near(), "");
              inputs.put(
                  expressionOf(cached.step(kind).far()), new WeakReference<>(cached.far().lineage));
            });
    System.gc();
    inputs.forEach((result, input) -> assertNull(input.get(), result.toString()));
  }
}
