package kindling.backend.cpu;

import kindling.DType;
import kindling.backend.RepeatedFactor;
import kindling.backend.Strided;
import kindling.backend.cpu.gemm.Gemm;
import kindling.backend.cpu.gemm.Matrix;
import kindling.backend.cpu.gemm.Packing;
import kindling.backend.cpu.gemm.Tile;
import kindling.backend.cpu.threads.Threads;
import org.jspecify.annotations.Nullable;

/** An f32 matrix, not empty, in the form in which the product's kernels read it. */
final class PackedFactor implements RepeatedFactor {
  /** Up to this many elements, the packed copy surely fits in an array. */
  static final long LARGEST = 1 << 25;

  private final Packing<float[]> packing;
  private final Dense<float[]> packed;

  /** How many rows of a product are worth a thread. */
  private final long grain;

  PackedFactor(Strided b) {
    packing = Gemm.FLOAT.packing((int) b.size(0), (int) b.size(1));
    packed = Dense.allocate(DType.F32, packing.length());
    packing.pack(ProductKernels.matrix(b, 0), 0, (int) b.size(0), packed.values, 0);
    grain = Tile.ROWS * ReduceKernels.rowGrain(b.count() / 2);
  }

  @Override
  public void multiply(Strided a, @Nullable Strided addend, Strided out) {
    Matrix<float[]> left = ProductKernels.matrix(a, 0);
    Matrix<float[]> result = ProductKernels.matrix(out, 0);
    try (Dense<float[]> copy =
        addend == null || addend.layout().stride(1) == 1 ? null : Dense.of(addend)) {
      Matrix<float[]> base =
          addend == null ? null : ProductKernels.matrix(copy == null ? addend : copy.view, 0);
      Threads.forRanges(
          out.size(0),
          grain,
          (start, end) ->
              packing.multiply(
                  (int) start, (int) (end - start), left, packed.values, 0, base, result));
    }
  }

  @Override
  public void close() {
    packed.close();
  }
}
