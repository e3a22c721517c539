package kindling;

import org.jspecify.annotations.Nullable;

/**
 * Values that cannot be used, such as a null label, a NaN feature or an integer divisor of zero.
 */
public final class DataException extends KindlingException {
  private static final long serialVersionUID = 1;

  public DataException(String message) {
    super(message);
  }

  public DataException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
