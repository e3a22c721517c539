package kindling.backend.cpu;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import java.util.Random;
import java.util.function.BiConsumer;
import kindling.backend.AdamStep;
import kindling.backend.Binary;
import kindling.backend.Reduce;
import kindling.backend.RmsPropStep;
import kindling.backend.SgdStep;
import kindling.backend.Unary;
import kindling.backend.cpu.simd.ErrorFunction;
import kindling.backend.cpu.simd.Formulas;
import kindling.backend.cpu.simd.Provider;
import kindling.backend.cpu.simd.StepLoops;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

class FloatDomainTest {
  private static final FloatDomain SCALAR = new FloatDomain();
  private static final float[] SPECIAL = {
    Float.NaN,
    Float.POSITIVE_INFINITY,
    Float.NEGATIVE_INFINITY,
    0f,
    -0f,
    Float.MIN_VALUE,
    Float.MIN_NORMAL,
    Float.MAX_VALUE,
    -Float.MAX_VALUE,
    88.72f,
    -103.9f,
    1f,
    -1f
  };

  /** Ordinary values, arbitrary bit patterns and special values, mixed. */
  private static float[] values(long seed, int count) {
    Random random = new Random(seed);
    float[] values = new float[count];
    for (int i = 0; i < count; i++) {
      int kind = random.nextInt(4);
      values[i] =
          kind == 0
              ? SPECIAL[random.nextInt(SPECIAL.length)]
              : kind == 1
                  ? Float.intBitsToFloat(random.nextInt())
                  : (float) (random.nextGaussian() * 5);
    }
    return values;
  }

  private static FloatDomain vector() {
    assumeTrue(Provider.isVector());
    return assertInstanceOf(VectorDomain.class, Domains.FLOAT);
  }

  @Test
  void theProviderFollowsTheModule() {
    assertEquals(
        ModuleLayer.boot().findModule("jdk.incubator.vector").isPresent(), Provider.isVector());
  }

  @ParameterizedTest
  @EnumSource(Unary.class)
  void vectorAndScalarFunctionsGiveTheSameBits(Unary function) {
    float[] x = values(1, 20_011);
    float[] expected = new float[x.length];
    float[] actual = new float[x.length];
    SCALAR.map(function, x, 3, expected, 1, x.length - 3);
    vector().map(function, x, 3, actual, 1, x.length - 3);
    assertArrayEquals(expected, actual);
  }

  @ParameterizedTest
  @EnumSource(Binary.class)
  void vectorAndScalarOperatorsGiveTheSameBits(Binary function) {
    float[] a = values(2, 5003);
    float[] b = values(3, a.length);
    float[] expected = new float[a.length];
    float[] actual = new float[a.length];
    SCALAR.map(function, a, 1, b, 2, expected, 0, a.length - 2);
    vector().map(function, a, 1, b, 2, actual, 0, a.length - 2);
    assertArrayEquals(expected, actual);
  }

  @ParameterizedTest
  @EnumSource(Reduce.class)
  void vectorAndScalarReductionsGiveTheSameBits(Reduce function) {
    float[] ordinary = Tensor.randn(Rng.of(4), 400).toFloatArray();
    for (float[] x : List.of(ordinary, values(5, 400))) {
      float[] expected = new float[300];
      float[] actual = new float[300];
      for (int n = 1; n < 300; n++) {
        SCALAR.reduce(function, x, n % 7, n, expected, n);
        vector().reduce(function, x, n % 7, n, actual, n);
      }
      assertArrayEquals(expected, actual);
    }
  }

  @Test
  void vectorAndScalarOptimizersGiveTheSameBits() {
    AdamStep adam = new AdamStep(0.25, 0.1, 0.99, 0.9, 0.999, 3.1, 1e-8, 0.01);
    sameSteps((loops, x) -> loops.adam(adam, x[0], x[1], x[2], x[3], 1, 1002));
    for (boolean nesterov : new boolean[] {false, true}) {
      SgdStep sgd = new SgdStep(0.25, 0.1, 0.9, 0.7, nesterov, 0.01);
      sameSteps((loops, x) -> loops.sgd(sgd, x[0], x[1], x[2], 1, 1002));
      sameSteps((loops, x) -> loops.sgd(sgd, x[0], x[1], null, 1, 1002));
    }
    RmsPropStep rms = new RmsPropStep(0.25, 0.1, 0.99, 1e-8, 0.9, 0.01);
    sameSteps((loops, x) -> loops.rmsProp(rms, x[0], x[1], x[2], x[3], x[4], 1, 1002));
    sameSteps((loops, x) -> loops.rmsProp(rms, x[0], x[1], x[2], null, null, 1, 1002));
  }

  private static void sameSteps(BiConsumer<StepLoops, float[][]> step) {
    float[][] expected = new float[5][];
    float[][] actual = new float[5][];
    for (int i = 0; i < 5; i++) {
      expected[i] = values(6 + i, 1003);
      actual[i] = expected[i].clone();
    }
    step.accept(SCALAR.steps, expected);
    step.accept(vector().steps, actual);
    assertArrayEquals(expected, actual);
  }

  @ParameterizedTest
  @EnumSource(Unary.class)
  void everyFunctionIsWithinAFewUlpsOfItsDoubleForm(Unary function) {
    float[] x = values(10, 100_000);
    float[] actual = new float[x.length];
    SCALAR.map(function, x, 0, actual, 0, x.length);
    for (int i = 0; i < x.length; i++) {
      float value = x[i];
      float expected = (float) Formulas.of(function, (double) value);
      // In the negative tail of an activation, the error is small only in absolute terms.
      float floor =
          switch (function) {
            case SIGMOID -> Float.MIN_NORMAL;
            case SILU -> 100 * Float.MIN_NORMAL;
            // Three functions in a row, whose errors add up.
            case MISH -> Math.max(100 * Float.MIN_NORMAL, 6 * Math.ulp(expected));
            case GELU, GELU_TANH -> 2e-7f * Math.min(1, Math.abs(value));
            default -> 0;
          };
      float tolerance = Float.isFinite(expected) ? Math.max(floor, 3 * Math.ulp(expected)) : 0;
      assertEquals(expected, actual[i], tolerance, () -> function + " of " + value);
    }
  }

  @ParameterizedTest
  @EnumSource(value = Binary.class, mode = EnumSource.Mode.MATCH_ALL, names = ".*_GRADIENT")
  void aGradientIsCloseToItsDoubleFormAlsoWhenWrittenOverItsOperand(Binary function) {
    float[] x = Tensor.randn(Rng.of(11), 3001).mul(4).toFloatArray();
    float[] grad = Tensor.randn(Rng.of(12), x.length).toFloatArray();
    float[] actual = grad.clone();
    Domains.FLOAT.map(function, actual, 0, x, 0, actual, 0, x.length);
    for (int i = 0; i < x.length; i++) {
      double expected = Formulas.of(function, (double) grad[i], (double) x[i]);
      assertEquals(expected, actual[i], 3e-6 * (Math.abs(grad[i]) + Math.abs(expected)));
    }
  }

  @Test
  void aPowerIsWithinAnUlpOfItsDoubleForm() {
    float[] bases = values(13, 50_000);
    float[] exponents = values(14, bases.length);
    for (int i = 0; i < bases.length; i++) {
      float a = bases[i];
      float b = i % 2 == 0 ? exponents[i] : (float) Math.rint(exponents[i]);
      float expected = (float) Formulas.of(Binary.POW, (double) a, (double) b);
      float tolerance = Float.isFinite(expected) ? Math.ulp(expected) : 0;
      float[] power = {a};
      Domains.FLOAT.map(Binary.POW, power, 0, new float[] {b}, 0, power, 0, 1);
      assertEquals(expected, power[0], tolerance, () -> a + " ^ " + b);
    }
  }

  /** The expected values are mpmath's, at 40 digits. */
  @ParameterizedTest
  @CsvSource({
    "1e-300, 1.1283791670955126e-300, 0.5",
    "1e-05, 1.1283791670579e-05, 0.49999601057719606",
    "0.099, 0.11134565306132685, 0.4605691350525733",
    "0.5, 0.5204998778130465, 0.3085375387259869",
    "0.999, 0.8422852702064969, 0.1588973456413183",
    "1.499, 0.9659860376518566, 0.06693681602969745",
    "1.5, 0.9661051464753108, 0.06680720126885807",
    "2.0, 0.9953222650189527, 0.02275013194817921",
    "2.2, 0.9981371537020182, 0.013903447513498604",
    "3.5, 0.9999992569016276, 0.00023262907903552504",
    "5.5, 0.9999999999999927, 1.8989562465887718e-08",
    "9.0, 1.0, 1.1285884059538405e-19",
    "30.0, 1.0, 4.906713927148187e-198",
  })
  void theDoubleErrorFunctionHasFifteenDigits(double x, double erf, double normalOfMinusX) {
    assertEquals(erf, ErrorFunction.erf(x), 1e-15 * erf);
    assertEquals(-erf, ErrorFunction.erf(-x), 1e-15 * erf);
    assertEquals(
        normalOfMinusX, ErrorFunction.normal(-x), 1e-15 * (2 + 2 * x * x) * normalOfMinusX);
  }
}
