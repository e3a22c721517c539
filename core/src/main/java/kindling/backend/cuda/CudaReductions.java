package kindling.backend.cuda;

import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Reduce;
import kindling.backend.Strided;
import org.jspecify.annotations.Nullable;

/**
 * Launches the reductions of reductions.cu. A long axis is cut into parts whose results are reduced
 * in turn. The cuts follow from the shape alone, and so does the order of a sum.
 */
final class CudaReductions {
  private static final String MODULE = "reductions";

  /** The elements that a thread reads, where the axis has that many for it. */
  private static final int RUN = 32;

  /** Across this many columns, a warp reads whole lines of memory. */
  private static final int COLUMNS = 32;

  private static final int MAX_PARTS = 8192;

  private final Gpu gpu;

  CudaReductions(Gpu gpu) {
    this.gpu = gpu;
  }

  /** How the middle axis of {@code [outer, length, inner]} is shared among blocks and threads. */
  private record Split(long results, long length, long inner, int lanes, long part) {
    static Split of(long results, long length, long inner) {
      int widest = Launch.THREADS / (inner == 1 ? 1 : ceilingPowerOfTwo(inner, COLUMNS));
      int lanes = ceilingPowerOfTwo((length + 3) / 4, widest);
      long part = Math.max((long) lanes * RUN, (length + MAX_PARTS - 1) / MAX_PARTS);
      return new Split(results, length, inner, lanes, part);
    }

    int parts() {
      return (int) ((length + part - 1) / part);
    }

    Launch describe(Launch launch) {
      return launch.add(results).add(length).add(inner).add(part).add((long) lanes);
    }

    void run(Launch launch) {
      int width = Launch.THREADS / lanes;
      launch.run((results + width - 1) / width, parts(), 1, Launch.THREADS);
    }

    Strided partials(Strided like, DType dtype) {
      return like.backend().allocate(dtype, new long[] {parts(), results});
    }
  }

  static int ceilingPowerOfTwo(long value, int limit) {
    return value >= limit ? limit : Math.max(1, Integer.highestOneBit((int) value - 1) * 2);
  }

  void reduce(Reduce function, Strided x, long length, long inner, Strided out) {
    if (out.count() == 0) {
      return;
    }
    boolean sumsFloats = function == Reduce.SUM && x.dtype() == DType.F32;
    if (sumsFloats && inner > 1 && inner == out.count() && CudaColumns.suit(length, inner)) {
      new CudaColumns(gpu).sum(x, out);
      return;
    }
    Split split = Split.of(out.count(), length, inner);
    Strided partial = split.parts() == 1 ? out : split.partials(x, CudaDomains.of(x.dtype()));
    Launch launch =
        (sumsFloats && x.layout().isContiguous()
                ? gpu.launch(MODULE, "sum_dense")
                : gpu.launch(MODULE, "reduce", x.dtype()))
            .add(function.join());
    split.run(split.describe(launch).in(x).out(partial).in(null).out(null));
    if (split.parts() > 1) {
      reduce(function, partial, split.parts(), out.count(), out);
      partial.storage().release();
    }
  }

  /** {@code known} has the position of each element, where that is not its place in {@code x}. */
  void argReduce(
      boolean largest, Strided x, @Nullable Strided known, long length, long inner, Strided out) {
    if (out.count() == 0) {
      return;
    }
    Split split = Split.of(out.count(), length, inner);
    Strided values = split.parts() == 1 ? null : split.partials(x, CudaDomains.of(x.dtype()));
    Strided found = values == null ? out : split.partials(x, DType.I64);
    Launch launch =
        gpu.launch(MODULE, "arg_reduce", x.dtype()).add(largest ? Binary.MAXIMUM : Binary.MINIMUM);
    split.run(split.describe(launch).in(x).out(values).in(known).out(found));
    if (values != null) {
      argReduce(largest, values, found, split.parts(), out.count(), out);
      values.storage().release();
      found.storage().release();
    }
  }
}
