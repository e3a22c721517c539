package kindling.spark.cli;

import static kindling.spark.internal.MessageText.quoted;

import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import kindling.spark.table.prepare.ColumnSettings;
import kindling.spark.table.prepare.ProblemType;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/** The options that choose the label and give other columns their roles. */
final class ColumnOptions {
  @Option(
      names = "--label",
      paramLabel = "COLUMN",
      description = "The column to predict. Default: label, or the --init model's.")
  @Nullable String label;

  @Option(
      names = "--task",
      paramLabel = "TASK",
      converter = ProblemTypeConverter.class,
      description = "classification or regression. Default: told from the labels.")
  @Nullable ProblemType task;

  @Option(
      names = "--categorical",
      paramLabel = "COLUMNS",
      description = "Columns to take as categories whatever they hold, such as zip,store.")
  List<String> categorical = new ArrayList<>();

  @Option(names = "--ignore", paramLabel = "COLUMNS", description = "Columns to leave out.")
  List<String> ignore = new ArrayList<>();

  @Option(
      names = "--weight",
      paramLabel = "COLUMN",
      description = "The column that says how much each training row counts.")
  @Nullable String weight;

  /** These options as settings, with the label to use where {@code --label} is absent. */
  ColumnSettings settings(String defaultLabel) {
    return new ColumnSettings(
        label == null ? defaultLabel : label, task, categorical, ignore, weight);
  }

  static final class ProblemTypeConverter implements ITypeConverter<ProblemType> {
    @Override
    public ProblemType convert(String text) {
      return switch (text.toLowerCase(Locale.ROOT)) {
        case "classification" -> ProblemType.CLASSIFICATION;
        case "regression" -> ProblemType.REGRESSION;
        default ->
            throw new TypeConversionException(
                quoted(text) + " is not classification or regression");
      };
    }
  }
}
