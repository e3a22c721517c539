package kindling.backend.cuda;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Callable;
import java.util.concurrent.CyclicBarrier;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.Device;
import kindling.DeviceException;
import kindling.KindlingException;
import kindling.backend.Scope;
import kindling.standin.Calls;
import kindling.standin.OnStandIn;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import kindling.tensor.internal.TensorMemory;
import org.junit.jupiter.api.Test;

/** The order of copies and kernels, across waits, threads and devices. */
@OnStandIn(devices = 2)
class StreamTest {
  private static final Device GPU = Device.cuda(0);
  private static final Device OTHER = Device.cuda(1);

  private static <T> Future<T> onANewThread(Callable<T> work) {
    FutureTask<T> task = new FutureTask<>(work);
    new Thread(task).start();
    return task;
  }

  @Test
  void onlyReadingAndSynchronizingWait() {
    GPU.synchronize();
    Calls start = Calls.here(0);
    Tensor x = Tensor.zeros(4, 4).to(GPU);
    Tensor swap = Tensor.of(new long[] {1, 0, 3, 2}).to(GPU);
    for (int i = 0; i < 20; i++) {
      Tensor shares = x.softmax(1).matmul(Tensor.ones(4, 4).to(GPU));
      x = x.add(shares).indexSelect(0, swap).t();
    }
    Calls queued = Calls.here(0).since(start);
    assertTrue(queued.launches() >= 80, queued.toString());
    assertEquals(0, queued.waits() + queued.frees() + queued.downloads());
    assertEquals(16 * 20, x.sum().item(), 1e-3);
    assertEquals(1, Calls.here(0).since(start).waits());
    GPU.synchronize();
    assertEquals(1, Calls.here(0).since(start).waits(), "nothing was queued");
    TensorMemory.release(x.neg());
    GPU.synchronize();
    assertEquals(2, Calls.here(0).since(start).waits());
  }

  @Test
  void aCopyOfSeveralStagingBuffersArrivesWhole() {
    for (int count : new int[] {1 << 20, (1 << 20) + 1, 3_500_001}) {
      int[] values = IntStream.range(0, count).toArray();
      assertArrayEquals(values, Tensor.of(values).to(GPU).toIntArray());
    }
  }

  @Test
  void queuedUploadsKeepTheirValuesThoughStagingAndTheSourceAreReused() {
    float[] source = new float[300_001];
    List<Tensor> uploaded = new ArrayList<>();
    for (int i = 0; i < 12; i++) {
      uploaded.add(Tensor.wrap(source).fillInPlace(i).to(GPU));
    }
    for (int i = 0; i < 12; i++) {
      assertEquals(0, uploaded.get(i).to(Device.CPU).ne(i).sum().item(), "upload " + i);
    }
  }

  @Test
  void stridedViewsAreCopiedInTheirOwnOrderBothWays() {
    int rows = 1100;
    int columns = 1000;
    Tensor base = Tensor.arange((long) rows * columns).reshape(rows, columns);
    long[] expected =
        LongStream.range(0, columns / 2L * rows)
            .map(i -> (rows - 1 - i % rows) * columns + 1 + 2 * (i / rows))
            .toArray();
    assertArrayEquals(expected, base.flip(0).slice(1, 1, columns, 2).t().to(GPU).toLongArray());
    assertArrayEquals(expected, base.to(GPU).flip(0).slice(1, 1, columns, 2).t().toLongArray());
  }

  @Test
  void everyDtypeGoesThereAndBackAtAnOffsetAndEmpty() {
    for (DType dtype : DType.values()) {
      Tensor x = Tensor.of(new int[] {1, 0, 1, 1, 0}).to(dtype);
      Tensor back = x.narrow(0, 1, 4).to(GPU).narrow(0, 1, 3).to(Device.CPU);
      assertEquals(dtype, back.dtype());
      assertArrayEquals(new double[] {1, 1, 0}, back.toDoubleArray());
      assertArrayEquals(new double[0], x.narrow(0, 0, 0).to(GPU).toDoubleArray());
    }
  }

  @Test
  void oneThreadMakesATensorASecondUsesItAndAThirdFreesIt() throws Exception {
    Tensor x = onANewThread(() -> Tensor.of(new float[] {1, 2, 3}).to(GPU)).get();
    assertArrayEquals(new float[] {2, 4, 6}, onANewThread(() -> x.mul(2).toFloatArray()).get());
    Calls before = Calls.here(0);
    Callable<Calls> free =
        () -> {
          TensorAccess.TENSORS.data(x).storage().release();
          Cuda.backend(0).emptyCache();
          return Calls.here(0).since(before);
        };
    assertTrue(onANewThread(free).get().frees() >= 1);
    assertThrows(KindlingException.class, x::toFloatArray);
  }

  @Test
  void manyThreadsShareTwoDevices() throws Exception {
    int threads = 8;
    CyclicBarrier start = new CyclicBarrier(threads);
    List<Future<Double>> totals = new ArrayList<>();
    for (int thread = 0; thread < threads; thread++) {
      float own = thread;
      totals.add(
          onANewThread(
              () -> {
                start.await();
                double total = 0;
                for (int i = 0; i < 100; i++) {
                  try (Scope ignored = Scope.open()) {
                    Tensor x = Tensor.of(new float[] {own, i}).to(Device.cuda(i % 2));
                    total += x.mul(2).sum().item();
                  }
                }
                return total;
              }));
    }
    for (int thread = 0; thread < threads; thread++) {
      assertEquals(2 * (100 * thread + 4950), totals.get(thread).get());
    }
  }

  @Test
  void eachDeviceRunsItsOwnWorkAndGradientsCrossBack() {
    Tensor x = Tensor.of(new float[] {1, 2, 3}).to(GPU).requireGrad();
    Tensor there = x.to(OTHER);
    Calls first = Calls.here(0);
    Tensor loss = there.mul(there).sum();
    assertEquals(14, loss.item());
    assertEquals(0, Calls.here(0).since(first).launches());
    loss.backward();
    assertEquals(GPU, x.grad().device());
    assertArrayEquals(new float[] {2, 4, 6}, x.grad().toFloatArray());
  }

  @Test
  void operandsOnTwoDevicesAreRefused() {
    Tensor x = Tensor.ones(2, 2).to(GPU);
    for (Device device : List.of(OTHER, Device.CPU)) {
      Tensor y = Tensor.ones(2, 2).to(device);
      for (Runnable mixed :
          List.<Runnable>of(
              () -> x.add(y),
              () -> x.matmul(y),
              () -> x.addInPlace(y),
              () -> Tensor.cat(List.of(x, y), 0))) {
        String message = assertThrows(DeviceException.class, mixed::run).getMessage();
        assertTrue(message.contains("cuda:0") && message.contains(device.toString()), message);
      }
    }
    assertEquals(4, x.sum().item());
  }
}
