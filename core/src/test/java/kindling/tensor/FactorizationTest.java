package kindling.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.function.Supplier;
import kindling.DType;
import kindling.DataException;
import kindling.Device;
import kindling.ShapeException;
import kindling.backend.Scope;
import kindling.backend.cpu.threads.Threads;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** QR, SVD, eigenvectors and linear systems, at sizes that cross their blocks and on hard input. */
class FactorizationTest {
  private static final TensorFactory DOUBLES = Tensor.on(Device.CPU, DType.F64);

  private static Tensor random(long... shape) {
    return DOUBLES.randn(Rng.of(31 * shape[0] + shape[shape.length - 1]), shape);
  }

  private static Tensor wide(Tensor x) {
    return x.to(DType.F64);
  }

  private static double tolerance(Tensor a) {
    return a.dtype() == DType.F64 ? 1e-13 : 5e-5;
  }

  /** Compares within a share of the largest expected element. */
  private static void assertNear(Tensor expected, Tensor actual, double tolerance) {
    assertArrayEquals(expected.shape(), actual.shape());
    double[] values = expected.toDoubleArray();
    double largest = 0;
    for (double value : values) {
      largest = Math.max(largest, Math.abs(value));
    }
    assertTrue(Double.isFinite(largest));
    assertArrayEquals(values, actual.toDoubleArray(), tolerance * largest);
  }

  private static void assertOrthonormal(Tensor x) {
    assertNear(DOUBLES.eye(x.size(1)), wide(x).t().matmul(wide(x)), tolerance(x));
  }

  private static void assertAscending(Tensor x) {
    assertArrayEquals(x.sort(0).values().toDoubleArray(), x.toDoubleArray(), 0);
  }

  private static void assertQr(Tensor a) {
    Qr qr = a.qr();
    assertOrthonormal(qr.q());
    assertNear(a, wide(qr.q()).matmul(wide(qr.r())), tolerance(a));
    assertNear(qr.r().triu(), qr.r(), 0);
    assertTrue(qr.r().diagonal(0, 0, 1).amin().item() >= 0);
  }

  private static void assertSvd(Tensor a) {
    Svd svd = a.svd();
    assertOrthonormal(svd.u());
    assertOrthonormal(svd.vh().t());
    assertNear(a, wide(svd.u()).mul(wide(svd.s())).matmul(wide(svd.vh())), tolerance(a));
    assertAscending(svd.s().neg());
    assertTrue(svd.s().amin().item() >= 0);
    assertNear(svd.vh().abs().amax(1), svd.vh().amax(1), 0);
  }

  private static void assertEigh(Tensor symmetric) {
    Eigh eigh = symmetric.tril().eigh();
    Tensor vectors = wide(eigh.vectors());
    assertOrthonormal(eigh.vectors());
    assertNear(
        symmetric, vectors.mul(wide(eigh.values())).matmul(vectors.t()), tolerance(symmetric));
    assertAscending(eigh.values());
    assertNear(vectors.abs().amax(0), vectors.amax(0), 0);
  }

  private static void assertAllFactor(Tensor a) {
    assertQr(a);
    assertSvd(a);
    if (a.size(0) == a.size(1)) {
      assertEigh(a.add(a.t()));
    }
  }

  /** A matrix with chosen singular values. */
  private static Tensor withValues(int rows, Tensor values) {
    long n = values.numel();
    return random(rows, n).qr().q().mul(values).matmul(random(n, n).qr().q());
  }

  @ParameterizedTest
  @CsvSource({"1,1", "1,9", "9,1", "2,2", "17,17", "33,32", "41,70", "150,37", "115,115"})
  void theFactorsAreOrthonormalAndGiveTheMatrixBack(int m, int n) {
    assertAllFactor(random(m, n));
    assertQr(random(m, n).to(DType.F32));
  }

  @Test
  void longColumnsOfFloatsAreFactoredInChunks() {
    assertQr(random(1101, 18).to(DType.F32));
  }

  @Test
  void dependentColumnsAndRepeatedValuesLeaveTheFactorsOrthonormal() {
    int n = 35;
    Tensor grades = DOUBLES.linspace(0, -80, n).exp();
    for (Tensor a :
        List.of(
            DOUBLES.zeros(n, n),
            DOUBLES.ones(n, n),
            DOUBLES.ones(2L * n, n).to(DType.F32),
            DOUBLES.eye(n).roll(1, 0),
            DOUBLES.ones(n, n).triu(1).tril(1),
            random(n, n).qr().q(),
            random(n, 3).matmul(random(3, n)),
            random(n, n).mul(grades),
            random(n, n).mul(grades).mul(grades.unsqueeze(1)).flip(0).flip(1))) {
      assertAllFactor(a);
    }
  }

  @ParameterizedTest
  @CsvSource({"F64,1e300", "F64,1e-300", "F32,1e36", "F32,1e-36"})
  void extremeScalesNeitherOverflowNorUnderflow(DType dtype, double scale) {
    Tensor a = random(12, 12).mul(scale).to(dtype);
    assertAllFactor(a);
    Tensor b = a.sum(1);
    assertNear(DOUBLES.ones(12), a.solve(b), 100 * tolerance(a));
    assertNear(DOUBLES.ones(12), a.lstsq(b), 100 * tolerance(a));
  }

  @Test
  void subnormalColumnsGiveAnOrthonormalQ() {
    assertOrthonormal(random(20, 4).mul(1e-320).qr().q());
    assertOrthonormal(random(20, 4).mul(1e-43).to(DType.F32).qr().q());
  }

  @Test
  void smallSingularValuesKeepTheDigitsThatAGramMatrixWouldLose() {
    Tensor values = DOUBLES.linspace(0, -30, 20).exp();
    assertNear(values, withValues(50, values).svd().s(), 4e-15);
  }

  @Test
  void theFirstSingularValuesAreThoseOfTheWholeDecomposition() {
    Tensor a = random(2, 12, 30);
    assertNear(a.svd().u().narrow(-1, 0, 3), a.svd(3).u(), 0);
    assertNear(a.svd().vh().narrow(-2, 0, 3), a.svd(3).vh(), 0);
    assertArrayEquals(new long[] {2, 0}, a.svd(0).s().shape());
    assertThrows(ShapeException.class, () -> a.svd(13));
  }

  @Test
  void zeroSingularValuesThatAreCutOffDoNotSpoilTheGradient() {
    Tensor a = DOUBLES.eye(4, 3).mul(Tensor.of(new double[] {2, 0, 0})).requireGrad();
    Autograd.gradcheck(
        in -> {
          Svd first = in.get(0).svd(1);
          return first.u().mul(first.s()).matmul(first.vh());
        },
        List.of(a));
  }

  @Test
  void qIsFormedOnceFromTheValuesThatWereFactored() {
    Tensor a = random(9, 4);
    Tensor before = a.copy();
    Qr qr = a.qr();
    Tensor r = qr.r().copy();
    a.fillInPlace(0);
    qr.r().fillInPlace(-1);
    try (Scope ignored = Scope.open()) {
      assertSame(qr.q(), qr.q());
    }
    assertNear(before, qr.q().matmul(r), 1e-14);
  }

  @Test
  void whetherQHasAGradientIsSettledWhenTheMatrixIsFactored() {
    Tensor a = random(4, 3).requireGrad();
    Qr recorded = a.qr();
    assertTrue(Autograd.noGrad(recorded::q).requiresGrad());
    assertFalse(Autograd.noGrad(a::qr).q().requiresGrad());
  }

  @ParameterizedTest
  @ValueSource(ints = {1, 9, 70})
  void aSystemThatNeedsPivotsIsSolved(int n) {
    Tensor values = DOUBLES.linspace(1, 3, n);
    Tensor a = withValues(n, values);
    Tensor x = random(n, 3);
    assertNear(x, a.solve(a.matmul(x)), 1e-13);
    assertNear(x, a.to(DType.F32).solve(a.matmul(x).to(DType.F32)), 1e-4);
    assertNear(DOUBLES.eye(n), a.inverse().matmul(a), 1e-13);
    assertEquals(values.log().sum().item(), a.slogdet().logAbsDet().item(), 1e-12);
    assertNear(
        a.inverse().t(), Autograd.valueAndGrad(a, at -> at.slogdet().logAbsDet()).grad(), 1e-13);
    assertEquals(n / 2 % 2 == 0 ? 1 : -1, DOUBLES.eye(n).flip(0).slogdet().sign().item());
  }

  @Test
  void aSingularMatrixIsNamedOrHasADeterminantOfZero() {
    Tensor a = Tensor.of(new double[] {1, 0, 0, 1, 1, 2, 2, 4}, 2, 2, 2);
    assertEquals(
        "inverse: [2, 2, 2]: matrix 1 is singular: column 1 has no pivot; lstsq gives a least squares solution",
        assertThrows(DataException.class, a::inverse).getMessage());
    assertThrows(DataException.class, () -> a.solve(DOUBLES.ones(2)));
    assertArrayEquals(new double[] {1, 0}, a.slogdet().sign().toDoubleArray());
    assertArrayEquals(
        new double[] {0, Double.NEGATIVE_INFINITY}, a.slogdet().logAbsDet().toDoubleArray());
  }

  @ParameterizedTest
  @CsvSource({"90,40,40", "40,90,40", "60,35,7", "35,60,7"})
  void leastSquaresGivesTheSolutionOfTheSmallestNorm(int m, int n, int rank) {
    Tensor left = random(m, rank).qr().q();
    Tensor right = random(n, rank).qr().q();
    Tensor values = DOUBLES.linspace(1, 9, rank);
    Tensor a = left.mul(values).matmul(right.t());
    Tensor b = random(m, 2);
    Tensor expected = right.div(values).matmul(left.t().matmul(b));
    assertNear(expected, a.lstsq(b), 1e-13);
    assertNear(expected, a.to(DType.F32).lstsq(b.to(DType.F32)), 1e-5);
  }

  @Test
  void nearlyCollinearFloatColumnsAreToldApartUnlessRcondJoinsThem() {
    Tensor first = random(2000, 1).mul(64).round();
    Tensor second = first.add(random(1, 2000).t().sign().div(1024));
    Tensor a = Tensor.cat(List.of(first, second), 1).to(DType.F32);
    Tensor b = first.mul(3).sub(second).squeeze(1).to(DType.F32);
    assertArrayEquals(new float[] {3, -1}, a.lstsq(b).toFloatArray(), 1e-6f);
    assertArrayEquals(new float[] {1, 1}, a.lstsq(b, 1e-3).toFloatArray(), 1e-4f);
    assertThrows(ShapeException.class, () -> a.lstsq(b, -1));
  }

  @ParameterizedTest
  @ValueSource(doubles = {Double.NaN, Double.POSITIVE_INFINITY})
  void aValueThatIsNotFiniteIsRefusedOrSpreads(double value) {
    Tensor a = random(10, 10);
    a.select(0, 7).select(0, 2).fillInPlace(value);
    for (Executable call : List.<Executable>of(a::svd, a::eigh, () -> a.lstsq(DOUBLES.ones(10)))) {
      assertTrue(
          assertThrows(DataException.class, call).getMessage().contains("NaN or an infinity"));
    }
    assertEquals(0, a.qr().r().isFinite().all().item());
    assertFalse(Double.isFinite(a.slogdet().logAbsDet().item()));
    assertEquals(1, a.t().eigh().values().isFinite().all().item());
  }

  @Test
  void halfTypesAreComputedInMorePrecisionAndRoundedOnce() {
    Tensor a = random(12, 12).to(DType.BF16);
    Tensor floats = a.to(DType.F32);
    assertNear(floats.qr().q().to(DType.BF16), a.qr().q(), 0);
    assertNear(floats.inverse().to(DType.BF16), a.inverse(), 0);
    assertNear(wide(a).svd().s().to(DType.BF16), a.svd().s(), 0);
    assertEquals(DType.BF16, a.eigh().vectors().dtype());
  }

  @Test
  void theNumberOfThreadsChangesNoBit() {
    Tensor a = random(130, 100);
    Supplier<List<Tensor>> results = () -> List.of(a.qr().q(), a.svd().u());
    List<Tensor> alone = Threads.limitedTo(1, results);
    List<Tensor> shared = Threads.limitedTo(3, results);
    for (int i = 0; i < alone.size(); i++) {
      assertArrayEquals(alone.get(i).toDoubleArray(), shared.get(i).toDoubleArray());
    }
  }
}
