package kindling;

/**
 * A GPU has failed in a way that its driver does not recover from, as after an illegal address or a
 * hardware fault. Every later use of that GPU in this process fails too.
 */
public final class DeviceLostException extends DeviceException {
  private static final long serialVersionUID = 1;

  public DeviceLostException(String message) {
    super(message);
  }

  public DeviceLostException(String message, Throwable cause) {
    super(message, cause);
  }
}
