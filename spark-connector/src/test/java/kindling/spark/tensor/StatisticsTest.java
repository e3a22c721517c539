package kindling.spark.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.spark.Sessions;
import kindling.spark.tensor.internal.selection.RadixSelection;
import kindling.spark.tensor.internal.selection.TensorLanes;
import kindling.tensor.Histogram;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Quantiles and histograms. The local ones, which they must equal, are checked against PyTorch. */
class StatisticsTest {
  private static final double[] Q = {0.9, 0, 0.37, 0.5, 1};
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark = Sessions.shared();
  }

  private static void assertSame(Tensor expected, DistributedTensor found) {
    assertArrayEquals(expected.shape(), found.shape());
    assertArrayEquals(expected.toDoubleArray(), found.collect().toDoubleArray());
  }

  @Test
  void quantilesEqualTheLocalOnesWhateverTheBlocks() {
    Tensor local = Tensor.randn(Rng.of(1), 7, 6, 5);
    DistributedTensor x = DistributedTensor.of(spark, local, 4, 4, 5);
    assertSame(local.quantile(0.3), x.quantile(0.3));
    assertSame(local.quantile(Q, 1), x.quantile(Q, 1));
    assertSame(local.quantile(Q, -1, true), x.quantile(Q, -1, true));
    assertSame(local.quantile(new double[0], 0), x.quantile(new double[0], 0));
    Tensor wide = Tensor.randn(Rng.of(2), 3, 7000);
    assertSame(wide.quantile(Q, 0), DistributedTensor.of(spark, wide, 2, 7000).quantile(Q, 0));
  }

  /**
   * The small budget takes the columns in two batches, and each through several counting passes.
   */
  @Test
  void selectionFindsTheRanksOfASortAmongTiesInfinitiesAndCloseValues() {
    int rows = 400;
    long[] ranks = {399, 0, 200, 201};
    for (DType dtype : List.of(DType.F32, DType.F64)) {
      Tensor normal = Tensor.on(Device.CPU, dtype).randn(Rng.of(3), rows);
      List<Tensor> columns =
          List.of(
              normal,
              normal.round(),
              normal.round().reciprocal(),
              normal.mul(1e-5).sub(1),
              normal.maskedFill(normal.gt(2), Double.NaN),
              normal.mul(1e-42));
      DistributedTensor x = DistributedTensor.of(spark, Tensor.stack(columns, 1), 250, 4);
      Tensor found =
          RadixSelection.select(x.blocks(), new TensorLanes(x.grid, 0), dtype, ranks, 512);
      for (int column = 0; column < columns.size(); column++) {
        double[] sorted = Arrays.stream(columns.get(column).toDoubleArray()).sorted().toArray();
        double[] expected =
            IntStream.range(0, ranks.length)
                .mapToDouble(
                    i -> Double.isNaN(sorted[rows - 1]) ? Double.NaN : sorted[(int) ranks[i]] + 0.0)
                .toArray();
        assertArrayEquals(expected, found.select(1, column).toDoubleArray(), dtype + " " + column);
      }
    }
  }

  @Test
  void aHistogramsLastBinHoldsItsUpperEdge() {
    DistributedTensor x = DistributedTensor.on(spark, DType.I64).blockShape(4).arange(11);
    Histogram all = x.histogram(5);
    assertArrayEquals(new long[] {2, 2, 2, 2, 3}, all.counts().toLongArray());
    assertArrayEquals(new double[] {0, 2, 4, 6, 8, 10}, all.edges().toDoubleArray());
    assertArrayEquals(new long[] {2, 3}, x.histogram(2, 3, 7).counts().toLongArray());
    String message = assertThrows(KindlingException.class, () -> x.log().histogram(2)).getMessage();
    assertTrue(message.contains("not finite"), message);
  }
}
