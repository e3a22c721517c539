package kindling;

import org.jspecify.annotations.Nullable;

/** Rows that cannot be trained on or scored, such as a null label or a NaN feature. */
public final class DataException extends KindlingException {
  private static final long serialVersionUID = 1;

  public DataException(String message) {
    super(message);
  }

  public DataException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
