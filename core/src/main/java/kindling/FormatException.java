package kindling;

import org.jspecify.annotations.Nullable;

/** A file that is cut, inconsistent or written by a newer version. */
public final class FormatException extends KindlingException {
  private static final long serialVersionUID = 1;

  public FormatException(String message) {
    super(message);
  }

  public FormatException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
