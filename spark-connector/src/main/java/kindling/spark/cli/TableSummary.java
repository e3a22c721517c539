package kindling.spark.cli;

import static kindling.spark.internal.MessageText.counted;
import static kindling.spark.internal.MessageText.quoted;

import kindling.spark.table.prepare.LabelEncoder;
import kindling.spark.table.prepare.PreparedTable;

/** The lines about a table's rows that {@code train} prints and the report repeats. */
final class TableSummary {
  private TableSummary() {}

  static String whatWasRead(PreparedTable table) {
    LabelEncoder labels = table.labels();
    return "read "
        + counted(table.labelledRows(), "row")
        + " from "
        + table.name()
        + ": "
        + counted(table.preparation().columns().size(), "feature")
        + ", and "
        + (labels.isRegression() ? "a number to predict" : labels.classes().size() + " classes")
        + " in "
        + quoted(labels.column());
  }

  static String howItWasSplit(PreparedTable table) {
    return "training on "
        + counted(table.trainingRows(), "row")
        + ", holding out "
        + counted(table.heldOutRows(), "row")
        + (table.validationName() == null ? "" : " from " + table.validationName());
  }
}
