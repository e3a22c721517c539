package kindling.backend.cpu;

import kindling.DType;
import kindling.Device;
import kindling.Layout;
import kindling.backend.Backend;
import kindling.backend.BatchNormKernels;
import kindling.backend.Binary;
import kindling.backend.ChannelsLast;
import kindling.backend.Draw;
import kindling.backend.Fused;
import kindling.backend.Operand;
import kindling.backend.Orders;
import kindling.backend.Reduce;
import kindling.backend.Refusal;
import kindling.backend.Scalar;
import kindling.backend.Scope;
import kindling.backend.Storage;
import kindling.backend.Strided;
import kindling.backend.TiledAttentionKernels;
import kindling.backend.Unary;
import kindling.backend.Usage;
import kindling.backend.Windows;
import kindling.internal.OutOfLine;
import org.jspecify.annotations.Nullable;

/** The CPU's kernels, each sent to the domain of its operands' dtype. */
public final class CpuBackend implements Backend {
  public static final CpuBackend INSTANCE = new CpuBackend();

  private final TiledAttentionKernels attention = new CpuAttention();
  private final Fused fused = new CpuFused();
  private final Orders orders = new CpuOrders();
  private final Windows windows = new CpuWindows();

  private final BatchNormKernels batchNorm = new PixelBatchNorm();

  private CpuBackend() {}

  @Override
  public Device device() {
    return Device.CPU;
  }

  @Override
  public Usage usage() {
    return ArrayPool.SHARED.usage();
  }

  @Override
  public void requireReadable(Strided x) {
    CpuStorage.array(x);
  }

  @Override
  public Storage allocate(DType dtype, long count) {
    return OutOfLine.get(() -> allocateInScope(dtype, count));
  }

  private static Storage allocateInScope(DType dtype, long count) {
    Scope scope = Scope.current();
    if (scope != null) {
      scope.reserve(dtype, count);
    }
    Storage storage = CpuStorage.allocate(dtype, count, scope != null);
    if (scope != null) {
      scope.add(storage);
    }
    return storage;
  }

  @Override
  public void upload(Strided host, Strided out) {
    copy(host, out);
  }

  @Override
  public void download(Strided x, Strided host) {
    copy(x, host);
  }

  @Override
  public void fill(Scalar value, Strided out) {
    OutOfLine.run(() -> MapKernels.fill(Domains.of(out.dtype()), value, out));
  }

  @Override
  public void copy(Strided x, Strided out) {
    if (ChannelsLast.holds(x) || ChannelsLast.holds(out)) {
      TransposedCopy.ofImages(x, out);
    } else {
      OutOfLine.run(() -> MapKernels.copy(x, out));
    }
  }

  @Override
  public void map(Unary function, Strided x, Strided out) {
    boolean turns = ChannelsLast.holds(out);
    OutOfLine.run(
        () ->
            MapKernels.map(
                Domains.of(x.dtype()),
                function,
                turns ? x.moveLast(1) : x,
                turns ? out.moveLast(1) : out));
  }

  @Override
  public void map(Binary function, Operand a, Operand b, Strided out) {
    Strided typed = (Strided) (a instanceof Strided ? a : b);
    if (ChannelsLast.holds(out)) {
      MapKernels.map(
          Domains.of(typed.dtype()), function, byPixels(a), byPixels(b), out.moveLast(1));
    } else {
      OutOfLine.run(() -> MapKernels.map(Domains.of(typed.dtype()), function, a, b, out));
    }
  }

  private static Operand byPixels(Operand operand) {
    return operand instanceof Strided images ? images.moveLast(1) : operand;
  }

  @Override
  public void divide(Binary function, Strided a, Strided b, Strided out, Refusal byZero) {
    try {
      map(function, a, b, out);
    } catch (ArithmeticException e) {
      throw byZero.of(Scalar.of(0));
    }
  }

  @Override
  public void where(Strided condition, Operand a, Operand b, Strided out) {
    MapKernels.where(Domains.of(out.dtype()), condition, a, b, out);
  }

  @Override
  public void reduce(Reduce function, Strided x, int from, int to, Strided out) {
    OutOfLine.run(
        () ->
            ReduceKernels.reduce(
                Domains.of(x.dtype()), function, x, x.count(from, to), x.count(to, x.rank()), out));
  }

  @Override
  public void argReduce(boolean largest, Strided x, Strided out) {
    ReduceKernels.argReduce(Domains.of(x.dtype()), largest, x, out);
  }

  @Override
  public void gather(Strided x, int axis, Strided index, Strided out, Refusal outOfRange) {
    IndexKernels.gather(x, axis, index, out, outOfRange);
  }

  @Override
  public void scatter(
      Strided source, int axis, Strided index, boolean add, Strided out, Refusal outOfRange) {
    IndexKernels.scatter(Domains.of(out.dtype()), source, axis, index, add, out, outOfRange);
  }

  @Override
  public void toIndices(Strided x, long bound, Strided out, Refusal invalid) {
    double[] values = (double[]) CpuStorage.newArray(DType.F64, x.count());
    copy(x, new Strided(CpuStorage.wrap(DType.F64, values), Layout.of(x.layout().shape())));
    for (double value : values) {
      if (!(value >= 0 && value < (double) bound && value == Math.rint(value))) {
        throw invalid.of(Scalar.of(value));
      }
    }
    copy(x, out);
  }

  @Override
  public Strided nonzero(Strided mask) {
    return IndexKernels.nonzero(mask);
  }

  @Override
  public void gemm(Strided a, Strided b, @Nullable Strided addend, Strided out) {
    OutOfLine.run(() -> ProductKernels.gemm(Domains.of(out.dtype()), a, b, addend, out));
  }

  @Override
  public void random(Draw draw, Strided out) {
    RandomKernels.random(draw, out);
  }

  @Override
  public Fused fused() {
    return fused;
  }

  @Override
  public BatchNormKernels batchNorm() {
    return batchNorm;
  }

  @Override
  public TiledAttentionKernels attention() {
    return attention;
  }

  @Override
  public Orders orders() {
    return orders;
  }

  @Override
  public Windows windows() {
    return windows;
  }
}
