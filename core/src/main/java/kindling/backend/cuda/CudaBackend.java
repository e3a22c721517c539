package kindling.backend.cuda;

import java.util.List;
import kindling.DType;
import kindling.Device;
import kindling.backend.Backend;
import kindling.backend.BatchNormKernels;
import kindling.backend.Binary;
import kindling.backend.Draw;
import kindling.backend.Fused;
import kindling.backend.GpuKernels;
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
import kindling.backend.cpu.CpuBackend;
import org.jspecify.annotations.Nullable;

/** The kernels of one GPU. They are queued and not waited for; only reading a value waits. */
public final class CudaBackend implements Backend {
  private final Device device;
  private final Allocator allocator;
  private final Gpu gpu;
  private final CudaMaps maps;
  private final CudaReductions reductions;
  private final CudaOrders orders;
  private final CudaIndexing indexing;
  private final CudaProducts products;
  private final Windows windows;
  private final BatchNormKernels batchNorm;
  private final TiledAttentionKernels attention;
  private final Fused fused;

  private final GpuKernels stepKernels;

  CudaBackend(Card card, Driver driver) {
    device = card.device();
    gpu = new Gpu(card, driver);
    allocator = gpu.allocator();
    maps = new CudaMaps(gpu);
    reductions = new CudaReductions(gpu);
    orders = new CudaOrders(gpu);
    indexing = new CudaIndexing(gpu, orders);
    products = new CudaProducts(this, gpu);
    windows = new CudaWindows(gpu);
    batchNorm = new CudaBatchNorm(gpu);
    attention = new CudaAttention(gpu);
    fused = new CudaFused(gpu);
    stepKernels = new CudaStepKernels(gpu, products);
  }

  @Override
  public Device device() {
    return device;
  }

  @Override
  public Usage usage() {
    return allocator.usage();
  }

  /** What is free on the card, and what the allocator holds for reuse. */
  public long availableBytes() {
    return allocator.availableBytes();
  }

  /**
   * Hands the memory that no tensor holds back to the driver. A card that serves one process at a
   * time is given up altogether, if no tensor is on it.
   */
  public void emptyCache() {
    gpu.emptyCache(gpu.card().exclusive());
  }

  /**
   * The same for any card, after a collection that finds the tensors that are no longer reachable.
   */
  public void reclaim() {
    allocator.collect();
    gpu.emptyCache(true);
  }

  /** Whether the card serves one process at a time. */
  public boolean isExclusive() {
    return gpu.card().exclusive();
  }

  /** Starts to record what this thread does on the card. */
  public Recording record() {
    return new Recording(gpu);
  }

  /** Pinned memory with a place of each of these sizes. */
  public HostBuckets buckets(long[] bytes) {
    return new HostBuckets(gpu, bytes);
  }

  /**
   * An argument of a user's kernel: a tensor that it reads or changes, or else the bits of a
   * number.
   */
  public record Argument(@Nullable Strided tensor, boolean changed, long bits) {}

  /** Queues a kernel of a user's PTX, which has a parameter for each argument. */
  public void launch(String ptx, String kernel, Driver.Grid grid, List<Argument> arguments) {
    Launch launch = gpu.launch(new Session.KernelName(ptx, kernel, false));
    for (Argument argument : arguments) {
      Strided tensor = argument.tensor();
      if (tensor == null) {
        launch.add(argument.bits());
      } else if (argument.changed()) {
        launch.changes(tensor);
      } else {
        launch.reads(tensor);
      }
    }
    launch
        .separately()
        .shared(grid.sharedBytes())
        .run(grid.x(), grid.y(), grid.z(), grid.threads());
  }

  @Override
  public void together(Runnable work) {
    gpu.together(work);
  }

  @Override
  public GpuKernels gpuKernels() {
    return stepKernels;
  }

  CudaProducts products() {
    return products;
  }

  @Override
  public void synchronize() {
    gpu.synchronize();
  }

  @Override
  public void requireReadable(Strided x) {
    gpu.requireReadable(x);
  }

  @Override
  public Storage allocate(DType dtype, long count) {
    Scope scope = Scope.current();
    if (scope != null) {
      scope.reserve(dtype, count);
    }
    Storage storage =
        new CudaStorage(this, count == 0 ? null : new Lease(allocator, dtype, count), dtype, count);
    if (scope != null) {
      scope.add(storage);
    }
    return storage;
  }

  @Override
  public void upload(Strided host, Strided out) {
    Strided from = standIn(host, out.dtype());
    Strided to = standIn(out, out.dtype());
    if (!from.equals(host)) {
      CpuBackend.INSTANCE.copy(host, from);
    }
    gpu.upload(from, to);
    if (!to.equals(out)) {
      copy(to, out);
    }
    discard(from, host);
    discard(to, out);
  }

  @Override
  public void download(Strided x, Strided host) {
    Strided from = standIn(x, x.dtype());
    Strided to = standIn(host, x.dtype());
    if (!from.equals(x)) {
      copy(x, from);
    }
    gpu.download(from, to);
    if (!to.equals(host)) {
      CpuBackend.INSTANCE.copy(to, host);
    }
    discard(from, x);
    discard(to, host);
  }

  /** The view itself if it is dense and has the dtype, and otherwise a blank one that is. */
  private static Strided standIn(Strided view, DType dtype) {
    return view.dtype() == dtype && view.layout().isContiguous()
        ? view
        : view.backend().allocate(dtype, view.layout().shape());
  }

  private static void discard(Strided standIn, Strided view) {
    if (!standIn.equals(view)) {
      standIn.storage().release();
    }
  }

  @Override
  public void fill(Scalar value, Strided out) {
    maps.fill(value, out);
  }

  @Override
  public void copy(Strided x, Strided out) {
    maps.copy(x, out);
  }

  @Override
  public void map(Unary function, Strided x, Strided out) {
    maps.map(function, x, out);
  }

  @Override
  public void map(Binary function, Operand a, Operand b, Strided out) {
    maps.map(function, a, b, out, null);
  }

  @Override
  public void divide(Binary function, Strided a, Strided b, Strided out, Refusal byZero) {
    maps.map(function, a, b, out, a.dtype().isFloatingPoint() ? null : byZero);
  }

  @Override
  public void where(Strided condition, Operand a, Operand b, Strided out) {
    maps.where(condition, a, b, out);
  }

  @Override
  public void reduce(Reduce function, Strided x, int from, int to, Strided out) {
    reductions.reduce(function, x, x.count(from, to), x.count(to, x.rank()), out);
  }

  @Override
  public void argReduce(boolean largest, Strided x, Strided out) {
    reductions.argReduce(largest, x, null, x.size(-1), 1, out);
  }

  @Override
  public void gather(Strided x, int axis, Strided index, Strided out, Refusal outOfRange) {
    indexing.gather(x, axis, index, out, outOfRange);
  }

  @Override
  public void scatter(
      Strided source, int axis, Strided index, boolean add, Strided out, Refusal outOfRange) {
    indexing.scatter(source, axis, index, add, out, outOfRange);
  }

  @Override
  public void toIndices(Strided x, long bound, Strided out, Refusal invalid) {
    indexing.toIndices(x, bound, out, invalid);
  }

  @Override
  public Strided nonzero(Strided mask) {
    return indexing.nonzero(mask);
  }

  @Override
  public void gemm(Strided a, Strided b, @Nullable Strided addend, Strided out) {
    products.gemm(a, b, addend, false, out);
  }

  @Override
  public void random(Draw draw, Strided out) {
    gpu.launch("random", "draw").add(out.count()).add(draw.distribution()).stream(draw)
        .add(draw.positions().offset())
        .positions(draw.positions())
        .out(out)
        .over(out.count());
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

  @Override
  public Fused fused() {
    return fused;
  }
}
