package kindling.backend.cpu;

import java.util.Arrays;
import kindling.DType;
import kindling.Layout;
import kindling.backend.Binary;
import kindling.backend.Refusal;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.backend.cpu.threads.Threads;

/**
 * Gather, scatter and nonzero. Where one index stands for a dense run, as for whole rows, the run
 * moves at once. Single elements have a loop for each type of array, since a call for each would
 * cost many times the move.
 */
final class IndexKernels {
  /** Visits where in the indexed storage {@code n} runs begin, from run {@code first} on. */
  @FunctionalInterface
  private interface Runs {
    void visit(long first, int[] offsets, int n);
  }

  private IndexKernels() {}

  static void gather(Strided x, int axis, Strided index, Strided out, Refusal outOfRange) {
    if (index.count() == 0) {
      return;
    }
    Object stored = CpuStorage.array(x);
    Object target = CpuStorage.array(out);
    Places places = new Places(x, axis, index, outOfRange);
    int run = (int) places.run;
    Runs copy =
        (first, offsets, n) -> {
          int at = (int) (out.layout().offset() + first * run);
          if (run == 1) {
            take(stored, offsets, target, at, n);
            return;
          }
          for (int i = 0; i < n; i++) {
            System.arraycopy(stored, offsets[i], target, at + i * run, run);
          }
        };
    Threads.forRanges(
        places.count(),
        Math.max(1, MapKernels.GRAIN / run),
        (start, end) -> places.visit(start, end, copy));
  }

  private static void take(Object stored, int[] offsets, Object target, int at, int n) {
    if (stored instanceof float[] x && target instanceof float[] out) {
      for (int i = 0; i < n; i++) out[at + i] = x[offsets[i]];
    } else if (stored instanceof double[] x && target instanceof double[] out) {
      for (int i = 0; i < n; i++) out[at + i] = x[offsets[i]];
    } else if (stored instanceof long[] x && target instanceof long[] out) {
      for (int i = 0; i < n; i++) out[at + i] = x[offsets[i]];
    } else if (stored instanceof int[] x && target instanceof int[] out) {
      for (int i = 0; i < n; i++) out[at + i] = x[offsets[i]];
    } else if (stored instanceof short[] x && target instanceof short[] out) {
      for (int i = 0; i < n; i++) out[at + i] = x[offsets[i]];
    } else {
      byte[] x = (byte[]) stored;
      byte[] out = (byte[]) target;
      for (int i = 0; i < n; i++) out[at + i] = x[offsets[i]];
    }
  }

  /** On one thread: positions that share an index must take their turns in order. */
  static <A> void scatter(
      Domain<A> domain,
      Strided source,
      int axis,
      Strided index,
      boolean add,
      Strided out,
      Refusal outOfRange) {
    if (index.count() == 0) {
      return;
    }
    Object stored = CpuStorage.array(out);
    DType dtype = out.dtype();
    @SuppressWarnings("unchecked") // A domain's dtype is stored as A.
    A direct = dtype == domain.dtype() ? (A) stored : null;
    Strip<A> from = new Strip<>(domain, source, 1);
    A sum = Scratch.array(domain, 2, Strip.LENGTH);
    Places places = new Places(out, axis, index, outOfRange);
    long run = places.run;
    places.visit(
        0,
        places.count(),
        (first, offsets, count) -> {
          if (run == 1 && direct != null) {
            from.read(first, count);
            put(from.values, from.at, offsets, add, stored, count);
            return;
          }
          for (int i = 0; i < count; i++) {
            for (long done = 0; done < run; done += Strip.LENGTH) {
              int n = (int) Math.min(Strip.LENGTH, run - done);
              int offset = (int) (offsets[i] + done);
              from.read((first + i) * run + done, n);
              if (add && direct != null) {
                domain.map(Binary.ADD, direct, offset, from.values, from.at, direct, offset, n);
              } else if (add) {
                domain.load(dtype, stored, offset, 1, sum, 0, n);
                domain.map(Binary.ADD, sum, 0, from.values, from.at, sum, 0, n);
                domain.store(sum, 0, dtype, stored, offset, 1, n);
              } else {
                domain.store(from.values, from.at, dtype, stored, offset, 1, n);
              }
            }
          }
        });
  }

  private static void put(Object values, int at, int[] offsets, boolean add, Object stored, int n) {
    if (values instanceof float[] x && stored instanceof float[] out) {
      for (int i = 0; i < n; i++) out[offsets[i]] = add ? out[offsets[i]] + x[at + i] : x[at + i];
    } else if (values instanceof double[] x && stored instanceof double[] out) {
      for (int i = 0; i < n; i++) out[offsets[i]] = add ? out[offsets[i]] + x[at + i] : x[at + i];
    } else {
      long[] x = (long[]) values;
      long[] out = (long[]) stored;
      for (int i = 0; i < n; i++) out[offsets[i]] = add ? out[offsets[i]] + x[at + i] : x[at + i];
    }
  }

  static Strided nonzero(Strided mask) {
    byte[] flags = (byte[]) CpuStorage.array(mask);
    int start = (int) mask.layout().offset();
    int end = start + (int) mask.count();
    int found = 0;
    for (int i = start; i < end; i++) found += flags[i] & 1;
    int rank = mask.rank();
    Strided out = mask.backend().allocate(DType.I64, new long[] {found, rank});
    if (out.count() == 0) {
      return out;
    }
    long[] coordinates = (long[]) CpuStorage.array(out);
    int last = rank - 1;
    int width = (int) mask.size(last);
    int full = (int) out.count();
    long[] outer = new long[last];
    for (int row = start, next = 0; next < full; row += width) {
      int first = next;
      // Writing every column and keeping some avoids a branch that cannot be predicted.
      for (int column = 0; column < width && next < full; column++) {
        coordinates[next + last] = column;
        next += (flags[row + column] & 1) * rank;
      }
      for (int axis = 0; axis < last; axis++) {
        for (int at = first; at < next; at += rank) coordinates[at + axis] = outer[axis];
      }
      for (int axis = last - 1; axis >= 0 && ++outer[axis] == mask.size(axis); axis--) {
        outer[axis] = 0;
      }
    }
    return out;
  }

  /** The runs of an indexed tensor that an index tensor names. */
  private static final class Places {
    private final Strided indices;
    private final Layout origins;
    private final long size;
    private final long stride;
    private final long run;
    private final Refusal outOfRange;

    Places(Strided indexed, int axis, Strided index, Refusal outOfRange) {
      this.outOfRange = outOfRange;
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

    void visit(long start, long end, Runs visitor) {
      Strip<long[]> strip = new Strip<>(Domains.LONG, indices, 0);
      int[] offsets = new int[(int) Math.min(Strip.LENGTH, end - start)];
      Walk origin = new Walk(origins);
      origin.seek(start);
      for (long p = start; p < end; p += offsets.length) {
        int n = (int) Math.min(offsets.length, end - p);
        strip.read(p, n);
        for (int done = 0; done < n; ) {
          int length = (int) Math.min(n - done, origin.left);
          locate(strip.values, strip.at, origin, offsets, done, done + length);
          origin.advance(length);
          done += length;
        }
        visitor.visit(p, offsets, n);
      }
    }

    private void locate(long[] values, int at, Walk origin, int[] offsets, int from, int to) {
      long offset = origin.offset;
      for (int i = from; i < to; i++, offset += origin.stride) {
        long index = values[at + i];
        if (index < 0 || index >= size) {
          throw outOfRange.of(Scalar.of(index));
        }
        offsets[i] = (int) (offset + index * stride);
      }
    }
  }
}
