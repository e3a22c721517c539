package kindling;

import com.esotericsoftware.kryo.DefaultSerializer;
import com.esotericsoftware.kryo.serializers.JavaSerializer;
import java.io.Serializable;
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

  /** The fastest device that has a backend. */
  public static Device best() {
    return CPU;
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
