package kindling.spark.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Set;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.spark.Sessions;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.util.SizeEstimator;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

/** Which blocks are computed, how often, and that chains in strips give the local values. */
@Timeout(120)
class FusedOperationsTest {
  private static final List<Long> MADE = new CopyOnWriteArrayList<>();
  private static final List<Tensor> KEPT = new CopyOnWriteArrayList<>();
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Sessions.STRICT_KRYO);
  }

  /** 0 to 31, in blocks of two. */
  private static DistributedTensor watched() {
    MADE.clear();
    return DistributedTensor.on(spark, DType.I64)
        .blockShape(2)
        .generate(
            new long[] {32},
            (index, shape) -> {
              MADE.add(index.get(0));
              return Tensor.arange(2).add(2 * index.get(0));
            });
  }

  private static List<Long> made() {
    return MADE.stream().sorted().toList();
  }

  @Test
  void aSliceOrASelectionComputesOnlyTheBlocksThatItNeeds() {
    assertArrayEquals(new long[] {14, 16}, watched().mul(2).slice(0, 7, 9).collect().toLongArray());
    assertEquals(List.of(3L, 4L), made());
    assertArrayEquals(
        new long[] {30, 20, 10}, watched().slice(0, 30, 5, -10).collect().toLongArray());
    assertEquals(List.of(5L, 10L, 15L), made());
    assertArrayEquals(
        new long[] {31, 2},
        watched().indexSelect(0, Tensor.of(new long[] {31, 2})).collect().toLongArray());
    assertEquals(List.of(1L, 15L), made());
  }

  @Test
  void softmaxAndCumsumAlongACutAxisComputeTheirInputOnce() {
    int firstRdd = spark.sparkContext().newRddId();
    assertEquals(1, watched().to(DType.F64).softmax(0).sum().item(), 1e-12);
    assertEquals(16, MADE.size());
    assertEquals(496, watched().cumsum(0).max().item());
    assertEquals(16, MADE.size());
    Set<Integer> stored =
        JavaSparkContext.fromSparkContext(spark.sparkContext()).getPersistentRDDs().keySet();
    assertTrue(stored.stream().noneMatch(id -> id > firstRdd));
  }

  @Test
  void aValueThatAChainUsesTwiceIsComputedOnce() {
    DistributedTensor x = watched();
    assertEquals(10_416 + 496, x.mul(x).add(x).sum().item());
    assertEquals(16, MADE.size());
  }

  @Test
  void chainsInStripsGiveTheLocalValues() {
    Tensor near = Tensor.on(Device.CPU, DType.F64).randn(Rng.of(1), 1, 1500, 130);
    Tensor row = near.select(1, 0).squeeze(0);
    Tensor column = near.narrow(2, 0, 1);
    Tensor expected = near.mul(row).abs().add(near.sub(column).square()).sqrt();
    DistributedTensor x = DistributedTensor.of(spark, near, 1, 900, 100).mapBlocks(block -> block);
    DistributedTensor found = x.mul(row).abs().add(x.sub(column).square()).sqrt();
    assertArrayEquals(expected.toDoubleArray(), found.collect().toDoubleArray());
    for (int[] dims : new int[][] {{1}, {2}, {1, 2}}) {
      assertArrayEquals(
          expected.variance(dims, false).toDoubleArray(),
          found.variance(dims, false).collect().toDoubleArray(),
          1e-12);
    }
    assertArrayEquals(expected.amax(2).toDoubleArray(), found.amax(2).collect().toDoubleArray());
  }

  @Test
  void aFunctionMayKeepTheBlocksThatItSees() {
    DistributedTensor.ones(spark, 1000)
        .add(1)
        .mapBlocks(
            block -> {
              KEPT.addAll(List.of(block, block.add(1)));
              return block;
            })
        .add(5)
        .sum()
        .item();
    assertEquals(List.of(2000.0, 3000.0), KEPT.stream().map(block -> block.sum().item()).toList());
  }

  @Test
  void sparkSizesATensorByItsOwnElements() {
    List<Tensor> others = Stream.generate(() -> Tensor.zeros(100)).limit(1000).toList();
    assertTrue(SizeEstimator.estimate(others.get(500)) < 1000);
  }

  @Test
  void floatMomentsAreThoseOfTheValuesInDoubles() {
    Tensor near = Tensor.randn(Rng.of(1), 7, 9, 5).add(1e4);
    DistributedTensor far = DistributedTensor.of(spark, near, 5, 6, 3);
    for (int[] dims : new int[][] {{0}, {1}, {2}, {1, 2}, {0, 2}}) {
      Tensor wide = near.to(DType.F64);
      assertArrayEquals(
          wide.sum(dims, false).toFloatArray(), far.sum(dims, false).collect().toFloatArray());
      assertArrayEquals(
          wide.std(dims, false).toFloatArray(),
          far.std(dims, false).collect().toFloatArray(),
          2e-7f);
    }
    Tensor infinite = Tensor.of(new float[] {Float.POSITIVE_INFINITY, 1, 2, 3});
    assertEquals(Double.NaN, DistributedTensor.of(spark, infinite, 3).variance().item());
  }
}
