package kindling.backend.cuda;

import kindling.Device;

/**
 * A GPU as its driver describes it.
 *
 * @param index its place among the visible devices
 * @param capability such as 90 for compute capability 9.0
 * @param sharedBytes the most shared memory that a block may have
 * @param exclusive whether only one process at a time may use it
 */
public record Card(
    int index,
    String name,
    int capability,
    int multiprocessors,
    long bytes,
    int sharedBytes,
    boolean exclusive) {
  public Device device() {
    return Device.cuda(index);
  }

  /** Whether it has the instructions that mma.cuh uses. */
  boolean hasTensorCores() {
    return capability >= 80;
  }
}
