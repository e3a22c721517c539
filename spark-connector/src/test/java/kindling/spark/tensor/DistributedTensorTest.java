package kindling.spark.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.holdenkarau.spark.testing.JavaRDDComparisons;
import com.holdenkarau.spark.testing.SharedJavaSparkContext;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.DTypeException;
import kindling.Layout;
import kindling.ShapeException;
import kindling.spark.Sessions;
import kindling.tensor.Tensor;
import org.apache.spark.SparkConf;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import scala.Option;
import scala.Tuple2;

class DistributedTensorTest extends SharedJavaSparkContext {
  private SparkSession spark;

  @Override
  public SparkConf conf() {
    return Sessions.conf("local[2]", Sessions.KRYO)
        .set("spark.driver.maxResultSize", "32m")
        .set("spark.kryoserializer.buffer.max", "1m")
        .set("spark.rpc.message.maxSize", "2");
  }

  @BeforeEach
  void start() {
    Sessions.stopShared();
    runBefore();
    spark = SparkSession.builder().getOrCreate();
  }

  @AfterAll
  static void stop() {
    runAfterClass();
  }

  private static Tensor counting(long... shape) {
    return Tensor.of(LongStream.range(0, Layout.of(shape).count()).toArray()).reshape(shape);
  }

  private static void assertRefused(String part, Executable call) {
    String message = assertThrows(ShapeException.class, call).getMessage();
    assertTrue(message.contains(part), message);
  }

  @Test
  void blocksTileTheTensorAndTheLastOnesAreShort() {
    JavaRDD<String> blocks =
        DistributedTensor.of(spark, counting(3, 3), 2, 2)
            .blocks()
            .map(b -> b._1() + " " + b._2().dim() + "d " + Arrays.toString(b._2().toLongArray()));
    JavaRDD<String> expected =
        jsc()
            .parallelize(
                List.of(
                    "[0, 0] 2d [0, 1, 3, 4]",
                    "[0, 1] 2d [2, 5]",
                    "[1, 0] 2d [6, 7]",
                    "[1, 1] 2d [8]"));
    assertEquals(Option.empty(), JavaRDDComparisons.compareRDD(expected, blocks));
  }

  @Test
  void anyShapeInAnyBlocksComesBackUnchanged() {
    Random random = new Random(1);
    for (int trial = 0; trial < 30; trial++) {
      int rank = random.nextInt(5);
      long[] shape = random.longs(rank, 0, 6).toArray();
      long[] blockShape = random.longs(rank, 1, 7).toArray();
      Tensor tensor = counting(shape).transpose(0, -1);
      Tensor back = DistributedTensor.of(spark, tensor, blockShape).collect();
      assertArrayEquals(tensor.shape(), back.shape());
      assertArrayEquals(tensor.toLongArray(), back.toLongArray());
    }
  }

  @Test
  void everyDtypeIsKept() {
    for (DType dtype : DType.values()) {
      DistributedTensor distributed = DistributedTensor.of(spark, counting(2).to(dtype), 1);
      Tensor back = distributed.collect();
      assertEquals(dtype, distributed.dtype());
      assertEquals(dtype, back.dtype());
      assertArrayEquals(new long[] {0, 1}, back.toLongArray());
    }
  }

  @Test
  void aScalarIsOneBlockAndAnEmptyTensorIsNone() {
    DistributedTensor scalar = DistributedTensor.of(spark, Tensor.scalar(2.5));
    assertEquals(List.of(BlockIndex.of()), scalar.blocks().keys().collect());
    assertEquals(0, scalar.collect().dim());
    assertEquals(2.5, scalar.collect().item());

    DistributedTensor empty = DistributedTensor.of(spark, Tensor.zeros(0, 3));
    assertEquals(0, empty.blocks().count());
    assertArrayEquals(new long[] {0, 3}, empty.collect().shape());
  }

  @Test
  void defaultBlocksAreWholeRowsAndMayExceedSparksBuffers() {
    Tensor tensor = counting(300, 64, 64);
    DistributedTensor distributed = DistributedTensor.of(spark, tensor);
    assertArrayEquals(new long[] {240, 64, 64}, distributed.blockShape());
    assertArrayEquals(tensor.toLongArray(), distributed.collect().toLongArray());
  }

  @Test
  void aBlockShapeIsCutToTheTensor() {
    assertArrayEquals(
        new long[] {2, 3},
        DistributedTensor.of(spark, counting(4, 3), 2, Long.MAX_VALUE).blockShape());
  }

  @Test
  void laterWritesDoNotReachTheBlocks() {
    Tensor tensor = counting(3);
    DistributedTensor distributed = DistributedTensor.of(spark, tensor);
    tensor.fillInPlace(9);
    distributed.blocks().foreach(block -> block._2().fillInPlace(8));
    assertArrayEquals(new long[] {0, 1, 2}, distributed.collect().toLongArray());
  }

  @Test
  void gradientHistoryStaysBehind() {
    assertFalse(DistributedTensor.of(spark, Tensor.ones(2).requireGrad()).collect().requiresGrad());
  }

  @Test
  void likeTensorsJoinWithoutAShuffle() {
    JavaPairRDD<BlockIndex, Tensor> sums =
        DistributedTensor.of(spark, counting(5, 1), 2, 1)
            .blocks()
            .join(DistributedTensor.of(spark, Tensor.ones(5, 1), 2, 1).blocks())
            .mapValues(pair -> pair._1().add(pair._2()));
    assertFalse(sums.toDebugString().contains("+-"), sums.toDebugString());
    assertEquals(15, sums.values().map(block -> block.sum().item()).reduce(Double::sum));
    assertEquals(5, sums.lookup(BlockIndex.of(2, 0)).get(0).item());
  }

  @Test
  void aBadBlockShapeIsRefusedAtTheCall() {
    Tensor tensor = counting(4, 4);
    assertRefused("[2] does not suit [4, 4]", () -> DistributedTensor.of(spark, tensor, 2));
    assertRefused("[2, 0] does not suit", () -> DistributedTensor.of(spark, tensor, 2, 0));
    Tensor huge = Tensor.scalar(1).expand(100_000, 100_000);
    assertRefused("10000000000 blocks", () -> DistributedTensor.of(spark, huge, 1, 1));
    assertRefused("over 1 GiB", () -> DistributedTensor.of(spark, huge, 50_000, 50_000));
  }

  /** Four F32 elements in blocks of two. */
  private DistributedTensor declared(List<Map.Entry<Integer, Tensor>> blocks) {
    return DistributedTensor.on(spark, DType.F32)
        .blockShape(2)
        .ofBlocks(
            jsc()
                .parallelizePairs(
                    blocks.stream()
                        .map(block -> new Tuple2<>(BlockIndex.of(block.getKey()), block.getValue()))
                        .toList()),
            4);
  }

  @Test
  void collectNamesAFaultyBlock() {
    Map.Entry<Integer, Tensor> first = Map.entry(0, Tensor.ones(2));
    String second = "block [1] of [4] in blocks of [2] ";
    assertRefused(second + "is missing", declared(List.of(first))::collect);
    assertRefused(
        "block [0] of [4] in blocks of [2] appears twice",
        declared(List.of(first, first, Map.entry(1, Tensor.ones(2))))::collect);
    assertRefused(
        second + "has shape [1], not [2]",
        declared(List.of(first, Map.entry(1, Tensor.ones(1))))::collect);
    assertRefused(
        "block [2] is outside", declared(List.of(first, Map.entry(2, Tensor.ones(2))))::collect);
    DistributedTensor mixed = declared(List.of(first, Map.entry(1, counting(2))));
    assertEquals(
        "ofBlocks: " + second + "is I64, not F32",
        assertThrows(DTypeException.class, mixed::collect).getMessage());
  }

  @Test
  void collectRefusesWhatTheDriverCannotTake() {

    assertRefused(
        "takes 40000000 bytes, and spark.driver.maxResultSize is 33554432",
        DistributedTensor.zeros(spark, 10_000, 1000)::collect);

    assertRefused("4398046511104 elements", DistributedTensor.zeros(spark, 1L << 40, 4)::collect);
  }

  @Test
  void blockIndicesSortRowMajorAndCountAxesFromEitherEnd() {
    assertTrue(BlockIndex.of(0, 9).compareTo(BlockIndex.of(1, 0)) < 0);
    assertEquals(7, BlockIndex.of(3, 7).get(-1));
    assertRefused("has no axis 2", () -> BlockIndex.of(3, 7).get(2));
    assertRefused("negative", () -> BlockIndex.of(-1));
  }
}
