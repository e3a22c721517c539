package kindling.tensor.internal;

import java.io.Serializable;
import java.util.Arrays;
import kindling.DType;
import kindling.Device;
import kindling.ShapeException;
import kindling.tensor.Tensor;

/**
 * A histogram's bins of equal width. As in NumPy, a value is compared with the rounded edges that
 * the caller gets, so the counts always agree with them.
 */
public final class EqualBins implements Serializable {
  private static final long serialVersionUID = 1;

  private static final long VALUES_AT_ONCE = 1 << 16;

  private final DType dtype;
  private final double[] edges;

  private EqualBins(DType dtype, double[] edges) {
    this.dtype = dtype;
    this.edges = edges;
  }

  /** The least and the greatest value, or 0 and 1 where there is none. */
  public static double[] range(Tensor x) {
    return x.numel() == 0 ? new double[] {0, 1} : new double[] {x.amin().item(), x.amax().item()};
  }

  /** For the values of a tensor of this dtype and shape. */
  public static EqualBins of(DType values, long[] shape, int bins, double min, double max) {
    String subject = "histogram: " + Arrays.toString(shape);
    if (bins < 1 || bins >= TensorMemory.MAX_ELEMENTS) {
      throw new ShapeException(subject + ": cannot make " + bins + " bins");
    }
    if (min > max) {
      throw new ShapeException(subject + ": min " + min + " is above max " + max);
    }
    DType dtype = values.isFloatingPoint() ? DType.promote(values, DType.F32) : DType.F64;
    double first = min == max ? min - 0.5 : min;
    double last = min == max ? max + 0.5 : max;
    double width = (last - first) / bins;
    double[] edges = new double[bins + 1];
    for (int i = 0; i <= bins; i++) {
      double edge = i == bins ? last : first + i * width;
      edges[i] = dtype == DType.F32 ? (float) edge : edge;
      if (!Double.isFinite(edges[i])) {
        throw new ShapeException(
            subject
                + ": the range from "
                + min
                + " to "
                + max
                + " is not finite in "
                + dtype
                + "; give a finite min and max");
      }
    }
    return new EqualBins(dtype, edges);
  }

  /** On the CPU. */
  public Tensor edges() {
    return Tensor.on(Device.CPU, dtype).of(edges);
  }

  /** The I64 counts, on the CPU. */
  public Tensor count(Tensor x) {
    int bins = edges.length - 1;
    long[] counts = new long[bins];
    double scale = bins / (edges[bins] - edges[0]);
    Tensor flat = x.to(Device.CPU).flatten();
    for (long start = 0; start < flat.numel(); start += VALUES_AT_ONCE) {
      for (double value : flat.slice(0, start, start + VALUES_AT_ONCE).toDoubleArray()) {
        if (value >= edges[0] && value <= edges[bins]) {
          int guess = Math.min(bins - 1, (int) ((value - edges[0]) * scale));
          counts[edges[guess] <= value && value < edges[guess + 1] ? guess : search(value)]++;
        }
      }
    }
    return Tensor.of(counts);
  }

  /** The last bin whose lower edge is not above the value. */
  private int search(double value) {
    int low = 0;
    int high = edges.length - 2;
    while (low < high) {
      int middle = (low + high + 1) >>> 1;
      if (edges[middle] <= value) {
        low = middle;
      } else {
        high = middle - 1;
      }
    }
    return low;
  }
}
