package kindling.spark.table.prepare;

import static kindling.spark.internal.MessageText.counted;
import static kindling.spark.internal.MessageText.quoted;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import kindling.DataException;
import kindling.KindlingException;
import kindling.nn.internal.Categorical;
import kindling.nn.internal.Preparation;

/** Decides each column's {@link ColumnRole}, and how each input column is prepared. */
public final class TableSchema {
  private static final Pattern KEY_NAME =
      Pattern.compile("(?i:(.*[ ._-])?id|index|unnamed: 0)|.*\\p{Ll}I[dD]");

  private final List<String> names;
  private final TableProfile tableProfile;
  private final List<ColumnRole> roles = new ArrayList<>();
  private final Map<Integer, Preparation.Column> inputs = new HashMap<>();

  private TableSchema(List<String> names, TableProfile tableProfile) {
    this.names = names;
    this.tableProfile = tableProfile;
  }

  /** Infers each column's role from its cells, unless {@code given} has one for it. */
  static TableSchema inferred(
      List<String> names, TableProfile tableProfile, Map<Integer, ColumnRole> given) {
    TableSchema schema = new TableSchema(names, tableProfile);
    for (int column = 0; column < names.size(); column++) {
      ColumnRole role = given.get(column);
      schema.roles.add(
          role != null ? role : infer(names.get(column), tableProfile.profile(column)));
    }
    return schema;
  }

  private static ColumnRole infer(String name, ColumnProfile profile) {
    if (profile.isEmpty()) {
      return ColumnRole.EMPTY;
    }
    if (profile.isNumeric() || profile.isMostlyNumeric()) {
      profile.requireNumeric(
          name, "correct it or empty it, or name the column in --categorical or --ignore");
      return ColumnRole.NUMBER;
    }
    return profile.isMostlyDates() ? ColumnRole.DATE : ColumnRole.TEXT;
  }

  /** Gives the columns the roles that they have in an earlier model. */
  static TableSchema inherited(
      List<String> names,
      TableProfile tableProfile,
      Map<Integer, ColumnRole> given,
      Preparation earlier) {
    TableSchema schema = new TableSchema(names, tableProfile);
    for (int column = 0; column < names.size(); column++) {
      ColumnRole role = given.getOrDefault(column, ColumnRole.FOREIGN);
      schema.roles.add(role == ColumnRole.CATEGORY ? ColumnRole.FOREIGN : role);
    }
    int[] indices = earlier.locate(names);
    for (int i = 0; i < indices.length; i++) {
      Preparation.Column input = earlier.columns().get(i);
      ColumnRole asked = given.get(indices[i]);
      if (asked != null && !(asked == ColumnRole.CATEGORY && input instanceof Categorical)) {
        throw new KindlingException(
            "the --init model takes column "
                + quoted(input.name())
                + " as an input, and no option can change what it is");
      }
      schema.roles.set(
          indices[i], input instanceof Categorical ? ColumnRole.CATEGORY : ColumnRole.NUMBER);
      schema.inputs.put(indices[i], input);
    }
    return schema;
  }

  public SchemaSummary summary() {
    return new SchemaSummary(names, roles(), Map.copyOf(inputs), tableProfile);
  }

  List<ColumnRole> roles() {
    return List.copyOf(roles);
  }

  /**
   * Makes the inputs of an inferred schema from the training rows. Columns that are empty there, or
   * that identify the rows, are left out.
   */
  List<Preparation.Column> prepare(TrainingStatistics statistics, Consumer<String> notes) {
    List<Preparation.Column> prepared = new ArrayList<>();
    for (int column = 0; column < names.size(); column++) {
      ColumnRole role = roles.get(column);
      String name = names.get(column);
      if (statistics.isEmpty(column)) {
        roles.set(column, ColumnRole.EMPTY);
      } else if (role == ColumnRole.TEXT && statistics.identifiesRows(column)) {
        roles.set(column, ColumnRole.IDENTIFIER);
      } else if (role == ColumnRole.NUMBER || role.isCategory()) {
        Preparation.Column input =
            role.isCategory()
                ? statistics.categorical(column, name)
                : statistics.numeric(column, name);
        inputs.put(column, input);
        prepared.add(input);
        review(column, notes);
      }
    }
    if (prepared.isEmpty()) {
      throw new DataException(
          "no column is left to learn from:\n" + String.join("\n", summary().lines()));
    }
    return prepared;
  }

  /** Adds a note if an input's inferred role may be wrong. */
  private void review(int column, Consumer<String> notes) {
    String taken = "column " + quoted(names.get(column)) + " is taken as a ";
    ColumnProfile profile = tableProfile.profile(column);
    if (roles.get(column) == ColumnRole.NUMBER && mayBeKey(column)) {
      notes.accept(
          taken + "number, and may be an identifier; if so, name it in --ignore or --categorical");
    } else if (roles.get(column) == ColumnRole.TEXT && profile.hasManyNumbers()) {
      notes.accept(
          taken
              + "category, and holds "
              + counted(profile.numbers(), "number")
              + " among its text; if they are amounts, empty the other cells");
    }
  }

  private boolean mayBeKey(int column) {
    ColumnProfile profile = tableProfile.profile(column);
    return profile.mayNumberTheRows()
        || (!profile.hasFractions() && KEY_NAME.matcher(names.get(column)).matches());
  }
}
