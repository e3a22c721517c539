package kindling.backend;

import kindling.Device;
import kindling.DeviceException;
import kindling.backend.cpu.CpuBackend;
import kindling.backend.cuda.Card;
import kindling.backend.cuda.Cuda;
import kindling.internal.GpuAccess;

/** Finds the backend of a device. Nothing of CUDA is loaded until a GPU is asked for. */
public final class Backends implements GpuAccess {
  Backends() {}

  /** Throws {@link DeviceException} for a GPU that cannot be used. */
  public static Backend of(Device device) {
    return device.isCuda() ? Cuda.backend(device.index()) : CpuBackend.INSTANCE;
  }

  @Override
  public int[] gpus() {
    return Cuda.cards().stream().mapToInt(Card::index).toArray();
  }

  @Override
  public void synchronize(int gpu) {
    Cuda.backend(gpu).synchronize();
  }

  @Override
  public void reclaim(int gpu) {
    Cuda.backend(gpu).reclaim();
  }
}
