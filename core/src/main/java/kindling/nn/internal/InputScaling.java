package kindling.nn.internal;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Objects;
import kindling.DType;
import kindling.DataException;
import kindling.Layout;
import kindling.ShapeException;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;
import org.jspecify.annotations.Nullable;

/**
 * Standardizes an input that is not a table's row, such as an image or one of several inputs.
 *
 * @param input the input's name; {@code features} also stands for an only input of any name
 * @param shape of the means and the scales, which are broadcast over the last axes of a row
 */
@SuppressWarnings("ArrayRecordComponent") // Too long to box, never changed, and compared by value.
public record InputScaling(String input, long[] shape, double[] means, double[] scales)
    implements Serializable {
  /** In F64, where a large value such as a timestamp keeps its low digits. */
  Tensor apply(Tensor x) {
    long[] sizes = shapeFor(x);
    TensorFactory doubles = Tensor.on(x.device(), DType.F64);
    return x.to(DType.F64)
        .sub(doubles.of(means).reshape(sizes))
        .div(doubles.of(scales).reshape(sizes));
  }

  /**
   * For sparse vectors as pairs of an index and a value, {@code [rows, pairs, 2]}. An index that is
   * out of range is left for the layer to report.
   */
  public Tensor applyToPairs(Tensor x) {
    double[] pairs = x.detach().toDoubleArray();
    double[] divisors = new double[pairs.length];
    for (int i = 0; i < pairs.length; i += 2) {
      int feature = (int) Math.max(0, Math.min(scales.length - 1, pairs[i]));
      if (means[feature] != 0) {
        throw new DataException(
            "the network shifts input \"" + input + "\", so its vectors cannot stay sparse");
      }
      divisors[i] = 1;
      divisors[i + 1] = scales[feature];
    }
    return x.to(DType.F64).div(Tensor.on(x.device(), DType.F64).of(divisors).reshape(x.shape()));
  }

  /** The shape in which the means and the scales meet this input. */
  public long[] shapeFor(Tensor x) {
    long[] row = Arrays.copyOfRange(x.shape(), 1, x.dim());
    // A nested input may also come flattened.
    long[] sizes = Layout.of(row).count() == means.length ? row : shape;
    for (int back = 1; back <= sizes.length; back++) {
      long size = sizes[sizes.length - back];
      if (back > row.length || (size != 1 && size != row[row.length - back])) {
        throw new ShapeException(
            "input \""
                + input
                + "\" has rows of "
                + Arrays.toString(row)
                + ", and the network standardizes rows that end in "
                + Arrays.toString(shape));
      }
    }
    return sizes;
  }

  @Override
  public boolean equals(@Nullable Object other) {
    return other instanceof InputScaling that
        && input.equals(that.input)
        && Arrays.equals(shape, that.shape)
        && Arrays.equals(means, that.means)
        && Arrays.equals(scales, that.scales);
  }

  @Override
  public int hashCode() {
    return Objects.hash(input, Arrays.hashCode(means));
  }
}
