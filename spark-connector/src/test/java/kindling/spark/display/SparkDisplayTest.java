package kindling.spark.display;

import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.util.List;
import kindling.spark.Sessions;
import kindling.spark.tensor.DistributedTensor;
import kindling.tensor.Tensor;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;

class SparkDisplayTest {
  @Test
  void theGridHasALineBetweenEachTwoBlocks() throws IOException {
    SparkSession spark = Sessions.shared();
    String html =
        SparkDisplay.blocks(DistributedTensor.of(spark, Tensor.zeros(100, 100), 40, 50)).html();
    for (String part :
        List.of(
            ">[3, 2]<",
            ">6 in all<",
            ">40 kB<",
            "d=\"M0 88.0h220.0M0 176.0h220.0\"",
            "d=\"M110.0 0v220.0\"")) {
      assertTrue(html.contains(part), part);
    }
  }
}
