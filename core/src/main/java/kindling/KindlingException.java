package kindling;

import org.jspecify.annotations.Nullable;

/** The root of Kindling's errors. A message says what was asked, what was found and what to do. */
public class KindlingException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public KindlingException(String message) {
    super(message);
  }

  public KindlingException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
