package kindling.spark.internal.rows;

import static org.junit.jupiter.api.Assertions.assertEquals;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class FeatureRangesTest {
  @ParameterizedTest
  @CsvSource({
    "0, 5, 0, 5, 5",
    "-8, 2, 0, 8, 8",
    "20240101, 20240105, 20240101, 4, 4",
    "-7, -3, -3, 4, 4",
    "1e6, 1e6, 1e6, 1e6, 1",
    "0.3, 0.30000000000000004, 0.3, 1, 1"
  })
  void twoPartitionsGiveTheShiftAndTheScalesOfTheirRange(
      double one, double other, double shift, double featureScale, double labelScale) {
    FeatureRanges ranges = new FeatureRanges(1);
    FeatureRanges second = new FeatureRanges(1);
    ranges.add(0, one);
    second.add(0, other);
    ranges.add(second);
    assertEquals(shift, ranges.shift(0));
    assertEquals(featureScale, ranges.featureScale(0));
    assertEquals(labelScale, ranges.labelScale(0));
  }
}
