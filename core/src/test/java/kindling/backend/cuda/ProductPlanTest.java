package kindling.backend.cuda;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.Random;
import kindling.DType;
import org.junit.jupiter.api.Test;

class ProductPlanTest {
  private static final Card H100 = new Card(0, "H100", 90, 132, 80L << 30, 64 << 10, false);

  @Test
  void spansCoverEveryTermOnceAndNoneIsEmpty() {
    Random random = new Random(1);
    List<DType> dtypes = List.of(DType.values());
    for (int i = 0; i < 2000; i++) {
      DType dtype = dtypes.get(random.nextInt(dtypes.size()));
      long k = size(random, 34);
      ProductPlan plan =
          ProductPlan.of(H100, dtype, size(random, 8), size(random, 12), size(random, 12), k);
      assertTrue(plan.spans() * plan.span() >= k, plan + " for " + k);
      assertTrue((plan.spans() - 1) * plan.span() < k, plan + " for " + k);
      assertTrue(plan.spans() <= 65_535, plan + " is too high for a grid");
    }
  }

  private static long size(Random random, int bits) {
    return 1 + random.nextLong(1L << random.nextInt(bits));
  }

  @Test
  void aSmallLayerSpreadsOverTheCardInOneLaunch() {
    ProductPlan plan = ProductPlan.of(H100, DType.F32, 1, 256, 512, 784);
    assertEquals(1, plan.spans());
    assertTrue(plan.kernel().tiles(256, 512) > 100, plan.toString());
  }

  @Test
  void aLongSumWithFewOutputsIsSplit() {
    assertTrue(ProductPlan.of(H100, DType.F64, 1, 8, 8, 1_000_000).spans() >= 132);
  }

  @Test
  void halvesUseTensorCoresFromCapability80() {
    Card a100 = new Card(0, "A100", 80, 108, 40L << 30, 64 << 10, false);
    Card t4 = new Card(0, "T4", 75, 40, 16L << 30, 64 << 10, false);
    assertEquals("mma", ProductPlan.of(a100, DType.BF16, 1, 512, 512, 512).kernel().module);
    assertEquals(DType.F32, ProductPlan.of(t4, DType.BF16, 1, 512, 512, 512).kernel().dtype);
  }
}
