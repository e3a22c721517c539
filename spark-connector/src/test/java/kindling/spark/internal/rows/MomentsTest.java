package kindling.spark.internal.rows;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.math.BigDecimal;
import java.math.MathContext;
import java.util.Arrays;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class MomentsTest {
  private static Moments of(double... values) {
    Moments moments = new Moments();
    Arrays.stream(values).forEach(moments::add);
    return moments;
  }

  @ParameterizedTest
  @ValueSource(doubles = {0, 0.1, -1.7e12, Double.MAX_VALUE, -Double.MIN_VALUE})
  void constantColumnHasItsValueAndNoDeviation(double value) {
    Moments moments = of(value, value, value);
    assertEquals(value, moments.mean());
    assertEquals(0, moments.deviation());
  }

  @Test
  void largeOffsetCostsNoDigits() {
    Moments moments =
        of(Arrays.stream(new double[] {2, 4, 4, 4, 5, 5, 7, 9}).map(x -> x + 1e15).toArray());
    assertEquals(1e15 + 5, moments.mean());
    assertEquals(2, moments.deviation());
  }

  @Test
  void anyGroupingGivesTheBitsOfExactArithmetic() {
    Random random = new Random(7);
    MathContext wide = new MathContext(80);
    for (int trial = 0; trial < 200; trial++) {
      int exponent = random.nextInt(-1000, 950);
      double[] values = new double[random.nextInt(2, 30)];
      Arrays.setAll(values, i -> Math.scalb(random.nextGaussian(), exponent + random.nextInt(60)));
      Moments[] parts = {new Moments(), new Moments(), new Moments()};
      Arrays.stream(values).forEach(value -> parts[random.nextInt(3)].add(value));
      parts[2].add(parts[0]);
      parts[1].add(parts[2]);

      BigDecimal count = BigDecimal.valueOf(values.length);
      BigDecimal[] exact =
          Arrays.stream(values).mapToObj(BigDecimal::new).toArray(BigDecimal[]::new);
      BigDecimal mean =
          Arrays.stream(exact).reduce(BigDecimal::add).orElseThrow().divide(count, wide);
      BigDecimal spread =
          Arrays.stream(exact)
              .map(x -> x.subtract(mean).pow(2))
              .reduce(BigDecimal::add)
              .orElseThrow();
      assertEquals(of(values).mean(), parts[1].mean());
      assertEquals(mean.doubleValue(), parts[1].mean(), Math.ulp(mean.doubleValue()));
      assertEquals(of(values).deviation(), parts[1].deviation());
      double deviation = spread.divide(count, wide).sqrt(wide).doubleValue();
      assertEquals(deviation, parts[1].deviation(), Math.ulp(deviation));
    }
  }

  @ParameterizedTest
  @CsvSource({
    "0.3, 0.30000000000000004, true",
    "0.9999999999999989, 1.000000000000001, true",
    "0.30000001192092896, 0.30000004172325134, true", // Floats in a vector.
    "0.3, 0.30000004, true", // Floats in a text file.
    "0, 5.551115123125783e-17, true",
    "3e20, 3.0000000000000007e20, true",
    "0.3, 0.300001, false",
    "1.3e-17, 2.9e-17, false",
    "0, 1, false",
    "1700000000, 1700000001, false",
    "1700000000.001, 1700000000.002, false",
    "1700000000000000, 1700000000000001, false",
    "1.7e18, 1.70000000000001e18, false",
    "1000000, 1000000.5, false",
    "16000000, 16000001, false",
    "20240101, 20240105, false",
    "20240102, 20240104, false"
  })
  void valuesThatDifferOnlyByRoundingAreAConstant(double one, double other, boolean constant) {
    Moments moments = of(one);
    moments.add(of(other));
    assertEquals(constant, moments.isConstant());
    double scale = constant ? Math.max(1, other) : (other - one) / 2;
    assertEquals(scale, moments.featureScale(), Math.ulp(scale));
  }
}
