package kindling.backend.cuda;

import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR;
import static jcuda.driver.CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT;

import java.nio.charset.StandardCharsets;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import jcuda.driver.CUcomputemode;
import jcuda.driver.CUdevice;
import jcuda.driver.CUdevice_attribute;
import jcuda.driver.CUresult;
import jcuda.driver.JCudaDriver;
import kindling.DeviceException;
import kindling.DeviceLostException;

/** The driver, through JCuda. Only {@code JCudaLoader} may load it. */
public final class JCudaCalls implements Driver {
  private static final int NAME_BYTES = 256;

  /** The errors after which CUDA fails every call in the context, until the process ends. */
  private static final Set<Integer> STICKY =
      Set.of(
          CUresult.CUDA_ERROR_ECC_UNCORRECTABLE,
          CUresult.CUDA_ERROR_NVLINK_UNCORRECTABLE,
          CUresult.CUDA_ERROR_ILLEGAL_ADDRESS,
          CUresult.CUDA_ERROR_LAUNCH_TIMEOUT,
          CUresult.CUDA_ERROR_ASSERT,
          CUresult.CUDA_ERROR_HARDWARE_STACK_ERROR,
          CUresult.CUDA_ERROR_ILLEGAL_INSTRUCTION,
          CUresult.CUDA_ERROR_MISALIGNED_ADDRESS,
          CUresult.CUDA_ERROR_INVALID_ADDRESS_SPACE,
          CUresult.CUDA_ERROR_INVALID_PC,
          CUresult.CUDA_ERROR_LAUNCH_FAILED);

  public JCudaCalls(Path library) {
    try {
      System.load(library.toString());
    } catch (UnsatisfiedLinkError e) {
      String reason = String.valueOf(e.getMessage()).replace(library + ": ", "");
      throw new DeviceException(
          reason.startsWith("libcuda.so.1")
              ? "the NVIDIA driver was not found (" + reason + ")"
              : reason.contains("libcuda.so")
                  ? "the NVIDIA driver could not be loaded (" + reason + ")"
                  : "JCuda's library could not be loaded from java.io.tmpdir (" + reason + ")",
          e);
    }
    int status = JCudaDriver.cuInit(0);
    if (status == CUresult.CUDA_ERROR_NO_DEVICE) {
      throw new DeviceException(
          "the NVIDIA driver sees no GPU; check nvidia-smi and CUDA_VISIBLE_DEVICES");
    }
    check(status, "starting the NVIDIA driver");
  }

  static void check(int status, String work) {
    if (status == CUresult.CUDA_SUCCESS) {
      return;
    }
    String failure = work + " failed with " + CUresult.stringFor(status) + " (" + status + ")";
    throw STICKY.contains(status)
        ? new DeviceLostException(failure + "; this process cannot use that GPU again")
        : new DeviceException(failure);
  }

  @Override
  public int version() {
    int[] version = {0};
    check(JCudaDriver.cuDriverGetVersion(version), "asking for the driver's version");
    return version[0];
  }

  @Override
  public List<Card> cards() {
    int[] count = {0};
    check(JCudaDriver.cuDeviceGetCount(count), "counting the GPUs");
    return IntStream.range(0, count[0]).mapToObj(JCudaCalls::card).toList();
  }

  private static Card card(int index) {
    CUdevice device = device(index);
    byte[] name = new byte[NAME_BYTES];
    long[] bytes = {0};
    check(JCudaDriver.cuDeviceGetName(name, NAME_BYTES, device), "asking for a GPU's name");
    check(JCudaDriver.cuDeviceTotalMem(bytes, device), "asking for a GPU's memory");
    return new Card(
        index,
        new String(name, StandardCharsets.UTF_8).split("\0", 2)[0],
        10 * attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR)
            + attribute(device, CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR),
        attribute(device, CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT),
        bytes[0],
        attribute(device, CUdevice_attribute.CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN),
        attribute(device, CUdevice_attribute.CU_DEVICE_ATTRIBUTE_COMPUTE_MODE)
            != CUcomputemode.CU_COMPUTEMODE_DEFAULT);
  }

  private static CUdevice device(int index) {
    CUdevice device = new CUdevice();
    check(JCudaDriver.cuDeviceGet(device, index), "finding a GPU");
    return device;
  }

  private static int attribute(CUdevice device, int attribute) {
    int[] value = {0};
    check(JCudaDriver.cuDeviceGetAttribute(value, attribute, device), "describing a GPU");
    return value[0];
  }

  @Override
  public Context open(Card card) {
    return new JCudaContext(card.device(), device(card.index()));
  }
}
