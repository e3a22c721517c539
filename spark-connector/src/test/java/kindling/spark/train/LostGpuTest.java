package kindling.spark.train;

import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import kindling.DType;
import kindling.Device;
import kindling.DeviceLostException;
import kindling.spark.Sessions;
import kindling.spark.tensor.DistributedTensor;
import kindling.standin.OnStandIn;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A lost GPU in local mode. {@link GpuFitIT} has executors that can be replaced. */
@Tag("jvms")
@OnStandIn(devices = 3, flags = Sessions.QUICK_START)
class LostGpuTest {
  private static final String CAUSE = "CUDA_ERROR_ILLEGAL_ADDRESS (700)";

  private final Fits data = Fits.of(48);

  @Test
  void aFitEndsWithTheCauseAndLeavesTheSessionUsable() {
    Dataset<Row> frame = data.frame(Sessions.shared(), 2);
    SparkTrainer trainer = SparkTrainer.of(Fits.trainer().device(Device.cuda(0))).maxWorkers(1);
    String first =
        assertThrows(
                DeviceLostException.class, () -> trainer.fit(GpuBreaker.network(0, null), frame))
            .getMessage();
    assertTrue(first.startsWith("batch 1 lost the GPU: ") && first.contains(CAUSE), first);
    assertTrue(first.endsWith("restart the application"), first);

    String next =
        assertThrows(DeviceLostException.class, () -> trainer.fit(Fits.network(), frame))
            .getMessage();
    assertTrue(next.contains(CAUSE), next);
    data.assertSameBits(Fits.trainer(), Fits.network(), frame);
  }

  @Test
  void aValidationEndsWithTheCause() {
    SparkTrainer trainer = SparkTrainer.of(Fits.trainer().device(Device.cuda(1)));
    Dataset<Row> frame = data.frame(Sessions.shared(), 2);
    String message =
        assertThrows(
                DeviceLostException.class,
                () -> trainer.evaluate(GpuBreaker.network(0, null), frame))
            .getMessage();
    assertTrue(message.startsWith("the evaluation lost the GPU: "), message);
  }

  @Test
  void aPredictionEndsWithTheCause() {
    DistributedTensor rows =
        DistributedTensor.on(Sessions.shared(), DType.F32)
            .device(Device.cuda(2))
            .ones(4, Fits.WIDTH);
    String message =
        assertThrows(
                DeviceLostException.class,
                () -> rows.predict(GpuBreaker.network(0, null)).collect())
            .getMessage();
    assertTrue(message.contains(CAUSE), message);
  }
}
