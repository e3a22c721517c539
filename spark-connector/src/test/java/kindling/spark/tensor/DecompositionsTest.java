package kindling.spark.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.spark.Sessions;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.lineage.Repartitioning;
import kindling.spark.tensor.internal.operations.Derivation;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;

/** Factors of distributed matrices, against matrices that were built from known factors. */
@Timeout(120)
class DecompositionsTest {
  private static final TensorFactory DOUBLES = Tensor.on(Device.CPU, DType.F64);
  private static SparkSession spark;

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Sessions.STRICT_KRYO);
  }

  private static void assertClose(Tensor expected, Tensor found, double tolerance) {
    assertArrayEquals(expected.shape(), found.shape());
    assertArrayEquals(expected.toDoubleArray(), found.toDoubleArray(), tolerance);
  }

  private static void assertRefused(String part, Executable call) {
    String message = assertThrows(KindlingException.class, call).getMessage();
    assertTrue(message.contains(part), message);
  }

  private static Tensor withSingularValues(long rows, long columns, double... values) {
    Tensor left = DOUBLES.randn(Rng.of(1), rows, values.length).qr().q();
    return left.mul(Tensor.of(values))
        .matmul(DOUBLES.randn(Rng.of(2), columns, values.length).qr().q().t());
  }

  private static void assertFactors(Tensor matrix, DistributedSvd svd, double... values) {
    Tensor u = svd.u().collect();
    Tensor vh = svd.vh().collect();
    assertClose(Tensor.of(values), svd.s(), 1e-12);
    assertClose(DOUBLES.eye(values.length), u.t().matmul(u), 1e-12);
    assertClose(DOUBLES.eye(values.length), vh.matmul(vh.t()), 1e-12);
    assertClose(u.mul(svd.s()), matrix.matmul(vh.t()), 1e-12);
  }

  @Test
  void qrIsOrthonormalAndTriangularInAnyBlocksAndAtAnyRank() {
    for (long[] sizes : new long[][] {{22, 4, 5, 4}, {9, 4, 2, 3}, {3, 4, 2, 4}}) {
      Tensor matrix = withSingularValues(sizes[0], sizes[1], 3, 1e-9);
      DistributedQr qr = DistributedTensor.of(spark, matrix, sizes[2], sizes[3]).qr();
      Tensor q = qr.q().collect();
      assertClose(matrix, q.matmul(qr.r()), 1e-14);
      assertClose(DOUBLES.eye(q.size(1)), q.t().matmul(q), 1e-14);
      assertClose(qr.r().triu(), qr.r(), 0);
    }
  }

  @Test
  void qrHasTheSameBitsInAnyPartitions() {
    DistributedTensor x =
        DistributedTensor.on(spark, DType.F32).blockShape(3, 3).randn(Rng.of(1), 50, 3);
    BlockRuns other = new BlockRuns(17, 2);
    DistributedTensor moved =
        Derivation.shuffled(
            List.of(x),
            x.grid,
            other,
            x.dtype(),
            built -> Repartitioning.inRuns(built.get(0), other));
    assertClose(x.qr().q().collect(), moved.qr().q().collect(), 0);
  }

  @Test
  void svdFindsTinyValuesOfTallAndWideMatrices() {
    Tensor tall = withSingularValues(30, 4, 5, 1, 1e-10);
    assertFactors(tall, DistributedTensor.of(spark, tall, 7, 4).svd(), 5, 1, 1e-10, 0);
    assertFactors(tall.t(), DistributedTensor.of(spark, tall.t(), 3, 8).svd(2), 5, 1);
  }

  @Test
  void randomizedSvdFindsTheLeadingValues() {
    double[] falling = IntStream.range(0, 25).mapToDouble(i -> Math.pow(0.3, i)).toArray();
    Tensor matrix = withSingularValues(40, 30, falling);
    DistributedSvd svd = DistributedTensor.of(spark, matrix, 20, 30).randomizedSvd(3, 1, Rng.of(1));
    assertFactors(matrix, svd, 1, 0.3, 0.09);
    assertFactors(
        matrix,
        DistributedTensor.of(spark, matrix, 20, 20).randomizedSvd(3, 1, Rng.of(1)),
        1,
        0.3,
        0.09);
    Tensor steep = withSingularValues(40, 30, 1e30, 1e28, 1e26).to(DType.F32);
    Tensor found = DistributedTensor.of(spark, steep, 20, 30).randomizedSvd(3, 2, Rng.of(1)).s();
    assertClose(Tensor.ones(3), found.div(Tensor.of(new float[] {1e30f, 1e28f, 1e26f})), 1e-3);
  }

  @Test
  void leastSquaresSolvesNearlyCollinearFloatColumnsOfAnyScale() {
    // Whole numbers, so that y is exact in F32.
    Tensor base = Tensor.on(Device.CPU, DType.F32).randint(Rng.of(1), -50_000, 50_000, 400);
    Tensor nudge = Tensor.on(Device.CPU, DType.F32).randint(Rng.of(2), -1, 2, 400);
    Tensor tiny = Tensor.on(Device.CPU, DType.F32).randint(Rng.of(3), -9, 10, 400);
    Tensor x = Tensor.stack(List.of(base, base.add(nudge), tiny.mul(0x1p-30)), 1);
    Tensor y = base.mul(2).sub(base.add(nudge).mul(3)).add(tiny);
    Tensor found = DistributedTensor.of(spark, x, 90, 3).lstsq(y);
    assertClose(
        Tensor.of(new float[] {2, -3, 1}),
        found.mul(Tensor.of(new float[] {1, 1, 0x1p-30f})),
        1e-5);
  }

  @Test
  void dependentColumnsGiveTheShortestSolution() {
    Tensor a = Tensor.randn(Rng.of(1), 50);
    Tensor b = Tensor.randn(Rng.of(2), 50);
    DistributedTensor x =
        DistributedTensor.of(spark, Tensor.stack(List.of(a, b, a.add(b), a.mul(0)), 1), 9, 2);
    DistributedTensor y =
        DistributedTensor.of(spark, Tensor.stack(List.of(a.mul(3), a.add(b).mul(3)), 1), 7, 1);
    assertClose(Tensor.of(new float[] {2, 1, -1, 1, 1, 2, 0, 0}, 4, 2), x.lstsq(y), 1e-5);
    DistributedTensor wide =
        DistributedTensor.of(spark, Tensor.of(new double[] {1, 2, 2, 2, 4, 4}, 2, 3), 1, 2);
    assertClose(
        Tensor.of(new double[] {1, 2, 2}), wide.lstsq(Tensor.of(new double[] {9, 18})), 1e-12);
  }

  @Test
  void dependentColumnsInUnlikeUnitsKeepTheFit() {
    Tensor z = Tensor.randn(Rng.of(1), 200, 3);
    Tensor x =
        z.indexSelect(1, Tensor.of(new long[] {0, 1, 1, 2, 2}))
            .mul(Tensor.of(new float[] {1e-3f, 3e6f, 4e6f, 3e-2f, 4e-2f}));
    Tensor found = DistributedTensor.of(spark, x, 70, 5).lstsq(z.sum(1));
    Tensor shortest = Tensor.of(new float[] {1e3f, 1.2e-7f, 1.6e-7f, 12, 16});
    assertClose(Tensor.ones(5), found.div(shortest), 1e-5);
  }

  @Test
  void pcaFindsTheAxesOfDataFarFromZero() {
    // Spread along (3, 4) / 5 by ±10, and along (-4, 3) / 5 by ±5.
    Tensor points = Tensor.of(new float[] {6, 8, -6, -8, -4, 3, 4, -3}, 4, 2);
    DistributedTensor x = DistributedTensor.of(spark, points.add(1e6), 3, 1);
    Pca pca = x.pca(2);
    assertClose(Tensor.of(new float[] {1e6f, 1e6f}), pca.mean(), 0);
    assertClose(Tensor.of(new float[] {0.6f, 0.8f, 0.8f, -0.6f}, 2, 2), pca.components(), 1e-6);
    assertClose(Tensor.of(new double[] {200.0 / 3, 50.0 / 3}), pca.explainedVariance(), 1e-5);
    assertClose(Tensor.of(new double[] {0.8, 0.2}), pca.explainedVarianceRatio(), 1e-6);
    assertClose(
        Tensor.of(new float[] {10, 0, -10, 0, 0, -5, 0, 5}, 4, 2),
        pca.transform(x).collect(),
        1e-5);

    Tensor wide = Tensor.cat(List.of(points, Tensor.zeros(4, 1100)), 1);
    Pca first = DistributedTensor.of(spark, wide).pca(1);
    assertClose(
        Tensor.of(new float[] {0.6f, 0.8f, 0}, 1, 3), first.components().narrow(1, 0, 3), 1e-6);
    assertEquals(0.8, first.explainedVarianceRatio().item(), 1e-6);
  }

  @Test
  void einsumGivesTheLocalValuesAndGradients() {
    for (String equation : List.of("bij,bkj->bik", "iij,kli->kj", "abc,abc->a")) {
      Tensor a = DOUBLES.randn(Rng.of(1), 3, 3, 3).requireGrad();
      Tensor b = DOUBLES.randn(Rng.of(2), 3, 3, 3);
      DistributedTensor far = DistributedTensor.of(spark, a, 2, 3, 2).requireGrad();
      Tensor expected = Tensor.einsum(equation, a, b);
      DistributedTensor found = DistributedTensor.einsum(equation, far, b);
      assertClose(expected, found.collect(), 1e-13);
      expected.square().sum().backward();
      found.square().sum().backward();
      assertClose(a.grad(), far.grad().collect(), 1e-11);
    }
  }

  @Test
  void badMatricesAreRefused() {
    DistributedTensor x = DistributedTensor.ones(spark, 6, 2);
    assertRefused("qr: [12]: needs a matrix", () -> x.flatten().qr());
    assertRefused("floating-point", () -> x.to(DType.I32).svd());
    assertRefused("k is 3, and must be from 1 to 2", () -> x.svd(3));
    assertRefused("as many rows", () -> x.lstsq(Tensor.ones(5)));
    assertRefused("at most 4096", () -> DistributedTensor.ones(spark, 9000, 5000).svd());
    assertRefused("column 0 holds NaN or an infinity", () -> x.div(0.0).pca(1));
    assertRefused("lstsq: the values hold NaN", () -> x.div(0.0).lstsq(Tensor.ones(6)));
  }
}
