package kindling.spark.table.prepare;

import static kindling.spark.internal.MessageText.quoted;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import kindling.DataException;
import kindling.KindlingException;
import kindling.nn.internal.ColumnNames;
import org.jspecify.annotations.Nullable;

/**
 * What the user says about a table's columns. The role of any other column is inferred.
 *
 * @param label the column to predict
 * @param task null to infer it from the labels
 * @param categorical columns to take as categories; each entry is a name, or names joined by commas
 * @param ignore columns to leave out, in the same form
 * @param weight the column that says how much each training row counts, or null
 */
public record ColumnSettings(
    String label,
    @Nullable ProblemType task,
    List<String> categorical,
    List<String> ignore,
    @Nullable String weight) {
  /** The role of each column that the settings name, by the column's index. */
  Map<Integer, ColumnRole> roles(List<String> columns, int labelIndex) {
    Map<Integer, ColumnRole> roles = new HashMap<>(Map.of(labelIndex, ColumnRole.LABEL));
    assign(
        roles,
        columns,
        "--weight",
        weight == null ? List.of() : List.of(weight),
        ColumnRole.WEIGHT);
    assign(roles, columns, "--ignore", split(ignore, columns), ColumnRole.IGNORED);
    assign(roles, columns, "--categorical", split(categorical, columns), ColumnRole.CATEGORY);
    return roles;
  }

  /** Splits each entry at its commas, unless the whole entry is a column's name. */
  private static List<String> split(List<String> lists, List<String> columns) {
    return lists.stream()
        .flatMap(
            list -> (columns.contains(list) ? List.of(list) : List.of(list.split(","))).stream())
        .toList();
  }

  private static void assign(
      Map<Integer, ColumnRole> roles,
      List<String> columns,
      String option,
      List<String> names,
      ColumnRole role) {
    for (String name : names) {
      int index = indexOf(option, name, columns);
      ColumnRole earlier = roles.put(index, role);
      if (earlier != null && earlier != role) {
        throw new KindlingException(
            option
                + ": column "
                + quoted(columns.get(index))
                + " is already "
                + (earlier == ColumnRole.IGNORED ? "" : "the ")
                + earlier.words());
      }
    }
  }

  static int indexOf(String option, String name, List<String> columns) {
    try {
      return ColumnNames.locate(List.of(name), columns)[0];
    } catch (DataException e) {
      throw new DataException(option + ": " + e.getMessage(), e);
    }
  }
}
