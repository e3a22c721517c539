package kindling.tensor;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.math.BigDecimal;
import java.math.MathContext;
import java.math.RoundingMode;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Locale;
import java.util.stream.LongStream;
import kindling.DType;

/** A tensor as text, by NumPy's rules. Only the elements that are shown are read. */
final class Printer {
  private static final String PREFIX = "tensor(";
  private static final int LINE_WIDTH = 75;
  private static final int MAX_DECIMALS = 8;

  /** A tensor with more elements shows only the ends of each dimension. */
  private static final int MOST_IN_FULL = 1000;

  private static final int EDGE = 3;

  /** Even the ends are too many where there are many dimensions. */
  private static final int MOST_SHOWN = 50_000;

  private final long[] shape;
  private final boolean abbreviated;
  private final Iterator<String> cells;
  private final StringBuilder text = new StringBuilder(PREFIX);

  private Printer(Tensor x) {
    shape = x.shape();
    abbreviated = x.numel() > MOST_IN_FULL;
    cells = cells(abbreviated ? edges(x.detach()) : x).iterator();
  }

  static String print(Tensor x) {
    double shown =
        Arrays.stream(x.shape())
            .asDoubleStream()
            .reduce(1, (count, size) -> count * Math.min(size, 2 * EDGE));
    String values =
        x.numel() == 0
            ? PREFIX + "[]"
            : shown > MOST_SHOWN ? PREFIX + "[...]" : new Printer(x).nested(0).toString();
    return values
        + (x.numel() == 0 || x.numel() > MOST_IN_FULL ? ", shape=" + Shapes.text(x) : "")
        + ", dtype="
        + x.dtype()
        + (x.device().isCuda() ? ", device=" + x.device() : "")
        + (x.requiresGrad() ? ", requiresGrad" : "")
        + ")";
  }

  /**
   * One view of both ends of every long dimension, which becomes two: the end, and the place in it.
   */
  private static Tensor edges(Tensor x) {
    LongStream.Builder sizes = LongStream.builder();
    LongStream.Builder strides = LongStream.builder();
    for (int axis = 0; axis < x.dim(); axis++) {
      if (x.size(axis) > 2 * EDGE) {
        sizes.add(2).add(EDGE);
        strides.add((x.size(axis) - EDGE) * x.stride(axis)).add(x.stride(axis));
      } else if (x.size(axis) > 1) {
        sizes.add(x.size(axis));
        strides.add(x.stride(axis));
      }
    }
    return new Tensor(
        x.data.with(sizes.build().toArray(), strides.build().toArray(), x.storageOffset()));
  }

  @CanIgnoreReturnValue
  private StringBuilder nested(int axis) {
    if (axis == shape.length) {
      return text.append(cells.next());
    }
    boolean gap = abbreviated && shape[axis] > 2 * EDGE;
    boolean innermost = axis == shape.length - 1;
    String indent = " ".repeat(PREFIX.length() + axis + 1);
    text.append('[');
    for (long i = 0; i < (gap ? 2 * EDGE + 1 : shape[axis]); i++) {
      String cell = gap && i == EDGE ? "..." : innermost ? cells.next() : null;
      if (i > 0) {
        int column = text.length() - text.lastIndexOf("\n") - 1;
        boolean fits =
            innermost
                && cell != null
                && column + 2 + cell.length() + shape.length + 1 <= LINE_WIDTH;
        text.append(fits ? ", " : "," + "\n".repeat(Math.max(1, shape.length - 1 - axis)) + indent);
      }
      if (cell == null) {
        nested(axis + 1);
      } else {
        text.append(cell);
      }
    }
    return text.append(']');
  }

  /** The elements in row-major order, all of one width. */
  private static List<String> cells(Tensor x) {
    List<String> cells =
        x.dtype().isFloatingPoint()
            ? reals(x.toDoubleArray(), x.dtype())
            : Arrays.stream(x.toLongArray())
                .mapToObj(
                    value ->
                        x.dtype() == DType.BOOL
                            ? Boolean.toString(value != 0)
                            : Long.toString(value))
                .toList();
    int width = cells.stream().mapToInt(String::length).max().orElse(0);
    return cells.stream().map(cell -> " ".repeat(width - cell.length()) + cell).toList();
  }

  private static List<String> reals(double[] values, DType dtype) {
    double[] sizes =
        Arrays.stream(values)
            .filter(value -> Double.isFinite(value) && value != 0)
            .map(Math::abs)
            .sorted()
            .toArray();
    boolean scientific =
        sizes.length > 0
            && (sizes[sizes.length - 1] >= 1e8
                || sizes[0] < 1e-4
                || sizes[sizes.length - 1] / sizes[0] > 1e3);
    int decimals =
        Arrays.stream(sizes)
            .mapToObj(size -> shortest(size, dtype, scientific))
            .mapToInt(digits -> scientific ? digits.precision() - 1 : Math.max(0, digits.scale()))
            .max()
            .orElse(0);
    return Arrays.stream(values)
        .mapToObj(value -> real(value, dtype, scientific, decimals))
        .toList();
  }

  private static String real(double value, DType dtype, boolean scientific, int decimals) {
    if (!Double.isFinite(value)) {
      return Double.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
    }
    String sign = Math.copySign(1, value) < 0 ? "-" : "";
    BigDecimal digits = shortest(Math.abs(value), dtype, scientific);
    if (scientific) {
      return sign + String.format(Locale.ROOT, "%#." + decimals + "e", digits.doubleValue());
    }
    return sign
        + digits.toPlainString()
        + (digits.scale() > 0 ? "" : ".")
        + " ".repeat(decimals - Math.max(0, digits.scale()));
  }

  /**
   * The fewest digits that no other value of the dtype is nearer to, with at most eight decimals.
   */
  private static BigDecimal shortest(double size, DType dtype, boolean scientific) {
    double ulp =
        switch (dtype) {
          case F16 -> Math.max(Math.ulp((float) size) * 0x1p13, 0x1p-24);
          case BF16 -> Math.ulp((float) size) * 0x1p16;
          case F32 -> Math.ulp((float) size);
          default -> Math.ulp(size);
        };
    BigDecimal exact = new BigDecimal(size);
    for (int decimals = 0; ; decimals++) {
      BigDecimal rounded =
          scientific
              ? exact.round(new MathContext(decimals + 1, RoundingMode.HALF_EVEN))
              : exact.setScale(decimals, RoundingMode.HALF_EVEN);
      if (decimals == MAX_DECIMALS || Math.abs(rounded.subtract(exact).doubleValue()) * 2 < ulp) {
        return rounded.stripTrailingZeros();
      }
    }
  }
}
