package kindling.spark.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.io.IOException;
import java.util.List;
import java.util.Map;
import kindling.backend.cpu.simd.Provider;
import kindling.spark.Sessions;
import kindling.tensor.Tensor;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import scala.Tuple2;

/** Distributed tensors on executors in JVMs of their own. */
@Timeout(300)
class ExecutorsIT {
  private static final Tensor MATRIX = Tensor.of(new float[] {1, 2, 3, 4, 5, 6}, 2, 3);

  @Test
  void theOneJarIsAllThatExecutorsNeed() throws IOException {
    try (SparkSession spark = Sessions.cluster(Map.of())) {
      Tensor back = DistributedTensor.of(spark, MATRIX.t(), 2, 1).collect();
      assertArrayEquals(new long[] {3, 2}, back.shape());
      assertArrayEquals(new float[] {1, 4, 2, 5, 3, 6}, back.toFloatArray());
      DistributedTensor x = DistributedTensor.of(spark, MATRIX, 1, 2).add(MATRIX).div(2);
      assertArrayEquals(
          new float[] {14, 46, 32, 109}, x.matmul(x.t()).cumsum(1).collect().toFloatArray());
    }
  }

  @Test
  @Tag("jvms")
  void executorsComputeOnBlocksAndShuffleThemUnderKryo() throws IOException {
    try (SparkSession spark = Sessions.clusterWithTestClasses(Sessions.KRYO)) {
      DistributedTensor columns = DistributedTensor.of(spark, MATRIX, 2, 1);
      Tensor gram =
          columns
              .blocks()
              .mapToPair(b -> new Tuple2<>(BlockIndex.of(0, 0), b._2().matmul(b._2().t())))
              .reduceByKey((a, b) -> a.add(b))
              .values()
              .collect()
              .get(0);
      assertArrayEquals(new float[] {14, 32, 32, 77}, gram.toFloatArray());

      assertEquals(
          List.of(true, true, true), columns.blocks().map(b -> Provider.isVector()).collect());
      assertFalse(
          columns
              .blocks()
              .map(b -> ClassLoader.getSystemResource("kindling/tensor/Tensor.class") != null)
              .first(),
          "an executor had Kindling before it fetched spark.jars");
    }
  }
}
