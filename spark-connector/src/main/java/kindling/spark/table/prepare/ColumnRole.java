package kindling.spark.table.prepare;

import kindling.nn.internal.Categorical;
import kindling.nn.internal.DateColumn;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.VectorColumn;

/** How training uses a column, with the words that tell the user so. */
public enum ColumnRole {
  LABEL("label"),
  WEIGHT("weight"),
  NUMBER("number"),
  /** Whole numbers that become a {@link #COUNTER} if nearly all differ, and else a number. */
  POSSIBLE_COUNTER("number"),
  /**
   * Categorical because it holds text or codes. It becomes {@link #FREE_TEXT} or an {@link
   * #IDENTIFIER} if its values seldom repeat.
   */
  TEXT("category"),
  /** Categorical because the user or an earlier model says so. */
  CATEGORY("category"),
  FREE_TEXT("text"),
  DATE("date"),
  VECTOR("sparse vector"),
  IGNORED("ignored"),
  FOREIGN("left out: the earlier model does not take it"),
  EMPTY("left out: no values to train on"),
  UNREADABLE_DATE("left out: dates that cannot all be read"),
  COUNTER("left out: it numbers the rows; --numeric keeps it"),
  IDENTIFIER("left out: nearly every value differs; --categorical keeps it");

  private final String words;

  ColumnRole(String words) {
    this.words = words;
  }

  String words() {
    return words;
  }

  boolean isCategory() {
    return this == TEXT || this == CATEGORY;
  }

  boolean isNumber() {
    return this == NUMBER || this == POSSIBLE_COUNTER;
  }

  /** The role of a column that a model takes. */
  static ColumnRole of(Preparation.Column input) {
    if (input instanceof Preparation.Scalar) {
      return input instanceof Categorical ? CATEGORY : NUMBER;
    }
    return input instanceof DateColumn ? DATE : input instanceof VectorColumn ? VECTOR : FREE_TEXT;
  }
}
