package kindling.backend.cuda;

import java.util.function.BiConsumer;
import kindling.DType;
import kindling.backend.Strided;

/** Launches the kernels of rows.cu, which leave F64 to be composed. */
final class CudaRows {
  /** A longer row gets a whole block. */
  private static final int WARP_ROW = 1024;

  /** The kernels count columns in 32 bits. */
  private static final long LONGEST_ROW = 1 << 30;

  private final Gpu gpu;

  CudaRows(Gpu gpu) {
    this.gpu = gpu;
  }

  private static long lanes(Strided x) {
    return x.size(-1) <= WARP_ROW ? Launch.WARP : Launch.THREADS;
  }

  /** The blocks of a kernel over the rows of {@code x}. */
  long blocks(Strided x) {
    return Launch.blocks(gpu.card(), x.count(0, x.rank() - 1) * lanes(x));
  }

  /** Runs a kernel over the rows of {@code x}, if it takes them. */
  boolean run(String kernel, Strided x, BiConsumer<Launch, DenseOperands> fields) {
    if (CudaDomains.of(x.dtype()) != DType.F32 || x.size(-1) > LONGEST_ROW) {
      return false;
    }
    try (DenseOperands dense = new DenseOperands(x.backend())) {
      Launch launch =
          gpu.launch("rows", kernel).add(x.count(0, x.rank() - 1)).add(x.size(-1)).add(lanes(x));
      fields.accept(launch, dense);
      launch.run(blocks(x), 1, 1, Launch.THREADS);
    }
    return true;
  }
}
