package kindling.backend.cuda;

import java.util.Locale;
import kindling.DType;

/** The kernels of gemm.cu and mma.cu, each with its square tile and its estimated speed. */
enum ProductKernel {
  GEMM_F32_LARGE(DType.F32, 128, 8, 128, 2, 175),
  GEMM_F32_MEDIUM(DType.F32, 64, 16, 128, 4, 135),
  GEMM_F32_SMALL(DType.F32, 32, 64, 256, 2, 90),
  GEMM_F64(DType.F64, 64, 16, 256, 2, 60),
  GEMM_I64(DType.I64, 32, 8, 64, 8, 20),
  MMA_F16_LARGE(DType.F16, 128, 32, 128, 2, 1300),
  MMA_F16_SMALL(DType.F16, 64, 64, 128, 3, 800),
  MMA_BF16_LARGE(DType.BF16, 128, 32, 128, 2, 1300),
  MMA_BF16_SMALL(DType.BF16, 64, 64, 128, 3, 800);

  /** The compute capability from which tensor cores have the instruction that mma.cu uses. */
  private static final int TENSOR_CORES = 80;

  final String entry = name().toLowerCase(Locale.ROOT);
  final String module = entry.substring(0, entry.indexOf('_'));
  final DType dtype;
  final int side;

  /** The terms in a panel. A shorter one is padded. */
  final int depth;

  final int threads;

  /** The blocks that a multiprocessor runs at once. */
  final int resident;

  /** Multiply-adds in a nanosecond, on a full multiprocessor. */
  final double speed;

  ProductKernel(DType dtype, int side, int depth, int threads, int resident, double speed) {
    this.dtype = dtype;
    this.side = side;
    this.depth = depth;
    this.threads = threads;
    this.resident = resident;
    this.speed = speed;
  }

  /** Whether this kernel is one of those that compute a product of this dtype on this card. */
  boolean serves(DType product, Card card) {
    boolean half = product == DType.F16 || product == DType.BF16;
    return dtype == (half && card.capability() >= TENSOR_CORES ? product : CudaDomains.of(product));
  }

  long tiles(long m, long n) {
    return ((m + side - 1) / side) * ((n + side - 1) / side);
  }
}
