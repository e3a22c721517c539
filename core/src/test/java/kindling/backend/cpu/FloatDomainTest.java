package kindling.backend.cpu;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertInstanceOf;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import java.util.Random;
import kindling.backend.AdamStep;
import kindling.backend.Binary;
import kindling.backend.Reduce;
import kindling.backend.Unary;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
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
  void vectorAndScalarAdamGiveTheSameBits() {
    AdamStep step = new AdamStep(0.25, 0.9, 0.999, 3.1, 1e-8, 0.01);
    float[][] expected = {values(6, 1003), values(7, 1003), values(8, 1003)};
    float[][] actual = {expected[0].clone(), expected[1].clone(), expected[2].clone()};
    SCALAR.adam(step, values(9, 1003), expected[0], expected[1], expected[2], 1, 1002);
    vector().adam(step, values(9, 1003), actual[0], actual[1], actual[2], 1, 1002);
    assertArrayEquals(expected, actual);
  }

  @ParameterizedTest
  @EnumSource(Unary.class)
  void everyFunctionIsWithinAFewUlpsOfItsDoubleForm(Unary function) {
    for (float x : values(10, 200_000)) {
      float expected = (float) Formulas.of(function, (double) x);
      float tolerance = Float.isFinite(expected) ? 3 * Math.ulp(expected) : 0;
      assertEquals(expected, FloatFormulas.of(function, x), tolerance, () -> function + " of " + x);
    }
  }
}
