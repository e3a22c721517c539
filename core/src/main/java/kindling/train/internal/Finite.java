package kindling.train.internal;

import java.util.Optional;
import kindling.DType;
import kindling.DataException;
import kindling.backend.Scope;
import kindling.tensor.Tensor;

/** Finds NaN and infinity. */
public final class Finite {
  private static final long ELEMENTS_AT_A_TIME = 1 << 20;

  private Finite() {}

  /** A finite sum proves it in one quick pass; only one that is not needs a second look. */
  public static boolean all(Tensor x) {
    return Double.isFinite(x.sum().item()) || x.isFinite().sum().item() == (double) x.numel();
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
