package kindling.tensor.internal;

import java.util.Arrays;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.DTypeException;
import kindling.Layout;
import kindling.ShapeException;
import kindling.tensor.Tensor;

/** Where some quantiles lie among sorted values, and how each is made from its two neighbors. */
public final class QuantileRanks {
  /** Fractional positions, from 0 to one less than the number of values. */
  private final double[] positions;

  private QuantileRanks(double[] positions) {
    this.positions = positions;
  }

  /** For quantiles of {@code count} values each, in a tensor of this dtype and shape. */
  public static QuantileRanks of(DType dtype, long[] shape, double[] q, long count) {
    String subject = "quantile: " + dtype + " " + Arrays.toString(shape);
    if (dtype != DType.F32 && dtype != DType.F64) {
      throw new DTypeException(subject + ": needs F32 or F64; convert it with to(DType.F32)");
    }
    if (Layout.of(shape).count() == 0) {
      throw new ShapeException(subject + ": there are no elements");
    }
    for (double share : q) {
      if (!(share >= 0 && share <= 1)) {
        throw new ShapeException(subject + ": q is " + share + ", outside 0..1");
      }
    }
    return new QuantileRanks(Arrays.stream(q).map(share -> share * (double) (count - 1)).toArray());
  }

  /** The rank of each quantile's nearer neighbor, and then that of each one's farther neighbor. */
  public long[] neighbors() {
    return LongStream.concat(
            Arrays.stream(positions).mapToLong(Math::round),
            Arrays.stream(positions)
                .mapToLong(at -> (long) Math.floor(at) + (long) Math.ceil(at) - Math.round(at)))
        .toArray();
  }

  /**
   * The quantiles, from the values at {@link #neighbors} along the first dimension. As in PyTorch,
   * each starts from the nearer value, so that it cannot round past the other.
   */
  public Tensor interpolate(Tensor neighbors) {
    Tensor near = neighbors.narrow(0, 0, positions.length);
    Tensor far = neighbors.narrow(0, positions.length, positions.length);
    long[] shape = new long[neighbors.dim()];
    Arrays.setAll(shape, axis -> axis == 0 ? positions.length : 1);
    double[] distances = Arrays.stream(positions).map(at -> Math.abs(at - Math.rint(at))).toArray();
    Tensor weights = Tensor.on(neighbors.device(), neighbors.dtype()).of(distances, shape);
    return near.add(far.sub(near).mul(weights));
  }
}
