package kindling.tensor.internal.linalg;

/** A matrix cannot be factored. The caller adds the names of the operation and the matrix. */
public final class FactorizationFailure extends RuntimeException {
  private static final long serialVersionUID = 1;

  /** The problem is the rest of a sentence that starts with "the matrix". */
  FactorizationFailure(String problem) {
    super(problem);
  }

  static void requireFinite(MatrixView a) {
    if (!Double.isFinite(a.largestMagnitude())) {
      throw new FactorizationFailure("holds NaN or an infinity; find them with isFinite()");
    }
  }
}
