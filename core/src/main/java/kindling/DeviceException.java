package kindling;

import org.jspecify.annotations.Nullable;

/** A device that is absent, is out of memory, or differs between operands. */
public sealed class DeviceException extends KindlingException permits DeviceLostException {
  private static final long serialVersionUID = 1;

  public DeviceException(String message) {
    super(message);
  }

  public DeviceException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
