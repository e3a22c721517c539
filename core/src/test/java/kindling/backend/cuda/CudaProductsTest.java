package kindling.backend.cuda;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.List;
import java.util.function.Consumer;
import kindling.Device;
import kindling.standin.OnStandIn;
import org.junit.jupiter.api.Test;

@OnStandIn(properties = {"kindling.cuda.cache=false", "kindling.cuda.wgmma=true"})
class CudaProductsTest {
  @Test
  void productsEqualThoseOfTheCpu() {
    assertEquals(List.of(), ProductChecks.failures(Device.cuda(0), false));
  }

  @Test
  void aBatchMayHaveMoreProductsThanAGridHolds() {
    assertPasses(ProductChecks::moreProductsThanAGridHolds);
  }

  @Test
  @OnStandIn(capability = 75)
  void anOlderCardMultipliesHalvesWithoutTensorCores() {
    assertPasses(ProductChecks::everyDTypeAtOddSizes);
  }

  private static void assertPasses(Consumer<ProductChecks> check) {
    assertEquals(List.of(), ProductChecks.failures(Device.cuda(0), check));
  }
}
