package kindling.spark.table.prepare;

import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import kindling.DataException;
import kindling.nn.internal.Preparation;
import kindling.spark.table.read.RawTable;

/**
 * How a frame's raw columns become a network's inputs. A stage prepares them exactly as the command
 * line prepares a file's.
 *
 * @param withGaps the columns in which some row has no value
 */
public record TableInputs(List<Preparation.Column> columns, Set<String> withGaps) {
  /** Runs two jobs over the table, all of whose columns are offered as inputs. */
  public static TableInputs of(
      RawTable table, ColumnSettings settings, boolean sparse, Consumer<String> notes) {
    TableProfile profile = TableProfile.of(table, TableProfile.NO_LABEL);
    if (profile.rows() == 0) {
      throw new DataException("there are no rows to train on");
    }
    TableSchema schema = TableSchema.inferred(table, profile, settings, TableProfile.NO_LABEL);
    TrainingStatistics statistics = TrainingStatistics.of(table.rows(), schema, null);
    return new TableInputs(
        schema.prepare(statistics, sparse, notes),
        IntStream.range(0, table.columns().size())
            .filter(column -> statistics.column(column).hasGaps())
            .mapToObj(table.columns()::get)
            .collect(Collectors.toSet()));
  }
}
