package kindling.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import kindling.DType;
import kindling.DTypeException;
import kindling.Device;
import kindling.DeviceException;
import kindling.ShapeException;
import kindling.backend.cpu.threads.Threads;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

class TensorTest {
  private final Tensor a = Tensor.of(new float[] {1, 2, 3, 4, 5, 6}, 2, 3);

  @Test
  void viewsShareMemoryAndKeepTheirOffset() {
    Tensor column = a.t().select(0, 2);
    assertTrue(column.sharesMemory(a));
    assertArrayEquals(new float[] {3, 6}, column.reshape(2, 1).toFloatArray());
    assertArrayEquals(new float[] {1, 4, 2, 5, 3, 6}, a.t().flatten().toFloatArray());
    assertFalse(a.t().flatten().sharesMemory(a));
  }

  @ParameterizedTest
  @EnumSource(value = DType.class, mode = EnumSource.Mode.EXCLUDE, names = "BOOL")
  void everyDtypeComputesOnViews(DType dtype) {
    Tensor x = a.to(dtype);
    assertArrayEquals(new long[] {2, 8, 3, 9, 4, 10}, x.t().add(x.select(1, 0)).toLongArray());
    assertArrayEquals(new long[] {14, 32, 32, 77}, x.matmul(x.t()).toLongArray());
    assertArrayEquals(new long[] {5, 7, 9}, x.sum(0).toLongArray());
    assertArrayEquals(new long[] {1, 1, 1}, x.t().argmax(1).toLongArray());
    assertArrayEquals(
        new boolean[] {false, false, true, true, true, true}, x.gt(2).toBooleanArray());
  }

  @Test
  void integersNeverPassThroughDouble() {
    long large = (1L << 60) + 1;
    assertArrayEquals(
        new long[] {large + 3}, Tensor.of(new long[] {large, 1}).add(1).sum().toLongArray());
  }

  @Test
  void largeReductionsMatchPlainLoopsOnAnyLayoutAndThreadCount() {
    Tensor x = Tensor.randn(Rng.of(1), 3, 2100, 33);
    float[] values = x.toFloatArray();
    double[] middle = new double[3 * 33];
    double[] outer = new double[2100];
    for (int i = 0; i < values.length; i++) {
      middle[i / (2100 * 33) * 33 + i % 33] += values[i];
      outer[i / 33 % 2100] += values[i];
    }
    assertArrayEquals(middle, x.sum(1).toDoubleArray(), 1e-3);
    assertArrayEquals(outer, x.sum(new int[] {0, 2}, false).toDoubleArray(), 1e-4);
    assertEquals(Arrays.stream(outer).sum(), x.sum().item(), 1e-3);
    Tensor strided = x.permute(2, 1, 0).contiguous().permute(2, 1, 0);
    for (int[] dims : new int[][] {{}, {0}, {1}, {2}, {1, 2}}) {
      assertArrayEquals(
          Threads.limitedTo(1, () -> x.sum(dims, false)).toFloatArray(),
          Threads.limitedTo(4, () -> strided.sum(dims, false)).toFloatArray());
    }
  }

  @Test
  void anOverlappingSourceIsReadBeforeItIsWritten() {
    Tensor x = a.flatten();
    x.narrow(0, 1, 5).addInPlace(x.narrow(0, 0, 5));
    assertArrayEquals(new float[] {1, 3, 5, 7, 9, 11}, a.toFloatArray());
    assertThrows(ShapeException.class, () -> Tensor.ones(1).expand(3).fillInPlace(2));
  }

  @Test
  void errorsNameTheOperationAndTheShapes() {
    assertEquals(
        "matmul: [32, 64] x [128, 10]: inner sizes 64 and 128 differ",
        assertThrows(ShapeException.class, () -> Tensor.zeros(32, 64).matmul(Tensor.zeros(128, 10)))
            .getMessage());
    assertEquals(
        "add: [2, 3] and [3, 2] do not broadcast",
        assertThrows(ShapeException.class, () -> a.add(a.t())).getMessage());
    assertEquals(
        "indexSelect: [2, 3]: index 2 is out of range for size 2 of dimension 0",
        assertThrows(ShapeException.class, () -> a.indexSelect(0, Tensor.of(new int[] {2})))
            .getMessage());
    assertThrows(DeviceException.class, () -> a.to(Device.cuda(0)));
  }

  @Test
  void factoriesRefuseValuesThatTheDtypeWouldChange() {
    TensorFactory coarse = Tensor.on(Device.CPU, DType.BF16);
    assertThrows(DTypeException.class, () -> coarse.randint(Rng.of(1), 0, 1000, 5));
    assertThrows(DTypeException.class, () -> coarse.randperm(Rng.of(1), 1000));
    assertThrows(DTypeException.class, () -> Tensor.on(Device.CPU, DType.U8).arange(254.0, 258.0));
    assertTrue(
        assertThrows(ShapeException.class, () -> Tensor.ones(100_000, 1).add(Tensor.ones(100_000)))
            .getMessage()
            .startsWith("add: [100000, 1] and [100000]"));
  }
}
