package kindling;

import org.jspecify.annotations.Nullable;

/** An element type that an operation cannot take. */
public final class DTypeException extends KindlingException {
  private static final long serialVersionUID = 1;

  public DTypeException(String message) {
    super(message);
  }

  public DTypeException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
