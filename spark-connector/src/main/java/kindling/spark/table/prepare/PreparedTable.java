package kindling.spark.table.prepare;

import static kindling.spark.internal.MessageText.counted;
import static kindling.spark.internal.MessageText.quoted;

import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.function.Function;
import kindling.DataException;
import kindling.nn.internal.Preparation;
import kindling.spark.table.read.RawTable;
import org.apache.spark.api.java.JavaRDD;
import org.jspecify.annotations.Nullable;

/**
 * A table that is ready to train on. Making one runs two passes: a {@link TableProfile} of all rows
 * decides the labels and each column's role, and {@link TrainingStatistics} of the training rows
 * give the {@link Preparation}.
 */
public final class PreparedTable {
  /** The fewest rows of which two can be held out. */
  private static final int MIN_ROWS = 10;

  private final RawTable raw;
  private final Consumer<String> notes;
  private final TableSchema schema;
  private final LabelEncoder labels;
  private final TrainingStatistics statistics;
  private final Preparation preparation;
  private final List<JavaRDD<EncodedBatch>> sources = new ArrayList<>();
  private final long rows;
  private final long trainingRows;
  private final long heldOutRows;
  private final @Nullable String validationName;

  /**
   * @param validation opens the table to hold out, given the columns that it needs
   * @param task null to infer it from the labels
   * @param earlier the preparation of a model or a checkpoint to go on from
   */
  public PreparedTable(
      RawTable raw,
      @Nullable Function<List<String>, RawTable> validation,
      String labelName,
      @Nullable ProblemType task,
      ColumnSettings settings,
      @Nullable Preparation earlier,
      long seed,
      Consumer<String> notes) {
    this.raw = raw;
    this.notes = notes;
    List<String> names = raw.columns();
    int label = ColumnSettings.indexOf("--label", labelName, names);
    // A wrong name in an option is refused before the rows are read.
    Map<Integer, ColumnRole> unused = settings.roles(names, label);
    TableProfile tableProfile = TableProfile.of(raw, label);
    requireRows(raw, tableProfile.rows(), "row");
    labels =
        earlier != null
            ? new LabelEncoder(
                names.get(label),
                earlier.target().classes(),
                raw.decimalMark(),
                tableProfile.profile(label).format())
            : LabelEncoder.of(raw, label, tableProfile, task, notes);
    labels.review(notes);
    long[] starts = starts(raw, tableProfile);
    rows = starts[starts.length - 1];
    requireRows(raw, rows, "labelled row");
    schema =
        earlier != null
            ? TableSchema.inherited(raw, tableProfile, settings, label, earlier)
            : TableSchema.inferred(raw, tableProfile, settings, label);

    HoldOutSplit holdOut = HoldOutSplit.of(seed, validation == null ? rows : 0);
    trainingRows = rows - holdOut.count();
    LabelledTable examples = new LabelledTable(raw, labels, label, starts, holdOut);
    statistics = TrainingStatistics.of(examples.trainingRows(), schema, labels);
    if (earlier == null && !statistics.labelsVary()) {
      throw new DataException(
          "column "
              + quoted(labels.column())
              + " is the same in every training row; "
              + (labels.isRegression()
                  ? "a regression needs labels that differ"
                  : "a classifier needs rows of two classes or more"));
    }
    if (earlier == null) {
      preparation =
          new Preparation(schema.prepare(statistics, true, notes), statistics.target(labels));
    } else {
      // A checkpoint does not record how a regression's labels are scaled.
      boolean unscaled = labels.isRegression() && !earlier.scalesOutput();
      preparation = unscaled ? earlier.withTarget(statistics.target(labels)) : earlier;
    }
    sources.add(examples.batches(preparation, schema.roles().indexOf(ColumnRole.WEIGHT)));
    if (validation == null) {
      validationName = null;
      heldOutRows = holdOut.count();
    } else {
      RawTable other = validation.apply(needed(preparation, labels.column()));
      validationName = other.name();
      heldOutRows = holdOutAll(other);
    }
  }

  /** The names of the inputs and of the label. */
  public static List<String> needed(Preparation preparation, String label) {
    List<String> names = new ArrayList<>(List.of(label));
    preparation.columns().forEach(column -> names.add(column.name()));
    return names;
  }

  private long holdOutAll(RawTable other) {
    try {
      int label = ColumnSettings.indexOf(other.name(), labels.column(), other.columns());
      long[] starts = starts(other, TableProfile.of(other, label));
      if (starts[starts.length - 1] == 0) {
        throw new DataException(other.name() + " has no labelled rows");
      }
      sources.add(
          new LabelledTable(
                  other,
                  labels.with(other.decimalMark()),
                  label,
                  starts,
                  new HoldOutSplit(0, starts[starts.length - 1], 1))
              .batches(preparation, -1));
      return starts[starts.length - 1];
    } catch (DataException e) {
      throw new DataException("--validation: " + e.getMessage(), e);
    }
  }

  private long[] starts(RawTable table, TableProfile tableProfile) {
    return starts(table, tableProfile, labels, notes);
  }

  /** See {@link TableProfile#starts}. It notes the rows that have no label. */
  static long[] starts(
      RawTable table, TableProfile tableProfile, LabelEncoder labels, Consumer<String> notes) {
    long[] starts = tableProfile.starts(labels.isNumeric());
    long unlabelled = tableProfile.rows() - starts[starts.length - 1];
    if (unlabelled > 0) {
      notes.accept(
          "left out "
              + counted(unlabelled, "row")
              + " of "
              + table.name()
              + " with no value in "
              + quoted(labels.column()));
    }
    return starts;
  }

  static void requireRows(RawTable raw, long count, String noun) {
    if (count < MIN_ROWS) {
      throw new DataException(
          raw.name()
              + " has "
              + counted(count, noun)
              + "; to train and hold some out takes at least "
              + MIN_ROWS);
    }
  }

  /** What messages call the table. */
  public String name() {
    return raw.name();
  }

  /** What messages call the separate validation table, or null if there is none. */
  public @Nullable String validationName() {
    return validationName;
  }

  public long labelledRows() {
    return rows;
  }

  public long trainingRows() {
    return trainingRows;
  }

  public long heldOutRows() {
    return heldOutRows;
  }

  /** Marks the encoded rows for caching. The caller closes the result. */
  public EncodedTable encode() {
    return new EncodedTable(
        sources, preparation.target(), schema.roles().contains(ColumnRole.WEIGHT));
  }

  public Preparation preparation() {
    return preparation;
  }

  public TrainingStatistics statistics() {
    return statistics;
  }

  public TableSchema schema() {
    return schema;
  }

  public LabelEncoder labels() {
    return labels;
  }

  /** Whether some training row has no value in the column of this name. */
  public boolean hasGaps(String column) {
    return statistics.column(raw.columns().indexOf(column)).hasGaps();
  }
}
