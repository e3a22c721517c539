package kindling.backend.cuda;

import java.util.List;
import java.util.stream.Stream;
import kindling.DType;
import kindling.backend.Convolutions;
import kindling.backend.Reduce;
import kindling.backend.Scalar;
import kindling.backend.Slide;
import kindling.backend.Strided;
import kindling.backend.Window;
import org.jspecify.annotations.Nullable;

/**
 * Launches the kernels of convolution.cu and mma_convolution.cu. They take F32 tensors that 32-bit
 * offsets reach all of.
 */
final class CudaConvolutions implements Convolutions {
  /** A group with no more rows than this would leave most of a tile empty. */
  private static final int THIN_ROWS = 3;

  /** As in convolution.cu. */
  private static final int THIN_COLUMNS = 4;

  private static final int THIN_TAPS = 9;

  /** The terms that a block of the thin gradient by the weight sums. */
  private static final long THIN_SPAN = 16 * Launch.THREADS;

  /** The gradient by the images has a launch for each pair of offsets below the strides. */
  private static final int MOST_PHASES = 16;

  private static final int MAX_GRID = 65_535;

  /** The kernels add a few coordinates in 32 bits. */
  private static final long LONGEST_AXIS = 1 << 27;

  private final Gpu gpu;
  private final boolean rounds;
  private final List<ProductKernel> kernels;

  CudaConvolutions(Gpu gpu, boolean rounds) {
    this.gpu = gpu;
    this.rounds = rounds;
    kernels = ProductKernel.convolving(rounds ? DType.BF16 : DType.F32);
  }

  @Override
  public boolean convolve(
      Strided images, Strided weight, @Nullable Strided bias, Window window, Strided out) {
    return run(List.of(ImplicitProduct.result(images, weight, window, out)), window, bias, false);
  }

  @Override
  public boolean imageGradient(Strided upstream, Strided weight, Window window, Strided out) {
    return Math.min(window.down().stride(), out.size(2))
                * Math.min(window.across().stride(), out.size(3))
            <= MOST_PHASES
        && run(ImplicitProduct.imageGradient(upstream, weight, window, out), window, null, false);
  }

  @Override
  public boolean weightGradient(Strided images, Strided upstream, Window window, Strided out) {
    return run(
        List.of(ImplicitProduct.weightGradient(images, upstream, window, out)), window, null, true);
  }

  /** The products have the same tensors, and each writes its own part of the output. */
  private boolean run(
      List<ImplicitProduct> products, Window window, @Nullable Strided bias, boolean byWeight) {
    ImplicitProduct first = products.get(0);
    Strided out = first.out().data();
    boolean thin = first.rows() <= THIN_ROWS;
    if (!Stream.of(first.a().data(), first.b().data(), out).allMatch(CudaConvolutions::fits)
        || !fits(window.down())
        || !fits(window.across())
        || first.groups() * (thin ? first.rows() : 1) > MAX_GRID
        || (rounds && (thin || !gpu.card().hasTensorCores()))) {
      return false;
    }
    if (products.stream().anyMatch(product -> product.terms() == 0)) {
      out.backend().fill(Scalar.of(0), out);
    }
    try (DenseOperands dense = new DenseOperands(out.backend())) {
      for (ImplicitProduct product : products) {
        if (product.terms() > 0) {
          Shares shares =
              thin
                  ? thin(product, byWeight)
                  : tiled(
                      product,
                      products.size() == 1
                          && out.count() == product.groups() * product.rows() * product.columns());
          Strided sums =
              shares.spans == 1 ? out : dense.scratch(DType.F32, shares.spans, out.count());
          launch(product, shares, byWeight, dense.readIfAny(bias), sums);
          if (shares.spans > 1) {
            out.backend().reduce(Reduce.SUM, sums, 0, 1, out);
          }
        }
      }
    }
    return true;
  }

  private static boolean fits(Strided x) {
    double reach = 0;
    for (int axis = 0; axis < x.rank(); axis++) {
      reach += Math.abs((double) x.layout().stride(axis)) * (double) (x.size(axis) - 1);
    }
    return x.dtype() == DType.F32
        && Math.max(reach, (double) x.count()) < (double) Launch.INT_LIMIT
        && Math.max(x.size(2), x.size(3)) < LONGEST_AXIS;
  }

  private static boolean fits(Slide slide) {
    return Math.max(slide.span(), Math.max(slide.padding(), slide.stride())) < LONGEST_AXIS;
  }

  /** A kernel, and how a product is shared among its blocks. */
  private record Shares(
      String module, String kernel, long tiles, int spans, long span, long layers, int threads) {}

  /** Only a product that fills its output can have spans, whose sums are added as whole tensors. */
  private Shares tiled(ImplicitProduct product, boolean splits) {
    ProductPlan plan =
        ProductPlan.best(
            gpu.card(),
            kernels,
            product.groups(),
            product.rows(),
            product.columns(),
            product.terms(),
            splits);
    ProductKernel kernel = plan.kernel();
    long tiles = kernel.tiles(product.rows(), product.columns());
    return new Shares(
        kernel.module,
        kernel.entry,
        tiles,
        plan.spans(),
        plan.span(),
        product.groups(),
        kernel.threads);
  }

  private static Shares thin(ImplicitProduct product, boolean byWeight) {
    long span =
        byWeight ? Math.max(THIN_SPAN, Launch.ceilDiv(product.terms(), MAX_GRID)) : product.terms();
    return new Shares(
        "convolution",
        "convolve_thin",
        Launch.ceilDiv(product.columns(), byWeight ? THIN_TAPS : THIN_COLUMNS * Launch.THREADS),
        (int) Launch.ceilDiv(product.terms(), span),
        span,
        product.groups() * product.rows(),
        Launch.THREADS);
  }

  private void launch(
      ImplicitProduct product,
      Shares shares,
      boolean byWeight,
      @Nullable Strided bias,
      Strided sums) {
    ImplicitProduct.Side a = product.a();
    ImplicitProduct.Side b = product.b();
    ImplicitProduct.Side out = product.out();
    Launch launch =
        gpu.launch(shares.module, byWeight ? shares.kernel + "_weights" : shares.kernel);
    launch.add(product.rows()).add(shares.span).add(b.data().size(2)).add(b.data().size(3));
    a.lattice().describe(launch.reads(a.data()).add(a.row()).add(a.group()));
    b.lattice().describe(launch.reads(b.data()).add(b.group()));
    product.bColumns().describe(launch);
    out.lattice()
        .describe(
            launch
                .reads(bias)
                .writes(sums)
                .add(out.row())
                .add(out.group())
                .add(out.data().count()));
    launch.run(shares.tiles, shares.spans, (int) shares.layers, shares.threads);
  }
}
