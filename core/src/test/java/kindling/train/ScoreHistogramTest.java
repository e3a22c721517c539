package kindling.train;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.Comparator;
import java.util.Random;
import java.util.function.DoubleUnaryOperator;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

/** The areas under curves, up to and past the limit of distinct scores. */
class ScoreHistogramTest {
  /** Distinct scores, of which the higher are more often positive. */
  private static final class Sample {
    private final int[] labels;
    private final double[] scores;

    Sample(int count, DoubleUnaryOperator fromLogit) {
      Random random = new Random(count);
      labels = random.ints(count, 0, 2).toArray();
      scores =
          Arrays.stream(labels)
              .mapToDouble(label -> fromLogit.applyAsDouble(random.nextGaussian() + label - 0.5))
              .toArray();
    }

    double[] inBatches(int size) {
      double[] total = ScoreHistogram.of(new double[0], new int[0], new double[0]);
      for (int from = 0; from < scores.length; from += size) {
        int to = Math.min(scores.length, from + size);
        double[] ones = new double[to - from];
        Arrays.fill(ones, 1);
        total =
            ScoreHistogram.merge(
                total,
                ScoreHistogram.of(
                    Arrays.copyOfRange(scores, from, to),
                    Arrays.copyOfRange(labels, from, to),
                    ones));
        assertTrue(ScoreHistogram.bins(total) <= ScoreHistogram.LIMIT);
      }
      return total;
    }

    /** ROC AUC by the sum of ranks, and the mean precision at each positive. */
    double[] exactAreas() {
      int[] falling =
          IntStream.range(0, scores.length)
              .boxed()
              .sorted(Comparator.comparingDouble(i -> -scores[i]))
              .mapToInt(i -> labels[i])
              .toArray();
      double positives = 0;
      double ranks = 0;
      double precisions = 0;
      for (int i = 0; i < falling.length; i++) {
        positives += falling[i];
        ranks += falling[i] * (falling.length - i);
        precisions += falling[i] * positives / (i + 1);
      }
      double pairs = positives * (falling.length - positives);
      return new double[] {
        (ranks - positives * (positives + 1) / 2) / pairs, precisions / positives
      };
    }
  }

  @Test
  void upToTheLimitTheAreasAreExact() {
    Sample sample = new Sample(32_768, logit -> logit);
    double[] state = sample.inBatches(1000);
    double[] exact = sample.exactAreas();
    assertEquals(exact[0], AreaUnderCurve.ROC.value(state), 1e-13);
    assertEquals(exact[1], AreaUnderCurve.PRECISION_RECALL.value(state), 1e-13);
  }

  @Test
  void pastTheLimitTheyAreNearAndDoNotDependOnTheBatches() {
    for (DoubleUnaryOperator score :
        new DoubleUnaryOperator[] {
          logit -> logit, logit -> 1 / (1 + Math.exp(-4 * logit - 12)), logit -> 1e9 + logit
        }) {
      Sample sample = new Sample(100_000, score);
      double[] state = sample.inBatches(777);
      double[] whole = sample.inBatches(100_000);
      double[] exact = sample.exactAreas();
      assertEquals(exact[0], AreaUnderCurve.ROC.value(state), 1e-6);
      assertEquals(exact[1], AreaUnderCurve.PRECISION_RECALL.value(state), 1e-4);
      for (AreaUnderCurve area : AreaUnderCurve.values()) {
        assertEquals(area.value(whole), area.value(state));
      }
    }
  }
}
