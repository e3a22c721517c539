package kindling.spark.table.prepare;

import static kindling.spark.internal.MessageText.counted;
import static kindling.spark.internal.MessageText.quoted;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import kindling.DataException;
import kindling.KindlingException;
import kindling.internal.Numbers;
import kindling.nn.internal.DateText;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.Quantity;
import kindling.spark.table.prepare.ColumnProfile.Kind;
import kindling.spark.table.read.RawTable;
import org.jspecify.annotations.Nullable;

/** Decides each column's {@link ColumnRole}, and how each input column is prepared. */
public final class TableSchema {
  /** Names have two words, and most phrases three or more. */
  private static final double WORDS_OF_A_PHRASE = 2.5;

  private final RawTable table;
  private final List<String> names;
  private final TableProfile tableProfile;
  private final ColumnSettings settings;
  private final List<ColumnRole> roles = new ArrayList<>();
  private final Map<Integer, Preparation.Column> inputs = new TreeMap<>();

  private TableSchema(RawTable table, TableProfile tableProfile, ColumnSettings settings) {
    this.table = table;
    this.names = table.columns();
    this.tableProfile = tableProfile;
    this.settings = settings;
  }

  /** Infers each column's role from its cells, unless the settings give it one. */
  static TableSchema inferred(
      RawTable table, TableProfile tableProfile, ColumnSettings settings, int label) {
    TableSchema schema = new TableSchema(table, tableProfile, settings);
    Map<Integer, ColumnRole> given = settings.roles(schema.names, label);
    for (int column = 0; column < schema.names.size(); column++) {
      ColumnRole role = given.get(column);
      ColumnProfile profile = tableProfile.profile(column);
      if (role == ColumnRole.NUMBER) {
        profile.requireNumeric(schema.names.get(column), "correct it or empty it");
      }
      schema.roles.add(
          role != null ? role : RoleInference.of(schema.names, column, profile, settings));
    }
    return schema;
  }

  /** Gives the columns the roles that they have in an earlier model. */
  static TableSchema inherited(
      RawTable table,
      TableProfile tableProfile,
      ColumnSettings settings,
      int label,
      Preparation earlier) {
    TableSchema schema = new TableSchema(table, tableProfile, settings);
    Map<Integer, ColumnRole> given = settings.roles(schema.names, label);
    for (int column = 0; column < schema.names.size(); column++) {
      ColumnRole role = given.getOrDefault(column, ColumnRole.FOREIGN);
      schema.roles.add(role.isCategory() || role.isNumber() ? ColumnRole.FOREIGN : role);
    }
    int[] indices = earlier.locate(schema.names);
    for (int i = 0; i < indices.length; i++) {
      Preparation.Column input = earlier.columns().get(i);
      ColumnRole role = ColumnRole.of(input);
      if (given.getOrDefault(indices[i], role) != role) {
        throw new KindlingException(
            "the model of --init or --checkpoints takes column "
                + quoted(input.name())
                + " as an input, and no option can change what it is");
      }
      schema.roles.set(indices[i], role);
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

  List<ColumnStatistics.Reading> readings() {
    List<ColumnStatistics.Reading> readings = new ArrayList<>();
    for (int column = 0; column < names.size(); column++) {
      ColumnProfile profile = tableProfile.profile(column);
      ColumnRole role = roles.get(column);
      readings.add(
          new ColumnStatistics.Reading(
              role,
              table.decimalMark(),
              profile.format(),
              Objects.requireNonNullElse(
                  profile.dates().order(settings.dateOrder()), DateText.Order.UNKNOWN),
              SessionZone.get(),
              role == ColumnRole.TEXT && profile.meanWords() >= WORDS_OF_A_PHRASE));
    }
    return readings;
  }

  /**
   * Makes the inputs of an inferred schema from the training rows. Columns that are empty there, or
   * that identify the rows, are left out.
   *
   * @param sparse whether categories of very many values get the buckets of a sparse table
   */
  List<Preparation.Column> prepare(
      TrainingStatistics statistics, boolean sparse, Consumer<String> notes) {
    List<Integer> guessed = new ArrayList<>();
    boolean informed = false;
    for (int column = 0; column < names.size(); column++) {
      ColumnRole role = settled(roles.get(column), statistics.column(column));
      if (role == ColumnRole.COUNTER
          && roles.get(column) == ColumnRole.POSSIBLE_COUNTER
          && !RoleInference.isKey(names.get(column))) {
        guessed.add(column);
      }
      roles.set(column, role);
      informed |= isInput(role) && statistics.column(column).varies();
    }
    // Where nothing else varies, a column such as x = 1, 2, 3 is meant as the input.
    for (int column : informed ? List.<Integer>of() : guessed) {
      roles.set(column, ColumnRole.NUMBER);
    }
    long sparseColumns =
        IntStream.range(0, names.size())
            .filter(
                column ->
                    sparse
                        && roles.get(column).isCategory()
                        && statistics.column(column).hasManyValues())
            .count();
    for (int column = 0; column < names.size(); column++) {
      if (isInput(roles.get(column))) {
        inputs.put(
            column,
            statistics.column(column).input(names.get(column), roles.get(column), sparseColumns));
      }
      note(column).ifPresent(notes);
    }
    if (inputs.isEmpty()) {
      throw new DataException(
          "no column is left to learn from:\n" + String.join("\n", summary().lines()));
    }
    return List.copyOf(inputs.values());
  }

  private static boolean isInput(ColumnRole role) {
    return role.isNumber()
        || role.isCategory()
        || role == ColumnRole.DATE
        || role == ColumnRole.VECTOR
        || role == ColumnRole.FREE_TEXT;
  }

  private static ColumnRole settled(ColumnRole role, ColumnStatistics column) {
    if (column.isEmpty()) {
      return ColumnRole.EMPTY;
    }
    if (role == ColumnRole.POSSIBLE_COUNTER) {
      return column.identifiesRows() ? ColumnRole.COUNTER : ColumnRole.NUMBER;
    }
    if (role == ColumnRole.TEXT && column.isFreeText()) {
      return ColumnRole.FREE_TEXT;
    }
    return role == ColumnRole.TEXT && column.identifiesRows() ? ColumnRole.IDENTIFIER : role;
  }

  /** What the user should know of a column that is left out, or whose role may be wrong. */
  private Optional<String> note(int column) {
    String name = names.get(column);
    String subject = "column " + quoted(name);
    ColumnProfile profile = tableProfile.profile(column);
    ColumnSettings.Wording wording = settings.wording();
    String keeper = profile.isNumeric() ? wording.numeric + " or " : "";
    return Optional.ofNullable(
        switch (roles.get(column)) {
          case EMPTY -> subject + " is left out: it has no values to train on";
          case COUNTER ->
              subject + " is left out: it numbers the rows; " + wording.numeric + " keeps it";
          case IDENTIFIER ->
              profile.isJson()
                  ? subject
                      + " is left out: it holds maps or nested lists, which are not read; select their parts as columns"
                  : subject
                      + " is left out as an identifier: nearly every value differs; "
                      + (keeper + wording.categorical)
                      + " keeps it";
          case UNREADABLE_DATE -> whyUnreadable(name, profile);
          case TEXT -> whyCategory(subject, profile);
          case NUMBER -> howRead(subject, profile);
          default -> null;
        });
  }

  private String whyUnreadable(String name, ColumnProfile profile) {
    if (profile.count(Kind.DATE) < profile.present()) {
      return profile.firstBesides(name, Kind.DATE)
          + ", which is no date, so the column is left out; correct it or empty it";
    }
    return "column "
        + quoted(name)
        + " is left out: "
        + (profile.dates().isContradictory()
            ? "some of its dates start with the day, and others with the month"
            : "its dates may start with the day or with the month; "
                + settings.wording().dateOrder);
  }

  private @Nullable String whyCategory(String subject, ColumnProfile profile) {
    if (profile.isNumeric()) {
      return subject
          + " is taken as a category, since its numbers look like codes; "
          + settings.wording().numeric
          + " makes them amounts";
    }
    long numbers = profile.count(Kind.NUMBER);
    if (10 * numbers >= profile.present()) {
      return subject
          + " is taken as a category, and holds "
          + counted(numbers, "number")
          + " among its text; if they are amounts, empty the other cells";
    }
    return profile.count(Kind.QUANTITY) == profile.present()
        ? subject + " is taken as a category; if it holds amounts, give them all one unit"
        : null;
  }

  private @Nullable String howRead(String subject, ColumnProfile profile) {
    if (profile.hasLeadingZeros() && profile.hasFractions()) {
      return subject
          + " is taken as a number, and has leading zeros; if it holds codes, name it in "
          + settings.wording().categorical;
    }
    String example = profile.ambiguousQuantity();
    Quantity.Format format = profile.format();
    return example == null || format == null
        ? null
        : subject
            + " does not show its decimal mark, and "
            + quoted(example)
            + " is read as "
            + Numbers.text(format.read(example))
            + "; "
            + settings.wording().decimalMark;
  }
}
