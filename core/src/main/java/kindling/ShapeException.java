package kindling;

import org.jspecify.annotations.Nullable;

/** A shape, axis or index that an operation cannot take. */
public final class ShapeException extends KindlingException {
  private static final long serialVersionUID = 1;

  public ShapeException(String message) {
    super(message);
  }

  public ShapeException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
