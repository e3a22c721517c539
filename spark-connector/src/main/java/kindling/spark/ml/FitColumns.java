package kindling.spark.ml;

import static kindling.spark.internal.rows.FrameColumns.named;

import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import kindling.nn.Network;
import kindling.nn.internal.InputUse;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.spark.internal.rows.FrameColumns;
import kindling.spark.ml.internal.StageLabels;
import kindling.spark.table.prepare.ColumnMoments;
import kindling.spark.table.prepare.Knots;
import kindling.spark.table.prepare.LabelEncoder;
import kindling.spark.table.prepare.TableInputs;
import kindling.spark.table.prepare.TrainingSample;
import kindling.spark.train.SparkTrainer;
import kindling.tensor.Tensor;
import kindling.train.Trainer;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/** Turns the columns of an estimator's frame into the inputs and labels that its trainer reads. */
final class FitColumns {
  /** The label as the frame has it. */
  final StructField label;

  /** Null unless the label holds text or booleans. */
  final @Nullable LabelEncoder namedClasses;

  /** Where the inputs are raw columns: their preparation, which leaves the output as it is. */
  final @Nullable Preparation table;

  private final NeuralParams stage;
  private final StartingPoint start;
  private final FitRows rows;
  private final Set<String> columnsWithGaps = new HashSet<>();

  /** Runs the jobs that find the classes and prepare the raw columns. */
  FitColumns(
      NeuralParams stage,
      @Nullable Network initial,
      StartingPoint start,
      FitRows rows,
      Consumer<String> notes) {
    this.stage = stage;
    this.start = start;
    this.rows = rows;
    StructType schema = rows.all.schema();
    label = FrameColumns.find(schema, stage.getLabelCol());
    namedClasses =
        stage instanceof NeuralClassifierParams && StageLabels.areNamed(label.dataType())
            ? StageLabels.of(rows.all, label, initial, notes)
            : null;
    table = RawColumns.areUsed(stage, initial, schema) ? prepareTable(initial, notes) : null;
  }

  /** Whether a raw column lacks a value in some training row. */
  boolean hasGaps(String column) {
    return columnsWithGaps.contains(column);
  }

  /** The one input, where there are no raw columns and no layers that ask for several. */
  String featuresCol() {
    return StageColumns.inputs(stage).get(0);
  }

  private Preparation prepareTable(@Nullable Network initial, Consumer<String> notes) {
    if (initial != null) {
      return NetworkAccess.NETWORKS.preparation(initial).orElseThrow().withRawOutput();
    }
    TableInputs prepared = RawColumns.prepare(stage, rows.training, notes);
    columnsWithGaps.addAll(prepared.withGaps());
    return new Preparation(prepared.columns(), label.name());
  }

  /** The frame with class numbers in place of text labels. */
  Dataset<Row> numbered(Dataset<Row> frame) {
    return namedClasses == null
        ? frame
        : frame.withColumn(label.name(), StageLabels.numbers(namedClasses, label));
  }

  ColumnMoments.Request labelRequest() {
    StructField numbers =
        namedClasses == null
            ? label
            : DataTypes.createStructField(label.name(), DataTypes.DoubleType, true);
    return new ColumnMoments.Request(numbers, InputUse.EVERY_PLACE, ColumnMoments.MOST_FEATURES);
  }

  /** Encoded training rows. Those that cannot be used are passed over, for the fit to name. */
  TrainingSample sample(int width) {
    Dataset<Row> picked = numbered(rows.where(Knots.sample(rows.count(), width), true));
    Column values =
        table != null
            ? RawColumns.encoded(table, picked)
            : StageColumns.doubles(FrameColumns.find(picked.schema(), featuresCol()));
    Column first =
        functions.get(
            StageColumns.doubles(FrameColumns.find(picked.schema(), label.name())),
            functions.lit(0));
    List<Row> usable =
        rows.run("sampling the rows", () -> picked.select(values, first).collectAsList()).stream()
            .filter(row -> !row.anyNull() && row.getList(0).size() == width)
            .filter(
                row ->
                    row.<@Nullable Double>getList(0).stream()
                        .allMatch(x -> x != null && Double.isFinite(x)))
            .toList();
    double[] features =
        usable.stream()
            .flatMapToDouble(row -> row.<Double>getList(0).stream().mapToDouble(x -> x))
            .toArray();
    return new TrainingSample(
        usable.isEmpty()
            ? Tensor.of(new double[width], 1, width)
            : Tensor.of(features, usable.size(), width),
        Tensor.of(
            usable.isEmpty()
                ? new double[1]
                : usable.stream().mapToDouble(row -> row.getDouble(1)).toArray()),
        stage instanceof NeuralClassifierParams,
        rows.count());
  }

  /** The trainer, told which columns of {@link #used} to read. */
  SparkTrainer onSpark(Trainer trainer) {
    SparkTrainer onSpark = SparkTrainer.of(trainer).labelCol(label.name());
    if (table != null) {
      onSpark = onSpark.featuresCol(RawColumns.ENCODED);
    } else if (start.kind().isPresent()) {
      List<String> names = RawValueColumns.names(stage, start.kind().get(), rows.all.schema());
      onSpark =
          names.size() == 1
              ? onSpark.featuresCol(names.get(0))
              : onSpark.inputCols(names.toArray(String[]::new));
      onSpark = onSpark.skipBroken(StageColumns.passesOverBroken(stage));
    } else if (stage.getInputCols().length > 0) {
      onSpark = onSpark.inputCols(stage.getInputCols());
    } else {
      onSpark = onSpark.featuresCol(stage.getFeaturesCol());
    }
    onSpark = stage.getWeightCol().isEmpty() ? onSpark : onSpark.weightCol(stage.getWeightCol());
    return stage.getMaxWorkers() == 0 ? onSpark : onSpark.maxWorkers(stage.getMaxWorkers());
  }

  /** The inputs, the weight and the label, as the trainer takes them. */
  Dataset<Row> used(Dataset<Row> frame, UnaryOperator<Column> target) {
    List<Column> columns = new ArrayList<>();
    if (table != null) {
      columns.add(RawColumns.encoded(table, frame).as(RawColumns.ENCODED));
    }
    Stream.concat(
            table != null ? Stream.empty() : start.inputs(stage, frame.schema()).stream(),
            Stream.of(stage.getWeightCol()).filter(name -> !name.isEmpty()))
        .map(name -> FrameColumns.find(frame.schema(), name).name())
        .distinct()
        .forEach(name -> columns.add(named(name)));
    columns.add(target.apply(named(label.name())).as(label.name()));
    return numbered(frame).select(columns.toArray(Column[]::new));
  }
}
