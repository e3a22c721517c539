package kindling.spark.table.prepare;

import static kindling.spark.internal.MessageText.counted;
import static kindling.spark.internal.MessageText.quoted;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import kindling.nn.internal.Categorical;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.TextColumn;
import kindling.nn.internal.VectorColumn;
import kindling.spark.internal.MessageText;

/** Tells the user what each column of a table was taken to be. */
public final class SchemaSummary {
  /** A table with more columns gets a line for each kind of column, not for each column. */
  private static final int MOST_LINES = 20;

  private static final int NAMES_OF_A_KIND = 5;

  private final List<String> names;
  private final List<ColumnRole> roles;
  private final Map<Integer, Preparation.Column> inputs;
  private final TableProfile tableProfile;

  SchemaSummary(
      List<String> names,
      List<ColumnRole> roles,
      Map<Integer, Preparation.Column> inputs,
      TableProfile tableProfile) {
    this.names = names;
    this.roles = roles;
    this.inputs = inputs;
    this.tableProfile = tableProfile;
  }

  /** Each column's name, and what it was taken to be. */
  public List<List<String>> rows() {
    List<List<String>> rows = new ArrayList<>();
    if (names.size() <= MOST_LINES) {
      for (int column = 0; column < names.size(); column++) {
        rows.add(List.of(quoted(names.get(column)), kind(column) + details(column)));
      }
      return rows;
    }
    Map<String, List<String>> kinds = new LinkedHashMap<>();
    for (int column = 0; column < names.size(); column++) {
      kinds
          .computeIfAbsent(
              kind(column) + (gaps(column) > 0 ? ", some missing" : ""), kind -> new ArrayList<>())
          .add(names.get(column));
    }
    kinds.forEach(
        (kind, alike) -> rows.add(List.of(MessageText.listed(alike, NAMES_OF_A_KIND), kind)));
    return rows;
  }

  /** The {@link #rows} as aligned lines of text. */
  public List<String> lines() {
    List<List<String>> rows = rows();
    int width = rows.stream().mapToInt(row -> row.get(0).length()).max().orElseThrow();
    return rows.stream()
        .map(row -> "  " + row.get(0) + " ".repeat(width + 2 - row.get(0).length()) + row.get(1))
        .toList();
  }

  private String kind(int column) {
    return inputs.get(column) instanceof Categorical input && input.buckets() > 0
        ? "category, hashed into " + counted(input.buckets(), "bucket")
        : roles.get(column).words();
  }

  private String details(int column) {
    if (inputs.get(column) instanceof TextColumn text) {
      return ", its first "
          + counted(text.words(), "word")
          + " in "
          + counted(text.buckets(), "bucket");
    }
    if (inputs.get(column) instanceof VectorColumn vectors) {
      return " of "
          + counted(vectors.size(), "value")
          + ", with up to "
          + counted(vectors.nonzeros(), "non-zero");
    }
    String unit =
        inputs.get(column) instanceof Preparation.Numeric number && number.format() != null
            ? number.format().unit()
            : "";
    return (unit.isEmpty() ? "" : ", in " + unit)
        + (inputs.get(column) instanceof Categorical input && input.buckets() == 0
            ? ", " + counted(input.values().size(), "value")
            : "")
        + (gaps(column) > 0 ? ", missing in " + counted(gaps(column), "row") : "");
  }

  private long gaps(int column) {
    ColumnRole role = roles.get(column);
    return role == ColumnRole.NUMBER || role == ColumnRole.DATE
        ? tableProfile.profile(column).count(ColumnProfile.Kind.MISSING)
        : 0;
  }
}
