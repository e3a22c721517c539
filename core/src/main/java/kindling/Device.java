package kindling;

import com.esotericsoftware.kryo.DefaultSerializer;
import com.esotericsoftware.kryo.serializers.JavaSerializer;
import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import kindling.internal.GpuAccess;
import org.jspecify.annotations.Nullable;

/** Where a tensor's elements are stored and its kernels run. */
@DefaultSerializer(JavaSerializer.class)
public final class Device implements Serializable {
  private static final long serialVersionUID = 1;

  public static final Device CPU = new Device(-1);

  private final int index;

  private Device(int index) {
    this.index = index;
  }

  /** Names a GPU. Whether it can be used is found out when a tensor is put on it. */
  public static Device cuda(int index) {
    if (index < 0) {
      throw new DeviceException("cuda: the index " + index + " is negative");
    }
    return new Device(index);
  }

  /**
   * The first GPU that can be used, or else the CPU. It never throws, and knows nothing of the GPU
   * that Spark assigned to a task.
   */
  public static Device best() {
    List<Device> devices = available();
    return devices.get(devices.size() > 1 ? 1 : 0);
  }

  /** The CPU, and then each GPU that can be used. It never throws. */
  public static List<Device> available() {
    return Stream.concat(
            Stream.of(CPU), Arrays.stream(GpuAccess.GPUS.gpus()).mapToObj(Device::cuda))
        .toList();
  }

  /**
   * Waits until the work queued on a GPU has ended, as timing it requires; reading a value waits by
   * itself. If one of this thread's operations met a bad value, such as an index out of range, and
   * no read has said so, this throws that error.
   */
  public void synchronize() {
    if (isCuda()) {
      GpuAccess.GPUS.synchronize(index);
    }
  }

  /** Gives a GPU's memory that no reachable tensor holds back to the driver, for other programs. */
  public void emptyCache() {
    if (isCuda()) {
      GpuAccess.GPUS.reclaim(index);
    }
  }

  public boolean isCuda() {
    return index >= 0;
  }

  /** The index among the visible GPUs, or -1 for the CPU. */
  public int index() {
    return index;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof Device device && device.index == index;
  }

  @Override
  public int hashCode() {
    return index;
  }

  @Override
  public String toString() {
    return isCuda() ? "cuda:" + index : "cpu";
  }
}
