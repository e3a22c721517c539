package kindling.backend.cuda;

import java.util.stream.Stream;
import kindling.DType;
import kindling.backend.BatchNormKernels;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/** Launches the kernels of channels.cu. */
final class CudaBatchNorm implements BatchNormKernels {
  /** The units that a block takes: 16 for each thread, so that its sum in F32 stays short. */
  private static final long PART = 16 * Launch.THREADS;

  private static final int MOST_PARTS = 65_535;

  private final Gpu gpu;

  CudaBatchNorm(Gpu gpu) {
    this.gpu = gpu;
  }

  @Override
  public boolean takes(Strided x) {
    return x.count() < Launch.INT_LIMIT;
  }

  @Override
  public void moments(Strided x, Moments out, @Nullable Running running) {
    try (Call call = new Call(x, null, out, 0)) {
      call.running = running;
      call.run("moments", true);
    }
  }

  @Override
  public void normalize(
      Strided x, Moments moments, double epsilon, Strided weight, Strided bias, Strided out) {
    try (Call call = new Call(x, null, moments, epsilon)) {
      call.weight = weight;
      call.bias = bias;
      call.out = out;
      call.run("normalize", false);
    }
  }

  @Override
  public void gradients(
      Strided upstream,
      Strided x,
      Moments moments,
      double epsilon,
      Strided weight,
      Affine out,
      @Nullable Strided byInput) {
    try (Call call = new Call(x, upstream, moments, epsilon)) {
      call.affine = out;
      call.run("affine_gradients", true);
      if (byInput != null) {
        call.weight = weight;
        call.out = byInput;
        call.run("input_gradient", false);
      }
    }
  }

  /** A {@code Channels} struct, of which each kernel uses a part. */
  private final class Call implements AutoCloseable {
    private final DenseOperands dense;
    private final Strided x;
    private final @Nullable Strided upstream;
    private final Moments moments;
    private final double epsilon;
    private final boolean packed;
    @Nullable Strided weight;
    @Nullable Strided bias;
    @Nullable Affine affine;
    @Nullable Strided out;
    @Nullable Running running;

    Call(Strided x, @Nullable Strided upstream, Moments moments, double epsilon) {
      dense = new DenseOperands(x.backend());
      packed = x.size(2) % 4 == 0;
      this.x = aligned(x);
      this.upstream = upstream == null ? null : aligned(upstream);
      this.moments = moments;
      this.epsilon = epsilon;
    }

    /** The order of a sum depends on the unit, so that must follow from the shape alone. */
    private Strided aligned(Strided large) {
      return packed && large.layout().offset() % 4 != 0
          ? dense.copy(large, DType.F32)
          : dense.read(large);
    }

    void run(String kernel, boolean sums) {
      long channels = x.size(1);
      long line = x.size(2) / (packed ? 4 : 1);
      long units = x.size(0) * line;
      long part =
          sums && channels > Gpu.MAX_TICKETS
              ? units
              : Math.max(PART, Launch.ceilDiv(units, MOST_PARTS));
      int parts = (int) Launch.ceilDiv(units, part);
      Launch launch =
          gpu.launch("channels", kernel + (packed ? "_packed" : "_single"))
              .divisor(line)
              .add(units)
              .add(part)
              .add((double) (x.size(0) * x.size(2)))
              .add(epsilon)
              .reads(x)
              .reads(upstream)
              .reads(dense.readIfAny(weight))
              .reads(dense.readIfAny(bias));
      Stream.of(moments.mean(), moments.variance())
          .forEach(
              kernel.equals("moments") ? launch::writes : each -> launch.reads(dense.read(each)));
      if (affine == null) {
        launch.absent().absent();
      } else {
        Stream.of(affine.byWeight(), affine.byBias())
            .forEach(sums ? launch::writes : launch::reads);
      }
      launch.writes(out);
      if (running == null) {
        launch.skip(5);
      } else {
        launch.add(running.momentum());
        launch
            .reads(dense.read(running.current().mean()))
            .reads(dense.read(running.current().variance()));
        launch.writes(running.next().mean()).writes(running.next().variance());
      }
      boolean joins = sums && parts > 1;
      launch
          .writes(joins ? dense.scratch(DType.F64, channels, parts, 2) : null)
          .tickets(joins ? channels : 0)
          .run(channels, parts, 1, Launch.THREADS);
    }

    @Override
    public void close() {
      dense.close();
    }
  }
}
