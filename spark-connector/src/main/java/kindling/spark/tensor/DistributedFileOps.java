package kindling.spark.tensor;

import kindling.spark.tensor.internal.conversions.NpyFile;
import kindling.spark.tensor.internal.conversions.ZarrFolder;

/**
 * Writes the formats that other array libraries read. As in Spark, a path with no scheme is on the
 * default file system, which the driver and every executor must share. Nothing is overwritten, and
 * BF16 is refused.
 */
public sealed interface DistributedFileOps permits DistributedTensor {
  private DistributedTensor self() {
    return (DistributedTensor) this;
  }

  /**
   * Writes one {@code .npy} file, which appears whole or not at all. Blocks that are not
   * consecutive elements are shuffled first.
   */
  default void saveNpy(String file) {
    NpyFile.save(self(), file);
  }

  /** Writes an array in Zarr's version 3, with a zstd chunk for each block. */
  default void saveZarr(String folder) {
    saveZarr(folder, ZarrCompression.ZSTD);
  }

  default void saveZarr(String folder, ZarrCompression compression) {
    ZarrFolder.save(self(), folder, compression);
  }
}
