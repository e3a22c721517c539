package kindling.train.internal;

import kindling.KindlingException;

/**
 * The error for a checkpoint that a different fit wrote. The message is kept in parts, so that a
 * front end can suggest its own remedy.
 */
public final class CheckpointMismatch extends KindlingException {
  private static final long serialVersionUID = 1;

  private final String finding;

  public CheckpointMismatch(String finding) {
    super(finding + "; use another folder, and warmStart to begin from its weights");
    this.finding = finding;
  }

  public String finding() {
    return finding;
  }
}
