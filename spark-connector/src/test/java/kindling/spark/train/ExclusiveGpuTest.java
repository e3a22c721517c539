package kindling.spark.train;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.tanh;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Map;
import kindling.DType;
import kindling.Device;
import kindling.nn.Network;
import kindling.spark.Sessions;
import kindling.spark.ml.NetworkTransformer;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.TaskDevice;
import kindling.standin.Calls;
import kindling.standin.Graphs;
import kindling.standin.OnStandIn;
import kindling.tensor.Tensor;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** A card that serves one process at a time is given up after each kind of work. */
@Tag("jvms")
@OnStandIn(devices = 2, exclusive = true, flags = Sessions.QUICK_START)
class ExclusiveGpuTest {
  private static final Device GPU = Device.cuda(0);

  private final Fits data = Fits.of(48);
  private SparkSession spark;

  @BeforeEach
  void start() {
    spark = Sessions.shared();
  }

  private static Network network() {
    return Network.of(7, linear(Fits.WIDTH, 5), tanh(), linear(5, 3));
  }

  private static void assertGivesUpTheCard(Runnable work) {
    Calls before = Calls.here(0);
    work.run();
    Calls after = Calls.here(0);
    assertTrue(after.contexts() > before.contexts(), "the card was not used");
    assertEquals(after.contexts(), after.releases(), after.toString());
    assertEquals(0, after.violations());
  }

  @Test
  void afterTheTaskThatLooksForAGpu() {
    // No other test opens this card.
    TaskDevice.check(Device.cuda(1), spark.sparkContext());
    assertEquals(1, Calls.here(1).contexts());
    assertEquals(1, Calls.here(1).releases());
  }

  @Test
  void afterAFitOnSparkWithOrWithoutGraphs() {
    SparkTrainer trainer = SparkTrainer.of(Fits.trainer().device(GPU));
    Dataset<Row> frame = data.frame(spark, 2);
    for (boolean graphs : List.of(false, true)) {
      assertGivesUpTheCard(
          () -> Graphs.allowed(graphs, () -> trainer.fit(network(), frame, frame)));
    }
  }

  @Test
  void afterWorkOnADistributedTensor() {
    DistributedTensor rows =
        DistributedTensor.on(spark, DType.F32)
            .device(GPU)
            .blockShape(2, Fits.WIDTH)
            .ones(8, Fits.WIDTH);
    assertGivesUpTheCard(() -> assertEquals(8, rows.predict(network()).collect().size(0)));
    assertGivesUpTheCard(() -> assertEquals(8 * Fits.WIDTH, rows.sum().item()));
    assertGivesUpTheCard(
        () ->
            assertEquals(
                8 * Fits.WIDTH,
                rows.valueAndGrad(Map.of("w", Tensor.ones(1)), (p, x) -> x.mul(p.get("w")).sum())
                    .value()
                    .item()));
  }

  @Test
  void afterATransform() {
    Dataset<Row> scored =
        new NetworkTransformer(network()).setDevice("cuda").transform(data.frame(spark, 4));
    assertGivesUpTheCard(() -> assertEquals(48, scored.collectAsList().size()));
    // The query is still there, and runs again.
    assertGivesUpTheCard(() -> assertEquals(48, scored.collectAsList().size()));
  }
}
