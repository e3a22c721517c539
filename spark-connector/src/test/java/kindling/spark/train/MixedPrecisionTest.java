package kindling.spark.train;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;

import java.util.Arrays;
import kindling.DType;
import kindling.spark.Sessions;
import kindling.train.Trainer;
import org.junit.jupiter.api.Test;

class MixedPrecisionTest {
  @Test
  void workersRoundAsTheLocalTrainerDoes() {
    Fits data = Fits.of(50);
    Trainer mixed = Fits.trainer().precision(DType.BF16);
    float[] local = data.local(mixed, Fits.network());
    assertFalse(Arrays.equals(data.local(Fits.trainer(), Fits.network()), local));
    assertArrayEquals(
        local,
        Fits.onSpark(SparkTrainer.of(mixed), Fits.network(), data.frame(Sessions.shared(), 3)));
  }
}
