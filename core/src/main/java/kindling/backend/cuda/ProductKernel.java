package kindling.backend.cuda;

import java.util.List;
import java.util.Locale;
import java.util.stream.Stream;
import kindling.DType;

/** The kernels that multiply matrices tile by tile, each with its tile and its estimated speed. */
enum ProductKernel {
  GEMM_F32_LARGE("gemm", DType.F32, 128, 128, 8, 128, 2, 175),
  GEMM_F32_MEDIUM("gemm", DType.F32, 64, 64, 16, 128, 4, 135),
  GEMM_F32_SMALL("gemm", DType.F32, 32, 32, 64, 256, 2, 90),
  GEMM_F64("gemm", DType.F64, 64, 64, 16, 256, 2, 60),
  GEMM_I64("gemm", DType.I64, 32, 32, 8, 64, 8, 20),
  MMA_F16_LARGE("mma", DType.F16, 128, 128, 32, 128, 2, 1300),
  MMA_F16_SMALL("mma", DType.F16, 64, 64, 64, 128, 3, 800),
  MMA_BF16_LARGE("mma", DType.BF16, 128, 128, 32, 128, 2, 1300),
  MMA_BF16_SMALL("mma", DType.BF16, 64, 64, 64, 128, 3, 800),
  WGMMA_F16("wgmma", DType.F16, 128, 256, 64, 256, 1, 2300),
  WGMMA_BF16("wgmma", DType.BF16, 128, 256, 64, 256, 1, 2300),
  CONVOLVE_F32_LARGE("convolution", DType.F32, 128, 128, 8, 128, 2, 150),
  CONVOLVE_F32_MEDIUM("convolution", DType.F32, 64, 128, 8, 128, 3, 130),
  CONVOLVE_F32_SMALL("convolution", DType.F32, 32, 128, 16, 128, 4, 90),
  CONVOLVE_BF16_LARGE("mma_convolution", DType.BF16, 128, 128, 32, 256, 2, 600),
  CONVOLVE_BF16_MEDIUM("mma_convolution", DType.BF16, 64, 128, 32, 256, 3, 400);

  final String entry = name().toLowerCase(Locale.ROOT);
  final String module;
  final DType dtype;
  final int rows;
  final int columns;

  /** The terms in a panel. A shorter one is padded. */
  final int depth;

  final int threads;

  /** The blocks that a multiprocessor runs at once. */
  final int resident;

  /** Multiply-adds in a nanosecond, on a full multiprocessor. */
  final double speed;

  ProductKernel(
      String module,
      DType dtype,
      int rows,
      int columns,
      int depth,
      int threads,
      int resident,
      double speed) {
    this.module = module;
    this.dtype = dtype;
    this.rows = rows;
    this.columns = columns;
    this.depth = depth;
    this.threads = threads;
    this.resident = resident;
    this.speed = speed;
  }

  /**
   * The instructions of wgmma.cu exist on one generation alone. The stand-in cannot check its
   * descriptors and waits, so it is off unless asked for.
   */
  private boolean runsOn(Card card) {
    return !module.equals("wgmma")
        || (card.capability() == 90 && Boolean.getBoolean("kindling.cuda.wgmma"));
  }

  /** The dynamic shared memory of a block: four stages of panels, and room to align them. */
  int sharedBytes() {
    return module.equals("wgmma") ? 4 * (rows + columns) * depth * dtype.bytes() + 1024 : 0;
  }

  private boolean convolves() {
    return module.endsWith("convolution");
  }

  /** Those that compute a matrix product of this dtype on this card. */
  static List<ProductKernel> multiplying(DType product, Card card) {
    boolean half = product == DType.F16 || product == DType.BF16;
    DType computed = half && card.hasTensorCores() ? product : CudaDomains.of(product);
    return Stream.of(values())
        .filter(kernel -> !kernel.convolves() && kernel.dtype == computed && kernel.runsOn(card))
        .toList();
  }

  /** Those that convolve F32 tensors, with factors rounded to this dtype. */
  static List<ProductKernel> convolving(DType factors) {
    return Stream.of(values())
        .filter(kernel -> kernel.convolves() && kernel.dtype == factors)
        .toList();
  }

  /**
   * Whether the last block of a tile adds so many spans itself. For more, a second pass is quicker.
   */
  boolean addsSpans(long spans, long tiles) {
    return module.equals("gemm") && rows <= 64 && spans <= 16 && tiles <= Gpu.MAX_TICKETS;
  }

  long tiles(long m, long n) {
    return Launch.ceilDiv(m, rows) * Launch.ceilDiv(n, columns);
  }
}
