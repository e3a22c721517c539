package kindling.backend.cuda;

import kindling.DType;
import kindling.Layout;
import kindling.backend.Backend;
import kindling.backend.Orders;
import kindling.backend.Refusal;
import kindling.backend.Strided;
import kindling.backend.cpu.CpuStorage;

/** Launches the kernels of indexing.cu. */
final class CudaIndexing {
  private static final String MODULE = "indexing";

  /** As in indexing.cu. */
  private static final int SECTION = 64;

  private static final int STRIP = 4 * Launch.WARP;
  private static final int UNIT_BYTES = 16;

  /** Counting costs the square of the number of ids, and up to here less than a sort's launches. */
  private static final int COUNTED_IDS = 8192;

  private final Gpu gpu;
  private final Orders orders;

  CudaIndexing(Gpu gpu, Orders orders) {
    this.gpu = gpu;
    this.orders = orders;
  }

  void gather(Strided x, int axis, Strided index, Strided out, Refusal outOfRange) {
    long rowBytes = x.count(1, x.rank()) * x.dtype().bytes();
    long units = index.size(0) * rowBytes / UNIT_BYTES;
    if (choosesRows(x, axis, index)
        && rowBytes % UNIT_BYTES == 0
        && CudaStorage.address(x) % UNIT_BYTES == 0
        && out.isWhole()
        && units < Launch.INT_LIMIT) {
      gpu.launch(MODULE, "gather_rows")
          .add(units)
          .add(x.size(0))
          .divisor(rowBytes / UNIT_BYTES)
          .reads(x)
          .in(ids(index))
          .writes(out)
          .fault(outOfRange)
          .over(units);
      return;
    }
    gpu.launch(MODULE, "gather")
        .add(index.count())
        .add(x.size(axis))
        .add(x.layout().stride(axis))
        .in(origins(x, axis, index))
        .in(index)
        .out(out)
        .fault(outOfRange)
        .over(index.count());
  }

  void scatter(
      Strided source, int axis, Strided index, boolean add, Strided out, Refusal outOfRange) {
    if (index.count() == 0) {
      return;
    }
    if (add && out.dtype() == DType.F32 && out.rank() > 1 && choosesRows(out, axis, index)) {
      addRows(source, ids(index), out, outOfRange);
      return;
    }
    Strided order = index.size(axis) == 1 ? null : order(index, axis);
    gpu.launch(MODULE, "scatter", out.dtype())
        .add(index.count())
        .add(out.size(axis))
        .add(out.layout().stride(axis))
        .add(index.size(axis))
        .add(index.count(axis + 1, index.rank()))
        .add(add)
        .in(source)
        .in(index)
        .in(order)
        .update(origins(out, axis, index))
        .fault(outOfRange)
        .over(index.count());
    if (order != null) {
      order.storage().release();
    }
  }

  /** Whether the index names whole rows of a contiguous tensor. */
  private static boolean choosesRows(Strided x, int axis, Strided index) {
    boolean whole = axis == 0 && x.layout().isContiguous();
    for (int other = 1; other < x.rank(); other++) {
      whole &=
          index.size(other) == x.size(other)
              && (index.size(other) == 1 || index.layout().stride(other) == 0);
    }
    return whole;
  }

  /** The row that each row of such an index names. */
  private static Strided ids(Strided index) {
    return index.with(
        new long[] {index.size(0)}, new long[] {index.layout().stride(0)}, index.layout().offset());
  }

  /** Each launch leaves a row for each of its sections to the next. */
  private void addRows(Strided source, Strided given, Strided out, Refusal outOfRange) {
    try (DenseOperands dense = new DenseOperands(out.backend())) {
      Strided ids =
          given.dtype() == DType.I64 && given.layout().isContiguous()
              ? given
              : dense.copy(given, DType.I64);
      Strided order = dense.scratch(DType.I64, ids.count());
      if (ids.count() <= COUNTED_IDS) {
        gpu.launch(MODULE, "order_ids")
            .add(ids.count())
            .reads(ids)
            .writes(order)
            .run(Launch.ceilDiv(ids.count() * Launch.WARP, Launch.THREADS), 1, 1, Launch.THREADS);
      } else {
        orders.argsort(false, ids, order);
      }
      long width = out.count(1, out.rank());
      long strips = Launch.ceilDiv(width, STRIP);
      for (Strided rows = dense.read(source); rows != null && ids != null; order = null) {
        long count = ids.count();
        long sections = Launch.ceilDiv(count, SECTION);
        Strided carried = sections == 1 ? null : dense.scratch(DType.F32, sections, width);
        Strided carriedIds = sections == 1 ? null : dense.scratch(DType.I64, sections);
        gpu.launch(MODULE, "add_rows")
            .add(count)
            .add(out.size(0))
            .add(width)
            .add(strips)
            .reads(rows)
            .reads(ids)
            .reads(order)
            .changes(out)
            .writes(carried)
            .writes(carriedIds)
            .fault(order == null ? null : outOfRange)
            .over(count * strips * Launch.WARP);
        rows = carried;
        ids = carriedIds;
      }
    }
  }

  /** At each position of the index, the element of {@code x} from which that index counts. */
  private static Strided origins(Strided x, int axis, Strided index) {
    long[] strides = x.layout().strides();
    strides[axis] = 0;
    return x.with(index.layout().shape(), strides, x.layout().offset());
  }

  /** Sorts each line of indices once, however often it is broadcast. */
  private Strided order(Strided index, int axis) {
    Strided distinct = index;
    for (int other = 0; other < index.rank(); other++) {
      if (other != axis && index.layout().stride(other) == 0) {
        distinct = distinct.slice(other, 0, 1, 1);
      }
    }
    Strided order = index.backend().allocate(DType.I64, distinct.layout().shape());
    orders.argsort(false, distinct.moveLast(axis), order.moveLast(axis));
    return order.expand(index.layout().shape());
  }

  void toIndices(Strided x, long bound, Strided out, Refusal invalid) {
    gpu.launch(MODULE, "indices", x.dtype())
        .add(x.count())
        .add(bound)
        .in(x)
        .out(out)
        .fault(invalid)
        .over(x.count());
  }

  /** The one kernel that waits: the size of its result depends on the values. */
  Strided nonzero(Strided mask) {
    Backend backend = mask.backend();
    long count = mask.count();
    long[] found = {0};
    Strided seen = backend.allocate(DType.I64, new long[] {count});
    if (count > 0) {
      orders.scan(
          false, mask.with(new long[] {count}, new long[] {1}, mask.layout().offset()), seen);
      backend.download(
          seen.select(0, count - 1), new Strided(CpuStorage.wrap(DType.I64, found), Layout.of()));
    }
    Strided out = backend.allocate(DType.I64, new long[] {found[0], mask.rank()});
    for (int axis = 0; axis < mask.rank() && found[0] > 0; axis++) {
      gpu.launch(MODULE, "coordinates")
          .add(count)
          .add(mask.count(axis + 1, mask.rank()))
          .add(mask.size(axis))
          .reads(seen)
          .out(out.select(1, axis))
          .over(count);
    }
    seen.storage().release();
    return out;
  }
}
