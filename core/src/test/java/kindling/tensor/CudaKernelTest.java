package kindling.tensor;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import kindling.Device;
import kindling.DeviceLostException;
import kindling.KindlingException;
import kindling.backend.checks.UserKernelChecks;
import kindling.standin.Calls;
import kindling.standin.OnStandIn;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;

/** Misuse of a user's kernel. UserKernelChecks has one that works. */
@OnStandIn(devices = 2)
class CudaKernelTest {
  private static final CudaKernel CUBE = CudaKernel.of(UserKernelChecks.PTX, "scaled_cube");

  private static void assertRefused(String part, Executable work) {
    String message = assertThrows(KindlingException.class, work).getMessage();
    assertTrue(message.contains(part), message);
  }

  @Test
  void aKernelThatIsAbsentOrTakesAStructIsRefused() {
    assertRefused(
        "no kernel \"cube\"; it has [scaled_cube]",
        () -> CudaKernel.of(UserKernelChecks.PTX, "cube"));
    assertRefused("it has []", () -> CudaKernel.of("// .entry f()\n", "f"));
    assertRefused(
        "parameter 2 is not a pointer",
        () -> CudaKernel.of(".entry f(.param .u64 a, .param .align 8 .b8 b[16])", "f"));
  }

  @Test
  void argumentsThatDoNotFitAreRefusedBeforeAnyLaunch() {
    Tensor x = Tensor.ones(2, 3).to(Device.cuda(0));
    Calls before = Calls.here(0);

    assertRefused("takes 4 arguments", () -> CUBE.launch(1, 32, x, x, 6));
    assertRefused(
        "argument 3 is a .u32, which cannot hold 1.5", () -> CUBE.launch(1, 32, x, x, 1.5, 1f));
    assertRefused("cannot hold 4294967296", () -> CUBE.launch(1, 32, x, x, 1L << 32, 1f));
    assertRefused(
        "argument 4 is a .f32, which cannot hold a tensor", () -> CUBE.launch(1, 32, x, x, 6, x));
    assertRefused("cannot hold null", () -> CUBE.launch(1, 32, x, null, 6, 1f));
    assertRefused("not contiguous", () -> CUBE.launch(1, 32, x.t(), x, 6, 1f));
    assertRefused("on [cpu, cuda:0]", () -> CUBE.launch(1, 32, Tensor.ones(6), x, 6, 1f));
    assertRefused("blocks of 2000 threads", () -> CUBE.launch(1, 2000, x, x, 6, 1f));
    assertRefused("cannot run -1 x 1 x 1", () -> CUBE.launch(-1, 32, x, x, 6, 1f));
    assertEquals(0, Calls.here(0).since(before).launches());
  }

  @Test
  void writingToWhatAGradientNeedsIsNoticed() {
    Tensor x = Tensor.ones(4).to(Device.cuda(0));
    Tensor loss = Tensor.ones(4).to(x.device()).requireGrad().mul(x).sum();

    CUBE.launch(1, 32, x, CudaKernel.output(x), 4, 2);

    assertArrayEquals(new float[] {2, 2, 2, 2}, x.toFloatArray());
    assertRefused("was changed in place", loss::backward);
  }

  @Test
  void aKernelThatOverrunsLosesTheDeviceForGood() {
    Device gpu = Device.cuda(1);
    Tensor x = Tensor.ones(4).to(gpu);

    CUBE.launch(10_000, 256, x, CudaKernel.output(x), 2_560_000, 1f);

    String message = assertThrows(DeviceLostException.class, gpu::synchronize).getMessage();
    assertTrue(message.contains("CUDA_ERROR_ILLEGAL_ADDRESS (700)"), message);
    assertThrows(DeviceLostException.class, () -> x.exp().item());
    assertEquals(2, Tensor.ones(2).to(Device.cuda(0)).sum().item());
  }
}
