package kindling.backend.cuda;

import static java.nio.charset.StandardCharsets.UTF_8;
import static jcuda.driver.CUresult.CUDA_ERROR_ILLEGAL_ADDRESS;
import static jcuda.driver.CUresult.CUDA_ERROR_INVALID_CONTEXT;
import static jcuda.driver.CUresult.CUDA_ERROR_INVALID_PTX;
import static jcuda.driver.CUresult.CUDA_ERROR_INVALID_VALUE;
import static jcuda.driver.CUresult.CUDA_ERROR_NOT_FOUND;
import static jcuda.driver.CUresult.CUDA_SUCCESS;
import static jcuda.driver.JCudaDriver.cuCtxSetCurrent;
import static jcuda.driver.JCudaDriver.cuDeviceGet;
import static jcuda.driver.JCudaDriver.cuDevicePrimaryCtxRetain;
import static jcuda.driver.JCudaDriver.cuInit;
import static jcuda.driver.JCudaDriver.cuLaunchKernel;
import static jcuda.driver.JCudaDriver.cuMemAlloc;
import static jcuda.driver.JCudaDriver.cuMemFree;
import static jcuda.driver.JCudaDriver.cuMemHostAlloc;
import static jcuda.driver.JCudaDriver.cuMemcpyDtoHAsync;
import static jcuda.driver.JCudaDriver.cuModuleGetFunction;
import static jcuda.driver.JCudaDriver.cuModuleLoadDataEx;
import static jcuda.driver.JCudaDriver.cuStreamCreate;
import static jcuda.driver.JCudaDriver.cuStreamSynchronize;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.nio.ByteOrder;
import java.nio.FloatBuffer;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import jcuda.Pointer;
import jcuda.driver.CUcontext;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdeviceptr;
import jcuda.driver.CUfunction;
import jcuda.driver.CUmodule;
import jcuda.driver.CUstream;
import kindling.standin.Calls;
import kindling.standin.OnStandIn;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The stand-in catches what the other tests trust it to catch. The kernels are in probes.cu. */
@OnStandIn(devices = 32)
class StandInTest {
  private static final int FLOATS = 300;

  // A violation ruins a device, so each test takes new ones.
  private static final AtomicInteger DEVICES = new AtomicInteger();

  private int device;
  private CUstream stream;
  private CUdeviceptr data;

  @BeforeEach
  void takeTheNextDevice() {
    device = DEVICES.getAndIncrement();
    CUdevice handle = new CUdevice();
    CUcontext context = new CUcontext();
    stream = new CUstream();
    data = new CUdeviceptr();
    succeeds(cuInit(0));
    succeeds(cuDeviceGet(handle, device));
    succeeds(cuDevicePrimaryCtxRetain(context, handle));
    succeeds(cuCtxSetCurrent(context));
    succeeds(cuStreamCreate(stream, 0));
    succeeds(cuMemAlloc(data, FLOATS * Float.BYTES));
  }

  @Test
  void shufflesAndBarriersSumABlockInEitherOrderOfThreads() {
    for (int order = 0; order < 2; order++) {
      succeeds(launch("sum", 3, data, 0));
      // The sum of 0..255, and 256 times the block's number. Nothing writes the fourth.
      assertArrayEquals(new float[] {32640, 32896, 33152, Float.NaN}, read(4));
    }
  }

  @Test
  void sharedMemoryKeepsNothingFromAnEarlierBlock() {
    succeeds(launch("read_fresh_shared", 1, data, 2));
    succeeds(launch("read_fresh_shared", 1, data, 1));
    assertArrayEquals(new float[] {1, Float.NaN}, read(2));
  }

  @Test
  void workRunsOnlyAtAWait() {
    succeeds(launch("count", 1, data, FLOATS));
    FloatBuffer host = startReading(FLOATS);
    assertEquals(Float.NaN, host.get(FLOATS - 1));
    succeeds(cuStreamSynchronize(stream));
    assertEquals(FLOATS - 1, host.get(FLOATS - 1));
    assertEquals(
        new Calls(1, 1, 0, 1, 1, 1, 1, 1, 0, 1200, 1, 0, 0, 1, 1200, 0, 0, 0), Calls.here(device));
  }

  @ParameterizedTest(name = "{0}")
  @CsvSource({
    "an overrun by one element, count, 300, 301",
    "an overrun of shared memory, read_shared, 255, 256",
    "an underrun of shared memory, read_shared, 0, -1",
    "a misaligned float4, write_four, 4, 2",
    "a wild address, write_four, 296, 1000000000000",
    "threads at two barriers, two_barriers, 256, 100",
    "a barrier that half a warp misses, barrier_or_shuffle, 256, 16"
  })
  void aViolationFailsTheNextWaitAndAllThatFollows(
      String violation, String kernel, long right, long wrong) {
    succeeds(launch(kernel, 1, data, right));
    succeeds(cuStreamSynchronize(stream));
    succeeds(launch(kernel, 1, data, wrong));
    assertEquals(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize(stream), violation);
    assertEquals(CUDA_ERROR_ILLEGAL_ADDRESS, cuMemAlloc(new CUdeviceptr(), 4));
    assertEquals(1, Calls.here(device).violations());
  }

  @Test
  void freedMemoryIsOutOfBounds() {
    CUdeviceptr stale = data.withByteOffset(0);
    succeeds(cuMemFree(data));
    succeeds(cuMemAlloc(new CUdeviceptr(), FLOATS * Float.BYTES));
    succeeds(launch("count", 1, stale, 1));
    assertEquals(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize(stream));
  }

  @Test
  void anotherDevicesMemoryIsOutOfBounds() {
    CUdeviceptr foreign = data;
    takeTheNextDevice();
    succeeds(launch("count", 1, foreign, 1));
    assertEquals(CUDA_ERROR_ILLEGAL_ADDRESS, cuStreamSynchronize(stream));
  }

  @Test
  void callsThatADriverWouldRefuseAreRefused() {
    assertEquals(
        CUDA_ERROR_INVALID_CONTEXT,
        CompletableFuture.supplyAsync(
                () -> cuStreamSynchronize(stream), task -> new Thread(task).start())
            .join());
    assertEquals(CUDA_ERROR_INVALID_VALUE, launch("count", 0, data, 1));
    CUfunction function = new CUfunction();
    assertEquals(CUDA_ERROR_NOT_FOUND, cuModuleGetFunction(function, module("sum", 16), "count"));
    assertEquals(CUDA_ERROR_INVALID_PTX, cuModuleGetFunction(function, module("sum", 24), "sum"));
  }

  private int launch(String kernel, int blocks, CUdeviceptr memory, long n) {
    CUfunction function = new CUfunction();
    succeeds(cuModuleGetFunction(function, module(kernel, 16), kernel));
    Pointer struct = Pointer.to(new long[] {new Address(memory).value(), n});
    return cuLaunchKernel(function, blocks, 1, 1, 256, 1, 1, 0, stream, Pointer.to(struct), null);
  }

  /** As much of the PTX as the stand-in reads. */
  private static CUmodule module(String kernel, int parameterBytes) {
    String ptx = "// Generated from probes.cu\n.entry %s(.param .b8 %s_param_0[%s]) {}\0";
    CUmodule module = new CUmodule();
    succeeds(
        cuModuleLoadDataEx(
            module,
            Pointer.to(ptx.formatted(kernel, kernel, parameterBytes).getBytes(UTF_8)),
            0,
            new int[0],
            Pointer.to(new long[1])));
    return module;
  }

  private FloatBuffer startReading(int count) {
    Pointer host = new Pointer();
    long bytes = (long) count * Float.BYTES;
    succeeds(cuMemHostAlloc(host, bytes, 0));
    succeeds(cuMemcpyDtoHAsync(host, data, bytes, stream));
    return host.getByteBuffer(0, bytes).order(ByteOrder.nativeOrder()).asFloatBuffer();
  }

  private float[] read(int count) {
    FloatBuffer host = startReading(count);
    succeeds(cuStreamSynchronize(stream));
    float[] values = new float[count];
    host.get(values);
    return values;
  }

  private static void succeeds(int result) {
    assertEquals(CUDA_SUCCESS, result);
  }

  /** JCuda shows a pointer's address only to subclasses. */
  private static final class Address extends Pointer {
    Address(Pointer pointer) {
      super(pointer);
    }

    long value() {
      return getNativePointer();
    }
  }
}
