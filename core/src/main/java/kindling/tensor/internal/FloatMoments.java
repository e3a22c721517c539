package kindling.tensor.internal;

import java.util.Arrays;
import java.util.IntSummaryStatistics;
import kindling.DType;
import kindling.Layout;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * F64 sums of an F32 tensor on the CPU, in one pass and with no F64 copy of it. The tensor is taken
 * as {@code [outer, length, inner]}, and summed along its middle. The reduced axes stay.
 */
public final class FloatMoments {

  private final float[] values;
  private final int offset;
  private final int outer;
  private final int length;
  private final int inner;
  private final long[] kept;

  private FloatMoments(Tensor dense, int first, int end) {
    values = (float[]) TensorMemory.array(dense);
    offset = (int) dense.storageOffset();
    kept = dense.shape();
    outer = count(0, first);
    length = count(first, end);
    inner = count(end, kept.length);
    Arrays.fill(kept, first, end, 1);
  }

  private int count(int from, int to) {
    return (int) Layout.of(Arrays.copyOfRange(kept, from, to)).count();
  }

  /**
   * Null unless the tensor is such a one, and the axes, of which there are some, are neighbours.
   */
  public static @Nullable FloatMoments of(Tensor x, int[] axes) {
    IntSummaryStatistics range = Arrays.stream(axes).summaryStatistics();
    return x.dtype() == DType.F32
            && !x.device().isCuda()
            && x.numel() > 0
            && range.getMax() - range.getMin() + 1 == axes.length
        ? new FloatMoments(x.contiguous(), range.getMin(), range.getMax() + 1)
        : null;
  }

  public Tensor sums() {
    double[] sums = new double[outer * inner];
    for (int line = 0; line < outer; line++) {
      int at = offset + line * length * inner;
      if (inner == 1) {
        sums[line] = sumOfRun(at);
      } else {
        addRows(at, sums, line * inner);
      }
    }
    return shaped(sums);
  }

  /**
   * Each line's first value, the sum of the line's distances from it, and that of their squares.
   * The squares are at most the length times those around the mean, so F64 has digits to spare.
   */
  public Tensor[] aroundFirst() {
    double[] first = new double[outer * inner];
    double[] sums = new double[first.length];
    double[] squares = new double[first.length];
    for (int line = 0; line < outer; line++) {
      int at = offset + line * length * inner;
      for (int i = 0; i < inner; i++) {
        first[line * inner + i] = values[at + i];
      }
      if (inner == 1) {
        deviationsOfRun(at, sums, squares, line);
      } else {
        addDeviations(at, first, sums, squares, line * inner);
      }
    }
    return new Tensor[] {shaped(first), shaped(sums), shaped(squares)};
  }

  private Tensor shaped(double[] results) {
    return Tensor.wrap(results).reshape(kept);
  }

  // Each loop takes several terms at a time, so that it waits less for its running sums.
  // They are scalar: widening needs float vectors of half the width, and once the JIT has met two
  // widths it boxes the vectors of other kernels.

  private double sumOfRun(int at) {
    float[] x = values;
    double sum = 0;
    int i = at;
    for (int end = at + length - 3; i < end; i += 4) {
      sum += ((double) x[i] + x[i + 1]) + ((double) x[i + 2] + x[i + 3]);
    }
    for (; i < at + length; i++) {
      sum += x[i];
    }
    return sum;
  }

  private void addRows(int start, double[] sums, int to) {
    float[] x = values;
    int row = 0;
    for (; row + 3 < length; row += 4) {
      int a = start + row * inner;
      int b = a + inner;
      int c = b + inner;
      int d = c + inner;
      for (int i = 0; i < inner; i++) {
        sums[to + i] += ((double) x[a + i] + x[b + i]) + ((double) x[c + i] + x[d + i]);
      }
    }
    for (; row < length; row++) {
      for (int i = 0; i < inner; i++) {
        sums[to + i] += x[start + row * inner + i];
      }
    }
  }

  /** The first value's distance is zero, so it is left out where that makes the rest even. */
  private void deviationsOfRun(int at, double[] sums, double[] squares, int line) {
    float[] x = values;
    double first = x[at];
    double sum = first - x[at];
    double square = 0;
    for (int i = at + length % 2; i < at + length; i += 2) {
      double p = x[i] - first;
      double q = x[i + 1] - first;
      sum += p + q;
      square += p * p + q * q;
    }
    sums[line] = sum;
    squares[line] = square;
  }

  private void addDeviations(int start, double[] first, double[] sums, double[] squares, int to) {
    float[] x = values;
    int row = 0;
    for (; row + 3 < length; row += 4) {
      int a = start + row * inner;
      int b = a + inner;
      int c = b + inner;
      int d = c + inner;
      for (int i = 0; i < inner; i++) {
        double origin = first[to + i];
        double p = x[a + i] - origin;
        double q = x[b + i] - origin;
        double r = x[c + i] - origin;
        double s = x[d + i] - origin;
        sums[to + i] += (p + q) + (r + s);
        squares[to + i] += (p * p + q * q) + (r * r + s * s);
      }
    }
    for (; row < length; row++) {
      for (int i = 0; i < inner; i++) {
        double p = x[start + row * inner + i] - first[to + i];
        sums[to + i] += p;
        squares[to + i] += p * p;
      }
    }
  }
}
