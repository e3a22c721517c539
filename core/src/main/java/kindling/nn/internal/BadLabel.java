package kindling.nn.internal;

import kindling.DataException;
import kindling.internal.Numbers;

/**
 * The cause of a loss's complaint about a label, in parts, so that a trainer can add the column.
 */
public final class BadLabel extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final String value;
  private final String problem;

  private BadLabel(String value, String problem) {
    super(null, null, false, false);
    this.value = value;
    this.problem = problem;
  }

  public static DataException error(double value, String problem) {
    BadLabel cause = new BadLabel(Numbers.text(value), problem);
    return new DataException("label " + cause.value + " " + problem, cause);
  }

  public DataException inColumn(String column) {
    return new DataException("label " + value + " in column \"" + column + "\" " + problem);
  }
}
