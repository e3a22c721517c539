package kindling.spark.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.KindlingException;
import kindling.io.Safetensors;
import kindling.spark.Sessions;
import kindling.spark.io.internal.BucketFileSystem;
import kindling.tensor.Tensor;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.mllib.linalg.Matrices;
import org.apache.spark.mllib.linalg.Matrix;
import org.apache.spark.mllib.linalg.Vectors;
import org.apache.spark.mllib.linalg.distributed.BlockMatrix;
import org.apache.spark.mllib.linalg.distributed.IndexedRow;
import org.apache.spark.mllib.linalg.distributed.IndexedRowMatrix;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import scala.Tuple2;

/** The ways in and out: frames, MLlib's matrices and files. It runs under Java serialization. */
class ConversionsTest {
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark = Sessions.shared();
    spark.conf().set("spark.sql.shuffle.partitions", "3");
  }

  private static DistributedTensor counting(long rows, long columns) {
    return DistributedTensor.arange(spark, rows * columns).reshape(rows, columns).rechunk(2, 2);
  }

  private static void assertSameTensor(Tensor expected, DistributedTensor found) {
    assertEquals(expected.toString(), found.collect().toString());
  }

  private static void assertRefused(String part, Executable call) {
    String message = assertThrows(KindlingException.class, call).getMessage();
    assertTrue(message.contains(part), message);
  }

  @Test
  void aColumnKeepsItsValuesAndTakesTheOrderAskedFor() {
    Dataset<Row> frame =
        spark
            .range(0, 3, 1, 5)
            .selectExpr("-id `a.key`", "array(array(id, 9007199254740993)) cell");
    long big = 9007199254740993L;
    assertSameTensor(
        Tensor.of(new long[] {0, big, 1, big, 2, big}, 3, 1, 2),
        DistributedTensor.ofColumn(frame, "CELL"));
    assertSameTensor(
        Tensor.of(new long[] {2, big, 1, big, 0, big}, 3, 1, 2),
        DistributedTensor.ofColumn(frame, "cell", "a.key"));
    assertArrayEquals(
        new long[] {0, 0, 0}, DistributedTensor.ofColumn(frame.limit(0), "cell").shape());
  }

  @Test
  void framesHoldEachRowWithItsNumber() {
    Tensor values = Tensor.arange(12).reshape(3, 2, 2);
    for (Tensor x :
        List.of(values.to(DType.F32), values.gt(4).flatten(1), values.to(DType.I32).flatten())) {
      Dataset<Row> frame =
          DistributedTensor.of(
                  spark, x, LongStream.range(0, x.dim()).map(axis -> 1 + axis % 2).toArray())
              .toFrame("i", "x");
      assertSameTensor(x, DistributedTensor.ofColumn(frame, "x"));
    }
    Dataset<Row> vectors = counting(3, 3).toVectorFrame("i", "x");
    assertArrayEquals(
        new double[] {6, 7, 8}, vectors.where("i = 2").head().<Vector>getAs("x").toArray());
    assertSameTensor(
        counting(3, 3).to(DType.F64).collect(), DistributedTensor.ofColumn(vectors, "x"));
  }

  @Test
  void aBadRowIsRefusedByItsNumber() {
    Dataset<Row> frame =
        spark
            .range(0, 6, 1, 2)
            .selectExpr(
                "if(id = 4, null, id) gap",
                "array_repeat(1, if(id < 3, 2, 1)) later",
                "array_repeat(1, if(id = 1, 3, 2)) odd",
                "array(array(1), array(1, 2)) uneven",
                "'a' text");
    assertRefused(
        "row 5: column \"gap\" holds a null", () -> DistributedTensor.ofColumn(frame, "gap"));
    assertRefused(
        "row 4: column \"later\" is [1], and earlier rows are [2]",
        () -> DistributedTensor.ofColumn(frame, "later"));
    assertRefused("row 2: column \"odd\" is [3]", () -> DistributedTensor.ofColumn(frame, "odd"));
    assertRefused(
        "row 1: column \"uneven\" holds arrays of 1 and of 2",
        () -> DistributedTensor.ofColumn(frame, "uneven"));
    assertRefused("holds string", () -> DistributedTensor.ofColumn(frame, "text"));
    assertRefused("there is no column \"x\"", () -> DistributedTensor.ofColumn(frame, "x"));
  }

  @Test
  void mllibSeesTheSameMatrix() {
    DistributedTensor x = counting(3, 5).to(DType.F64);
    BlockMatrix blocks = x.toBlockMatrix();
    blocks.validate();
    assertEquals(13, blocks.toLocalMatrix().apply(2, 3));
    assertSameTensor(
        x.collect(), DistributedTensor.of(spark, x.toIndexedRowMatrix().toBlockMatrix(2, 4)));
    assertSameTensor(x.collect(), DistributedTensor.of(spark, blocks.toIndexedRowMatrix()));
  }

  @Test
  void whatAnMllibMatrixLacksIsZeroAndWhatItRepeatsIsRefused() {
    JavaSparkContext context = JavaSparkContext.fromSparkContext(spark.sparkContext());
    Tuple2<Tuple2<Object, Object>, Matrix> corner =
        new Tuple2<>(new Tuple2<>(0, 0), Matrices.ones(2, 2));
    DistributedTensor sparse =
        DistributedTensor.of(
            spark, new BlockMatrix(context.parallelize(List.of(corner)).rdd(), 2, 2, 4, 4));
    assertEquals(0.25, sparse.mean().item());
    assertEquals(20, sparse.add(1).sum().item());
    IndexedRow row = new IndexedRow(1, Vectors.dense(1, 2));
    assertRefused(
        "appears twice at [1, 0]",
        DistributedTensor.of(
                    spark, new IndexedRowMatrix(context.parallelize(List.of(row, row)).rdd()))
                .add(1)
            ::collect);
  }

  @Test
  void aSavedTensorComesBackAndAFaultyFolderIsNamed(@TempDir Path folder) throws IOException {
    DistributedTensor x = counting(3, 3).to(DType.BF16);
    String path = folder.toString();
    x.save(folder.toUri().toString());
    assertSameTensor(x.collect(), DistributedTensor.load(spark, path));
    assertArrayEquals(
        new long[] {6, 7},
        Safetensors.read(folder.resolve("block-1-0.safetensors")).get("block").toLongArray());
    assertRefused("holds a tensor already", () -> x.save(path));

    Safetensors.write(folder.resolve("block-1-0.safetensors"), Map.of("block", Tensor.ones(2)));
    assertRefused(
        "block [1, 0] of [3, 3] in blocks of [2, 2] has shape [2], not [1, 2]",
        DistributedTensor.load(spark, path)::collect);
    Files.delete(folder.resolve("block-1-0.safetensors"));
    assertRefused("block-1-0.safetensors is missing", DistributedTensor.load(spark, path)::collect);
    Files.writeString(folder.resolve("tensor.json"), "{\"formatVersion\": 2}");
    assertRefused("has format version 2", () -> DistributedTensor.load(spark, path));
  }

  @Test
  void aSaveThatFailsLeavesNoTensor(@TempDir Path folder) {
    DistributedTensor broken = counting(3, 3).mapBlocks(block -> block.reshape(2, 2));
    assertRefused("reshape", () -> broken.save(folder.toString()));
    assertRefused("tensor.json is missing", () -> DistributedTensor.load(spark, folder.toString()));
    counting(3, 3).save(folder.toString());
  }

  @Test
  void aSaveIsRefusedWhileAnotherWritesToTheFolder(@TempDir Path folder) {
    String path = folder.resolve("modèle 模型 12:00 100% %41 a+b [1]{c,d}*?#").toString();
    counting(3, 3)
        .mapBlocks(
            block -> {
              if (TaskContext.get() != null) {
                assertRefused(
                    "another save is writing",
                    () -> DistributedTensor.zeros(spark, 3, 3).save(path));
              }
              return block;
            })
        .save(path);
    assertSameTensor(counting(3, 3).collect(), DistributedTensor.load(spark, "file://" + path));
  }

  @Test
  void blocksOfTwoSavesAreNeverMixed(@TempDir Path folder) throws IOException {
    counting(3, 3).save(folder + "/a");
    counting(3, 3).neg().save(folder + "/b");
    Files.delete(folder.resolve("a/block-1-0.safetensors"));
    Files.copy(
        folder.resolve("b/block-1-0.safetensors"), folder.resolve("a/block-1-0.safetensors"));
    assertRefused("is from another save", DistributedTensor.load(spark, folder + "/a")::collect);
  }

  @Test
  void aPlainPathIsOnTheDefaultFileSystemWhichTasksReachWithTheSessionsSettings(
      @TempDir Path store, @TempDir Path local) throws Exception {
    DistributedTensor x = counting(3, 3);
    x.save(local + "/old");
    try (var ignored =
        BucketFileSystem.mount(spark, Map.of("fs.defaultFS", "bucket:///", "bucket.root", store))) {
      x.save("/new");
      assertTrue(Files.exists(store.resolve("new/block-1-1.safetensors")));
      assertSameTensor(x.collect(), DistributedTensor.load(spark, "/new"));
      assertRefused(
          "write file:" + local + "/old", () -> DistributedTensor.load(spark, local + "/old"));
      assertSameTensor(x.collect(), DistributedTensor.load(spark, "file:" + local + "/old"));
    }
  }

  @Test
  void aFolderThatExecutorsDoNotShareIsRefused(@TempDir Path driver, @TempDir Path executor)
      throws Exception {
    try (var ignored =
        BucketFileSystem.mount(spark, Map.of("bucket.root", driver, "bucket.taskRoot", executor))) {
      assertRefused("every executor share", () -> counting(3, 3).save("bucket:///x"));
    }
    assertArrayEquals(new String[0], driver.resolve("x").toFile().list());
    assertArrayEquals(new String[0], executor.toFile().list());
  }

  @Test
  void aFolderOfFormatOneOpens() {
    assertSameTensor(
        Tensor.of(new float[] {0, 1, 2, 3, 4, 5}, 3, 2),
        DistributedTensor.load(spark, "src/test/resources/kindling/spark/tensor/format-1"));
  }
}
