package kindling.spark.table.prepare;

/** How training uses a column, with the words that tell the user so. */
public enum ColumnRole {
  LABEL("label"),
  WEIGHT("weight"),
  NUMBER("number"),

  /**
   * Categorical because it holds text. It becomes an {@link #IDENTIFIER} if nearly all values
   * differ.
   */
  TEXT("category"),

  /** Categorical because the user or an earlier model says so. */
  CATEGORY("category"),

  IGNORED("ignored"),
  FOREIGN("left out: the --init model does not take it"),
  EMPTY("left out: no values to train on"),
  DATE("left out: dates; derive numbers from them, or give --categorical"),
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
}
