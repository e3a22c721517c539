package kindling.train.internal;

import java.util.List;
import java.util.Optional;
import java.util.OptionalInt;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.DataException;
import kindling.backend.Reduce;
import kindling.backend.Scalar;
import kindling.backend.Scope;
import kindling.backend.Strided;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;

/** Finds NaN and infinity. */
public final class Finite {
  private static final long ELEMENTS_AT_A_TIME = 1 << 20;

  private Finite() {}

  /** A finite sum proves it in one quick pass; only one that is not needs a second look. */
  public static boolean all(Tensor x) {
    return Double.isFinite(x.sum().item()) || x.isFinite().sum().item() == (double) x.numel();
  }

  /**
   * The position of the first tensor that is not finite. They have one dtype and one device, which
   * is waited for only once where all is well.
   */
  public static OptionalInt firstFailing(List<Tensor> tensors) {
    Strided first = TensorAccess.TENSORS.data(tensors.get(0));
    try (Scope ignored = Scope.open()) {
      Strided sums = first.backend().allocate(first.dtype(), new long[] {tensors.size()});
      for (int i = 0; i < tensors.size(); i++) {
        Strided x = TensorAccess.TENSORS.data(tensors.get(i).flatten());
        if (x.count() == 0) {
          x.backend().fill(Scalar.of(0), sums.select(0, i));
        } else {
          x.backend().reduce(Reduce.SUM, x, 0, 1, sums.select(0, i));
        }
      }
      double[] values = TensorAccess.TENSORS.tensor(sums).toDoubleArray();
      return IntStream.range(0, values.length)
          .filter(i -> !Double.isFinite(values[i]) && !all(tensors.get(i)))
          .findFirst();
    }
  }

  /** What is wrong, and in which row. */
  public record Fault(long row, String problem) {}

  /** The first value that is not finite, or will not be once it is cast to {@code dtype}. */
  public static Optional<Fault> find(String column, Tensor rows, DType dtype) {
    if (!rows.dtype().isFloatingPoint() || rows.numel() == 0) {
      return Optional.empty();
    }
    long width = rows.numel() / rows.size(0);
    long step = Math.max(1, ELEMENTS_AT_A_TIME / width);
    for (long start = 0; start < rows.size(0); start += step) {
      try (Scope ignored = Scope.open()) {
        Tensor part = rows.narrow(0, start, Math.min(step, rows.size(0) - start));
        if (!all(part.to(dtype))) {
          long at = part.to(dtype).isFinite().logicalNot().flatten().nonzero().toLongArray()[0];
          double value = part.flatten().select(0, at).item();
          return Optional.of(
              new Fault(
                  start + at / width,
                  problem(column, value, rows.dim() == 1 ? -1 : at % width, dtype)));
        }
      }
    }
    return Optional.empty();
  }

  /**
   * Describes a value that is not finite in a dtype; {@code index} is -1 in a column of plain
   * numbers.
   */
  public static String problem(String column, double value, long index, DType dtype) {
    return "column \""
        + column
        + "\" holds "
        + value
        + (index < 0 ? "" : " at index " + index)
        + (Double.isFinite(value)
            ? ", which is too large for " + dtype + "; scale it"
            : "; drop such rows or fill them in");
  }

  /**
   * The error for a problem in a row, which is counted from zero here and from one for the user.
   */
  public static DataException inRow(long row, String problem) {
    return new DataException("row " + (row + 1) + ": " + problem);
  }
}
