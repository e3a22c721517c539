package kindling.backend.cuda;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import kindling.DType;
import kindling.Device;
import kindling.DeviceException;
import kindling.backend.Scope;
import kindling.standin.Calls;
import kindling.standin.OnStandIn;
import kindling.tensor.MemoryStats;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import org.junit.jupiter.api.Test;

/** Each test has a device of its own. */
@OnStandIn(devices = 8, megabytes = 8, multiprocessors = 1)
class AllocatorTest {
  private static final long MIB = 1 << 20;

  private static Tensor mebibytes(long count, Device device) {
    return Tensor.on(device, DType.F64).ones(count * MIB / Double.BYTES);
  }

  @Test
  void aReleasedBlockIsReusedWithoutTheDriver() {
    Device gpu = Device.cuda(0);
    for (int step = 0; step < 5; step++) {
      try (Scope ignored = Scope.open()) {
        assertEquals(gpu, mebibytes(1, gpu).device());
        assertEquals(MIB, MemoryStats.of(gpu).liveBytes());
      }
    }
    assertEquals(1, Calls.here(0).allocations());
    assertEquals(0, Calls.here(0).frees() + Calls.here(0).waits());
    assertEquals(MIB, MemoryStats.of(gpu).pooledBytes());
    assertEquals(0.8, MemoryStats.of(gpu).hitRate());
    assertEquals(8 * MIB, Cuda.backend(0).availableBytes());
    Cuda.backend(0).emptyCache();
    assertEquals(0, Calls.here(0).liveBytes());
  }

  @Test
  void theCacheIsFreedToMakeRoom() {
    Device gpu = Device.cuda(1);
    try (Scope ignored = Scope.open()) {
      assertEquals(5 * MIB, mebibytes(2, gpu).nbytes() + mebibytes(3, gpu).nbytes());
    }
    Tensor large = mebibytes(7, gpu);
    assertEquals(2, Calls.here(1).frees());
    assertEquals(7 * MIB, Calls.here(1).liveBytes());
    assertEquals(1, large.select(0, -1).item());
  }

  @Test
  void unreachableTensorsAreCollectedToMakeRoom() {
    Device gpu = Device.cuda(2);
    Thread.currentThread().interrupt();
    for (int i = 0; i < 20; i++) {
      assertEquals(1, mebibytes(3, gpu).select(0, -1).item());
    }
    assertTrue(Thread.interrupted());
    assertTrue(MemoryStats.of(gpu).hitRate() > 0.5, MemoryStats.of(gpu).toString());
    gpu.emptyCache();
    assertEquals(0, MemoryStats.of(gpu).pooledBytes());
  }

  @Test
  void runningOutNamesTheSizesAndLosesNothing() {
    Device gpu = Device.cuda(3);
    Tensor held = mebibytes(5, gpu);
    String message = assertThrows(DeviceException.class, () -> mebibytes(4, gpu)).getMessage();
    assertTrue(
        message.startsWith(
            "cuda:3 is out of memory: a tensor needs 4.0 MiB, tensors hold 5.0 MiB, and 3.0 MiB"
                + " of the card's 8.0 MiB are free"),
        message);
    assertThrows(DeviceException.class, () -> mebibytes(1L << 30, gpu));
    assertEquals(1, mebibytes(3, gpu).select(0, -1).item());
    assertEquals(1, held.select(0, -1).item());
  }

  @Test
  void aBlockIsCutToSizeAndMergesAgain() {
    Device gpu = Device.cuda(4);
    Random random = new Random(1);
    TensorMemory.release(mebibytes(6, gpu));
    for (int step = 0; step < 30; step++) {
      List<Tensor> held = new ArrayList<>();
      for (int i = 0; i < 10; i++) {
        held.add(TensorMemory.allocate(gpu, DType.F64, 1_000 + random.nextInt(70_000)));
        held.get(i).select(0, 0).fillInPlace(i);
        held.get(i).select(0, -1).fillInPlace(i);
      }
      for (int i = 0; i < held.size(); i++) {
        assertEquals(
            List.of((double) i, (double) i),
            List.of(held.get(i).select(0, 0).item(), held.get(i).select(0, -1).item()));
      }
      Collections.shuffle(held, random);
      held.forEach(TensorMemory::release);
    }

    assertEquals(6 * MIB, mebibytes(6, gpu).nbytes());
    assertEquals(List.of(1L, 0L), List.of(Calls.here(4).allocations(), Calls.here(4).frees()));
  }

  @Test
  void emptyingTheCacheReleasesTheContextOnceNoTensorIsLeft() {
    Device gpu = Device.cuda(5);
    Tensor held = mebibytes(1, gpu);
    gpu.emptyCache();
    assertEquals(0, Calls.here(5).releases());

    TensorMemory.release(held);
    gpu.emptyCache();
    gpu.synchronize();
    assertEquals(List.of(1L, 1L), List.of(Calls.here(5).contexts(), Calls.here(5).releases()));

    assertEquals(1, mebibytes(1, gpu).select(0, -1).item());
    assertEquals(2, Calls.here(5).contexts());
  }
}
