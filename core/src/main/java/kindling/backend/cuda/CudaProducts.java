package kindling.backend.cuda;

import java.util.ArrayList;
import java.util.List;
import kindling.DType;
import kindling.backend.Reduce;
import kindling.backend.Strided;
import kindling.backend.Unary;
import org.jspecify.annotations.Nullable;

/**
 * Launches the batched matrix products of gemm.cu, mma.cu and wgmma.cu, as a {@link ProductPlan}
 * says.
 */
final class CudaProducts {
  /** As in gemm.cuh. */
  private static final int BATCH_AXES = 4;

  private static final int MAX_GRID_Z = 65_535;

  private final CudaBackend backend;
  private final Gpu gpu;

  CudaProducts(CudaBackend backend, Gpu gpu) {
    this.backend = backend;
    this.gpu = gpu;
  }

  /** The addend has the output's dtype, which may be F32 where the factors are halves. */
  void gemm(Strided a, Strided b, @Nullable Strided addend, boolean relu, Strided out) {
    if (out.count() == 0) {
      return;
    }
    long products = out.count(0, out.rank() - 2);
    gemm(
        ProductPlan.of(gpu.card(), a.dtype(), products, out.size(-2), out.size(-1), a.size(-1)),
        a,
        b,
        addend,
        relu,
        out);
  }

  void gemm(
      ProductPlan plan, Strided a, Strided b, @Nullable Strided addend, boolean relu, Strided out) {
    if (plan.kernel().dtype != a.dtype()) {
      multiplyWidened(plan, a, b, addend, relu, out);
    } else if (plan.spans() > 1) {
      multiplyInSpans(plan, a, b, addend, relu, out);
    } else {
      launch(plan, a, b, addend, new Ending(relu, out.dtype() != a.dtype(), out, null));
    }
  }

  /** What a launch does with its sums. With a {@code total}, it also adds its spans into that. */
  private record Ending(boolean relu, boolean widens, Strided sums, @Nullable Strided total) {
    Ending select(long product) {
      return new Ending(
          relu, widens, sums.select(0, product), total == null ? null : total.select(0, product));
    }
  }

  /** For narrow integers, and for halves on a card that has no tensor cores for them. */
  private void multiplyWidened(
      ProductPlan plan, Strided a, Strided b, @Nullable Strided addend, boolean relu, Strided out) {
    DType dtype = plan.kernel().dtype;
    Strided wideA = widened(a, dtype);
    Strided wideB = widened(b, dtype);
    Strided wideAddend = addend == null ? null : widened(addend, dtype);
    Strided wide = backend.allocate(dtype, out.layout().shape());
    gemm(plan, wideA, wideB, wideAddend, relu, wide);
    backend.copy(wide, out);
    release(wideA, wideB, wideAddend, wide);
  }

  /** A copy in which a broadcast axis stays broadcast. */
  private Strided widened(Strided x, DType dtype) {
    Strided distinct = x;
    for (int axis = 0; axis < x.rank(); axis++) {
      if (x.layout().stride(axis) == 0 && x.size(axis) > 1) {
        distinct = distinct.slice(axis, 0, 1, 1);
      }
    }
    Strided wide = backend.allocate(dtype, distinct.layout().shape());
    backend.copy(distinct, wide);
    return wide.expand(x.layout().shape());
  }

  /** Each span of k has sums of its own, which are added in a fixed order. */
  private void multiplyInSpans(
      ProductPlan plan, Strided a, Strided b, @Nullable Strided addend, boolean relu, Strided out) {
    int axis = out.rank() - 2;
    long[] shape = new long[out.rank() + 1];
    System.arraycopy(out.layout().shape(), 0, shape, 0, axis);
    shape[axis] = plan.spans();
    shape[axis + 1] = out.size(-2);
    shape[axis + 2] = out.size(-1);
    Strided parts = backend.allocate(CudaDomains.of(out.dtype()), shape);
    boolean atOnce =
        plan.kernel()
            .addsSpans(
                plan.spans(), out.count(0, axis) * plan.kernel().tiles(out.size(-2), out.size(-1)));
    launch(
        plan, a, b, addend, new Ending(relu, out.dtype() != a.dtype(), parts, atOnce ? out : null));
    if (!atOnce) {
      addSpans(parts, axis, out);
      if (relu) {
        backend.map(Unary.RELU, out, out);
      }
    }
    release(parts);
  }

  private void addSpans(Strided parts, int axis, Strided out) {
    if (parts.dtype() == out.dtype()) {
      backend.reduce(Reduce.SUM, parts, axis, axis + 1, out);
    } else {
      Strided total = backend.allocate(parts.dtype(), out.layout().shape());
      backend.reduce(Reduce.SUM, parts, axis, axis + 1, total);
      backend.copy(total, out);
      release(total);
    }
  }

  private static void release(@Nullable Strided... temporaries) {
    for (Strided temporary : temporaries) {
      if (temporary != null) {
        temporary.storage().release();
      }
    }
  }

  private void launch(
      ProductPlan plan, Strided a, Strided b, @Nullable Strided addend, Ending ending) {
    List<BatchAxis> axes = batchAxes(a, b, addend);
    if (axes.size() > BATCH_AXES) {
      for (long i = 0; i < a.size(0); i++) {
        Strided part = addend == null ? null : addend.select(0, i);
        launch(plan, a.select(0, i), b.select(0, i), part, ending.select(i));
      }
      return;
    }
    ProductKernel kernel = plan.kernel();
    long m = a.size(-2);
    long n = b.size(-1);
    long products = a.count(0, a.rank() - 2);
    for (long first = 0; first < products; first += MAX_GRID_Z) {
      Launch launch = gpu.launch(kernel.module, kernel.entry);
      launch.add(m).add(n).add(a.size(-1)).add(plan.span()).add(first);
      launch.add(Math.max(1L, axes.size()));
      for (int i = 0; i < BATCH_AXES; i++) {
        launch.add(i < axes.size() ? axes.get(i).size() : 1);
      }
      describe(launch, a, -2, -1, axes);
      describe(launch, b, -1, -2, axes);
      describe(launch, addend, -2, -1, axes);
      int count = (int) Math.min(MAX_GRID_Z, products - first);
      launch.writes(ending.sums()).add(ending.relu()).add(ending.widens()).writes(ending.total());
      launch
          .shared(kernel.sharedBytes())
          .tickets(ending.total() == null ? 0 : count * kernel.tiles(m, n))
          .run(kernel.tiles(m, n), plan.spans(), count, kernel.threads);
    }
  }

  /** Neighbouring axes that all operands walk as one, with the strides of the {@code innermost}. */
  private record BatchAxis(int innermost, long size) {
    boolean continuesOn(int axis, @Nullable Strided x) {
      return stride(x, axis) == size * stride(x, innermost);
    }
  }

  /** The fewest axes that walk the batch, innermost first. */
  private static List<BatchAxis> batchAxes(Strided a, Strided b, @Nullable Strided addend) {
    List<BatchAxis> axes = new ArrayList<>();
    for (int axis = a.rank() - 3; axis >= 0; axis--) {
      if (a.size(axis) == 1) {
        continue;
      }
      BatchAxis last = axes.isEmpty() ? null : axes.get(axes.size() - 1);
      if (last != null
          && last.continuesOn(axis, a)
          && last.continuesOn(axis, b)
          && last.continuesOn(axis, addend)) {
        axes.set(axes.size() - 1, new BatchAxis(last.innermost(), last.size() * a.size(axis)));
      } else {
        axes.add(new BatchAxis(axis, a.size(axis)));
      }
    }
    return axes;
  }

  /** Appends a {@code Matrices} struct. */
  private static void describe(
      Launch launch, @Nullable Strided x, int outerAxis, int innerAxis, List<BatchAxis> axes) {
    long outer = stride(x, outerAxis);
    long inner = stride(x, innerAxis);
    boolean alongK = outer == 0 || (inner != 0 && Math.abs(inner) <= Math.abs(outer));
    (x == null ? launch.absent() : launch.reads(x)).add(outer).add(inner).add(alongK);
    for (int i = 0; i < BATCH_AXES; i++) {
      launch.add(i < axes.size() ? stride(x, axes.get(i).innermost()) : 0);
    }
  }

  private static long stride(@Nullable Strided x, int axis) {
    return x == null || x.size(axis) == 1 ? 0 : x.layout().stride(axis);
  }
}
