package kindling.backend.cpu;

import java.util.Arrays;
import kindling.DType;
import kindling.Layout;
import kindling.backend.Binary;
import kindling.backend.Strided;

/**
 * Gather and scatter. Where one index stands for a dense run, as for whole rows, the run moves at
 * once.
 */
final class IndexKernels {
  /** Visits the place in the indexed storage of {@code n} elements from {@code position} on. */
  @FunctionalInterface
  private interface Run {
    void visit(long position, int offset, int n);
  }

  private IndexKernels() {}

  static void gather(Strided x, int axis, Strided index, Strided out) {
    if (index.count() == 0) {
      return;
    }
    Object stored = CpuStorage.array(x);
    Object target = CpuStorage.array(out);
    int base = (int) out.layout().offset();
    Places places = new Places(x, axis, index);
    Threads.forRanges(
        places.count(),
        ReduceKernels.rowGrain(places.run),
        (start, end) ->
            places.visit(
                start,
                end,
                (position, offset, n) ->
                    System.arraycopy(stored, offset, target, base + (int) position, n)));
  }

  /** On one thread: positions that share an index must take their turns in order. */
  static <A> void scatter(
      Domain<A> domain, Strided source, int axis, Strided index, boolean add, Strided out) {
    if (index.count() == 0) {
      return;
    }
    Object stored = CpuStorage.array(out);
    DType dtype = out.dtype();
    Strip<A> from = new Strip<>(domain, source, 1);
    A sum = Scratch.array(domain, 2, Strip.LENGTH);
    Places places = new Places(out, axis, index);
    places.visit(
        0,
        places.count(),
        (position, offset, n) -> {
          from.read(position, n);
          if (add) {
            domain.load(dtype, stored, offset, 1, sum, 0, n);
            domain.map(Binary.ADD, sum, 0, from.values, from.at, sum, 0, n);
            domain.store(sum, 0, dtype, stored, offset, 1, n);
          } else {
            domain.store(from.values, from.at, dtype, stored, offset, 1, n);
          }
        });
  }

  /** The runs of an indexed tensor that an index tensor names. */
  private static final class Places {
    private final Strided indices;
    private final Layout origins;
    private final long size;
    private final long stride;
    private final long run;

    Places(Strided indexed, int axis, Strided index) {
      size = indexed.size(axis);
      stride = indexed.layout().stride(axis);
      int rank = index.rank();
      long length = 1;
      while (rank - 1 > axis
          && (index.size(rank - 1) == 1
              || (index.layout().stride(rank - 1) == 0
                  && indexed.layout().stride(rank - 1) == length))) {
        length *= index.size(--rank);
      }
      run = length;
      long[] shape = Arrays.copyOf(index.layout().shape(), rank);
      long[] strides = Arrays.copyOf(indexed.layout().strides(), rank);
      strides[axis] = 0;
      origins = Layout.strided(shape, strides, indexed.layout().offset());
      indices =
          index.with(shape, Arrays.copyOf(index.layout().strides(), rank), index.layout().offset());
    }

    long count() {
      return indices.count();
    }

    void visit(long start, long end, Run visitor) {
      Strip<long[]> strip = new Strip<>(Domains.LONG, indices, 0);
      Walk origin = new Walk(origins);
      origin.seek(start);
      for (long p = start; p < end; p += Strip.LENGTH) {
        int n = MapKernels.next(p, end);
        strip.read(p, n);
        for (int i = 0; i < n; i++) {
          long index = strip.values[strip.at + i];
          if (index < 0 || index >= size) {
            throw new IndexOutOfBoundsException(
                "index " + index + " is out of range for size " + size);
          }
          long offset = origin.offset + index * stride;
          for (long done = 0; done < run; done += Strip.LENGTH) {
            visitor.visit((p + i) * run + done, (int) (offset + done), MapKernels.next(done, run));
          }
          origin.advance(1);
        }
      }
    }
  }
}
