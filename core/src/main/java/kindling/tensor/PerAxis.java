package kindling.tensor;

import java.util.Arrays;
import kindling.ShapeException;
import kindling.backend.Slide;

/** The settings of a window, each one value for all axes or one for each, and their checks. */
final class PerAxis {
  private PerAxis() {}

  /** A copy of a setting that is in range. The upper limit keeps products within a long. */
  static long[] checked(String setting, long least, long... values) {
    if (values.length == 0
        || Arrays.stream(values).anyMatch(value -> value < least || value > Integer.MAX_VALUE)) {
      throw new ShapeException(
          setting
              + ": "
              + Arrays.toString(values)
              + ": needs values from "
              + least
              + " to "
              + Integer.MAX_VALUE);
    }
    return values.clone();
  }

  /**
   * How a window moves along each of the last {@code axes} dimensions, all of which it must fit.
   */
  static Slide[] slides(
      String operation,
      Tensor x,
      int axes,
      long[] size,
      long[] stride,
      long[] padding,
      long[] dilation) {
    long[] sizes = spread(operation, x, axes, "size", size);
    long[] strides = spread(operation, x, axes, "stride", stride);
    long[] paddings = spread(operation, x, axes, "padding", padding);
    long[] dilations = spread(operation, x, axes, "dilation", dilation);
    Slide[] slides = new Slide[axes];
    for (int i = 0; i < axes; i++) {
      slides[i] = new Slide(sizes[i], strides[i], paddings[i], dilations[i]);
      int dim = x.dim() - axes + i;
      long padded = x.size(dim) + 2 * paddings[i];
      if (slides[i].span() > padded) {
        throw Shapes.error(
            operation,
            x,
            "a window "
                + Arrays.toString(sizes)
                + " spans "
                + slides[i].span()
                + " elements of dimension "
                + dim
                + ", which has "
                + padded
                + " with its padding");
      }
    }
    return slides;
  }

  private static long[] spread(String operation, Tensor x, int axes, String name, long[] values) {
    if (values.length != 1 && values.length != axes) {
      throw Shapes.error(
          operation,
          x,
          name
              + " "
              + Arrays.toString(values)
              + " needs one value"
              + (axes > 1 ? " or " + axes : ""));
    }
    long[] spread = new long[axes];
    Arrays.setAll(spread, axis -> values[values.length == 1 ? 0 : axis]);
    return spread;
  }
}
