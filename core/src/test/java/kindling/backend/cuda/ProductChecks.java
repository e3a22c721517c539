package kindling.backend.cuda;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.function.Consumer;
import kindling.DType;
import kindling.Device;
import kindling.backend.Backend;
import kindling.backend.Scope;
import kindling.backend.Strided;
import kindling.backend.cpu.CpuBackend;
import kindling.backend.cpu.CpuStorage;
import org.jspecify.annotations.Nullable;

/**
 * Compares a GPU's matrix products with the CPU's. It needs no JUnit, so that it also runs where
 * there is a GPU and no build. Most operands are small whole numbers, whose sums are exact in any
 * order, so that the results must be equal.
 */
public final class ProductChecks {
  private static final Backend CPU = CpuBackend.INSTANCE;

  /** How an operand lies in its storage, the rest of which is NaN, or 100 for integers. */
  enum Lie {
    /** Rows that start at multiples of 16 bytes. */
    ROWS,
    COLUMNS,
    /** Rows with an aligned pitch, from an odd offset. */
    SHIFTED_ROWS,
    /** Columns with an odd pitch, from an aligned offset. */
    RAGGED_COLUMNS,
    /** Every other element, backwards along both axes. */
    BACKWARDS,
    /** One row for all, as of a bias. */
    ONE_ROW,
    ONE_COLUMN
  }

  private record Sizes(long m, long n, long k) {}

  private record Operand(Strided host, Strided device) {}

  private final CudaBackend gpu;
  private final CudaProducts launcher;
  private final Card card;
  private final Random random = new Random(4);
  private final List<String> failures = new ArrayList<>();

  ProductChecks(Device device) {
    gpu = Cuda.backend(device.index());
    // It can be given a plan, so that small products reach every kernel on any card.
    launcher = gpu.products();
    card = Cuda.cards().stream().filter(c -> c.device().equals(device)).findAny().orElseThrow();
  }

  /** What went wrong, a line each. The large checks take a real GPU with 10 GB to spare. */
  public static List<String> failures(Device device, boolean large) {
    return failures(
        device,
        checks -> {
          checks.everyKernelInEveryLayout();
          checks.everyKernelInSpans();
          checks.everyDTypeAtOddSizes();
          checks.batches();
          checks.fractions(new Sizes(33, 18, 700));
          if (large) {
            checks.largeProducts();
            checks.moreProductsThanAGridHolds();
            checks.offsetsBeyondAnInt();
            checks.fractions(new Sizes(700, 900, 1100));
            checks.fractions(new Sizes(64, 64, 50_000));
          }
        });
  }

  static List<String> failures(Device device, Consumer<ProductChecks> run) {
    ProductChecks checks = new ProductChecks(device);
    run.accept(checks);
    return checks.failures;
  }

  /** A whole tile beside ragged ones, and more panels than the kernel has room for. */
  void everyKernelInEveryLayout() {
    Lie[][] layouts = {
      {Lie.ROWS, Lie.ROWS, Lie.ONE_ROW},
      {Lie.ROWS, Lie.COLUMNS, null},
      {Lie.COLUMNS, Lie.ROWS, Lie.COLUMNS},
      {Lie.COLUMNS, Lie.COLUMNS, Lie.ONE_COLUMN},
      {Lie.SHIFTED_ROWS, Lie.RAGGED_COLUMNS, Lie.BACKWARDS},
      {Lie.RAGGED_COLUMNS, Lie.SHIFTED_ROWS, null},
      {Lie.BACKWARDS, Lie.ONE_ROW, Lie.ROWS},
      {Lie.ONE_ROW, Lie.BACKWARDS, null}
    };
    for (ProductKernel kernel : kernels()) {
      for (int i = 0; i < layouts.length; i++) {
        long ragged = i % 4 - 3L;
        long k = i < 2 ? 203 : 35;
        Sizes sizes =
            i % 2 == 0
                ? new Sizes(kernel.rows + 5, kernel.columns + ragged, k)
                : new Sizes(kernel.rows + ragged, kernel.columns + 4, k);
        check(ProductPlan.split(kernel, k, 1), kernel.dtype, sizes, 1, layouts[i]);
      }
    }
  }

  void everyKernelInSpans() {
    for (ProductKernel kernel : kernels()) {
      ProductPlan plan = ProductPlan.split(kernel, 139, 3);
      check(plan, kernel.dtype, new Sizes(9, 12, 139), 2, Lie.ROWS, Lie.COLUMNS, Lie.ROWS);
    }
    // Several tiles that add their own spans, and then more spans than a tile adds itself.
    check(
        ProductPlan.split(ProductKernel.GEMM_F32_MEDIUM, 130, 2),
        DType.F32,
        new Sizes(101, 70, 130),
        2,
        Lie.ROWS,
        Lie.ROWS,
        Lie.ONE_ROW);
    check(
        ProductPlan.split(ProductKernel.GEMM_F32_SMALL, 1100, 18),
        DType.F32,
        new Sizes(5, 7, 1100),
        1,
        Lie.ROWS,
        Lie.ROWS,
        Lie.ONE_ROW);
  }

  private List<ProductKernel> kernels() {
    return Arrays.stream(ProductKernel.values())
        .filter(k -> ProductKernel.multiplying(k.dtype, card).contains(k))
        .toList();
  }

  void everyDTypeAtOddSizes() {
    List<Sizes> all =
        List.of(
            new Sizes(1, 1, 1),
            new Sizes(3, 5, 0),
            new Sizes(0, 5, 3),
            new Sizes(3, 0, 5),
            new Sizes(7, 1, 300),
            new Sizes(1, 37, 19));
    for (DType dtype : DType.values()) {
      for (Sizes sizes : all) {
        check(null, dtype, sizes, 1, Lie.ROWS, Lie.COLUMNS, Lie.ONE_ROW);
      }
      check(null, dtype, new Sizes(2, 3, 0), 2, Lie.ROWS, Lie.ROWS, null);
      check(null, dtype, new Sizes(2, 3, 4), 0, Lie.ROWS, Lie.ROWS, null);
      check(null, dtype, new Sizes(5, 6, 7), 2, Lie.ONE_ROW, Lie.BACKWARDS, null);
    }
    // More rows of tiles than a band has.
    ProductPlan plan = ProductPlan.split(ProductKernel.GEMM_F32_SMALL, 2, 1);
    check(plan, DType.F32, new Sizes(330, 70, 2), 1, Lie.ROWS, Lie.ROWS, null);
  }

  /** Each row has the batch, and then the sizes from which a, b and the addend are broadcast. */
  void batches() {
    long[][][] all = {
      {{2, 3}, {2, 3}, {2, 3}, {2, 3}},
      {{2, 3}, {2, 1}, {1, 3}, {1, 1}},
      {{3, 1, 2}, {3, 1, 2}, {1, 1, 1}, {3, 1, 1}},
      {{2, 2, 2, 3, 2}, {2, 1, 2, 1, 2}, {1, 2, 1, 3, 1}, {2, 2, 1, 1, 2}}
    };
    for (long[][] batch : all) {
      for (int spans = 1; spans <= 2; spans++) {
        ProductPlan plan = ProductPlan.split(ProductKernel.GEMM_I64, 65, spans);
        compare(
            "batch " + Arrays.deepToString(batch),
            plan,
            broadcast(operand(DType.I64, batch[1], 3, 65, Lie.ROWS), batch[0]),
            broadcast(operand(DType.I64, batch[2], 65, 2, Lie.COLUMNS), batch[0]),
            broadcast(operand(DType.I64, batch[3], 3, 2, Lie.ROWS), batch[0]));
      }
    }
  }

  /** Fractions round as their dtype should, and to the same bits in every layout and every run. */
  @SuppressWarnings("try")
  void fractions(Sizes sizes) {
    for (DType dtype : List.of(DType.F16, DType.BF16, DType.F32, DType.F64)) {
      try (Scope scope = Scope.open()) {
        Strided a = cast(gaussian(sizes.m, sizes.k), dtype);
        Strided b = cast(gaussian(sizes.k, sizes.n), dtype);
        long[] shape = {sizes.m, sizes.n};
        Strided exact = CPU.allocate(DType.F64, shape);
        CPU.gemm(cast(a, DType.F64), cast(b, DType.F64), null, exact);
        Strided out = gpu.allocate(dtype, shape);
        gpu.gemm(upload(a), upload(b), null, out);
        double[] found = values(download(out));
        double error = relativeError(values(exact), found);
        // TF32 would be off by 3e-4.
        double limit =
            switch (dtype) {
              case F16 -> 5e-4;
              case BF16 -> 4e-3;
              case F32 -> 5e-6;
              default -> 1e-13;
            };
        if (!(error < limit)) {
          failures.add(dtype + " " + sizes + ": fractions are off by " + error);
        }
        gpu.gemm(
            upload(a.permute(1, 0)).permute(1, 0),
            upload(b.permute(1, 0)).permute(1, 0),
            null,
            out);
        if (!Arrays.equals(found, values(download(out)))) {
          failures.add(dtype + " " + sizes + ": the bits differ between layouts");
        }
      }
    }
  }

  private static double relativeError(double[] expected, double[] found) {
    double error = 0;
    double norm = 0;
    for (int i = 0; i < expected.length; i++) {
      error += (found[i] - expected[i]) * (found[i] - expected[i]);
      norm += expected[i] * expected[i];
    }
    return Math.sqrt(error / norm);
  }

  void largeProducts() {
    for (DType dtype : List.of(DType.F16, DType.BF16, DType.F32, DType.F64, DType.I32)) {
      check(null, dtype, new Sizes(2048, 2048, 320), 1, Lie.ROWS, Lie.COLUMNS, Lie.ONE_ROW);
      check(null, dtype, new Sizes(2047, 2050, 333), 1, Lie.RAGGED_COLUMNS, Lie.ROWS, null);
      check(null, dtype, new Sizes(256, 512, 784), 1, Lie.ROWS, Lie.COLUMNS, Lie.ONE_ROW);
      check(null, dtype, new Sizes(100, 60, 20_001), 2, Lie.COLUMNS, Lie.ROWS, Lie.ROWS);
      check(null, dtype, new Sizes(64, 121, 288), 50, Lie.ROWS, Lie.SHIFTED_ROWS, Lie.ONE_COLUMN);
    }
    check(null, DType.F32, new Sizes(3, 2_200_000, 2), 1, Lie.ROWS, Lie.ROWS, null);
  }

  void moreProductsThanAGridHolds() {
    check(null, DType.I64, new Sizes(1, 2, 0), 66_000, Lie.ROWS, Lie.ROWS, Lie.ROWS);
  }

  /** The rows of a, the rows of b and the batch each reach past 2^31 elements of one storage. */
  @SuppressWarnings("try")
  void offsetsBeyondAnInt() {
    long far = (1L << 30) + 64;
    for (DType dtype : List.of(DType.F16, DType.F32)) {
      try (Scope scope = Scope.open()) {
        Strided huge = gpu.allocate(dtype, new long[] {2 * far + 64});
        long[][] strides = {{3, far, 1}, {3, 1, far}, {far, 3, 1}};
        for (long[] stride : strides) {
          Strided host = cast(operand(dtype, new long[] {3}, 3, 3, Lie.ROWS).host, dtype);
          Operand x = new Operand(host, huge.with(host.layout().shape(), stride, 0));
          gpu.upload(host, x.device);
          compare(dtype + " with strides " + Arrays.toString(stride), null, x, x, x);
        }
      }
    }
  }

  /** The lies are those of a, b and the addend, if any. With no plan, the backend makes its own. */
  @SuppressWarnings("try")
  private void check(
      @Nullable ProductPlan plan, DType dtype, Sizes sizes, long products, @Nullable Lie... lies) {
    long[] batch = {products};
    try (Scope scope = Scope.open()) {
      compare(
          products + " x " + dtype + " " + sizes + " " + Arrays.toString(lies),
          plan,
          operand(dtype, batch, sizes.m, sizes.k, lies[0]),
          operand(dtype, batch, sizes.k, sizes.n, lies[1]),
          lies[2] == null ? null : operand(dtype, batch, sizes.m, sizes.n, lies[2]));
    }
  }

  private void compare(
      String name, @Nullable ProductPlan plan, Operand a, Operand b, @Nullable Operand addend) {
    long[] shape = a.host.layout().shape();
    shape[shape.length - 1] = b.host.size(-1);
    Strided reference = CPU.allocate(a.host.dtype(), shape);
    CPU.gemm(a.host, b.host, addend == null ? null : addend.host, reference);
    // An odd offset at times, so that stores cannot count on alignment either.
    int offset = random.nextInt(4) / 3;
    Strided out =
        upload(cast(filled(reference.count() + offset, 77), reference.dtype()))
            .with(shape, reference.layout().strides(), offset);
    Strided shift = addend == null ? null : addend.device;
    if (plan == null) {
      gpu.gemm(a.device, b.device, shift, out);
    } else {
      launcher.gemm(plan, a.device, b.device, shift, false, out);
    }
    long[] expected = bits(reference);
    long[] found = bits(download(out));
    int at = Arrays.mismatch(expected, found);
    if (at >= 0) {
      failures.add(
          "%s%s: element %d is %s, not %s"
              .formatted(
                  name,
                  plan == null ? "" : " " + plan,
                  at,
                  values(download(out))[at],
                  values(reference)[at]));
    }
  }

  private Operand operand(DType dtype, long[] batch, long rows, long columns, Lie lie) {
    long across = (columns + 8) / 8 * 8;
    long down = (rows + 8) / 8 * 8;
    long[] lay =
        switch (lie) {
          case ROWS -> new long[] {across, 1, 0, rows * across};
          case COLUMNS -> new long[] {1, down, 0, columns * down};
          case SHIFTED_ROWS -> new long[] {across, 1, 1, rows * across + 1};
          case RAGGED_COLUMNS -> new long[] {1, down + 1, 0, columns * (down + 1)};
          case BACKWARDS -> new long[] {-2 * across, -2, 2 * rows * across, 2 * rows * across + 1};
          case ONE_ROW -> new long[] {0, 1, 0, across};
          case ONE_COLUMN -> new long[] {1, 0, 0, down};
        };
    int rank = batch.length + 2;
    long[] shape = Arrays.copyOf(batch, rank);
    long[] strides = new long[rank];
    shape[rank - 2] = rows;
    shape[rank - 1] = columns;
    strides[rank - 2] = lay[0];
    strides[rank - 1] = lay[1];
    long count = lay[3];
    for (int axis = rank - 3; axis >= 0; axis--) {
      strides[axis] = count;
      count *= shape[axis];
    }
    Strided whole = cast(filled(count, dtype.isFloatingPoint() ? Double.NaN : 100), dtype);
    Strided host = whole.with(shape, strides, lay[2]);
    Strided distinct =
        switch (lie) {
          case ONE_ROW -> host.slice(rank - 2, 0, Math.min(1, rows), 1);
          case ONE_COLUMN -> host.slice(rank - 1, 0, Math.min(1, columns), 1);
          default -> host;
        };
    CPU.copy(wholeNumbers(dtype, distinct.layout().shape()), distinct);
    return new Operand(host, upload(whole).with(shape, strides, lay[2]));
  }

  /**
   * Integers have all their bits, so that they wrap. Booleans are sparse, so that some sums are 0.
   */
  private Strided wholeNumbers(DType dtype, long[] shape) {
    Strided numbers = CPU.allocate(DType.I64, shape);
    long[] values = (long[]) CpuStorage.array(numbers);
    for (int i = 0; i < numbers.count(); i++) {
      values[i] =
          switch (dtype) {
            case BOOL -> random.nextInt(4) / 3;
            case U8, I32, U32, I64 -> random.nextLong();
            default -> random.nextInt(9) - 4;
          };
    }
    return numbers;
  }

  private Strided gaussian(long... shape) {
    Strided numbers = CPU.allocate(DType.F64, shape);
    Arrays.setAll((double[]) CpuStorage.array(numbers), i -> random.nextGaussian());
    return numbers;
  }

  private static Strided filled(long count, double value) {
    Strided numbers = CPU.allocate(DType.F64, new long[] {count});
    Arrays.fill((double[]) CpuStorage.array(numbers), value);
    return numbers;
  }

  private static Operand broadcast(Operand x, long[] batch) {
    long[] shape = x.host.layout().shape();
    System.arraycopy(batch, 0, shape, 0, batch.length);
    return new Operand(x.host.expand(shape), x.device.expand(shape));
  }

  private Strided upload(Strided host) {
    Strided there = gpu.allocate(host.dtype(), host.layout().shape());
    gpu.upload(host, there);
    return there;
  }

  private Strided download(Strided there) {
    Strided host = CPU.allocate(there.dtype(), there.layout().shape());
    gpu.download(there, host);
    return host;
  }

  private static Strided cast(Strided x, DType dtype) {
    Strided copy = CPU.allocate(dtype, x.layout().shape());
    CPU.copy(x, copy);
    return copy;
  }

  private static double[] values(Strided x) {
    return Arrays.copyOf((double[]) CpuStorage.array(cast(x, DType.F64)), (int) x.count());
  }

  /** Adding zero makes the two zeros alike. */
  private static long[] bits(Strided x) {
    return x.dtype().isFloatingPoint()
        ? Arrays.stream(values(x))
            .mapToLong(value -> Double.doubleToLongBits(value + 0.0))
            .toArray()
        : Arrays.copyOf((long[]) CpuStorage.array(cast(x, DType.I64)), (int) x.count());
  }
}
