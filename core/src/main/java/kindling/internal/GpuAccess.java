package kindling.internal;

/** What a device needs to know of the backends, which lie in a package above it. */
public interface GpuAccess {
  GpuAccess GPUS = Accessors.open(GpuAccess.class, "kindling.backend.Backends");

  /** The indices of the GPUs that can be used. It never throws. */
  int[] gpus();

  void synchronize(int gpu);

  void reclaim(int gpu);
}
