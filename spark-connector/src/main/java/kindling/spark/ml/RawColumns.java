package kindling.spark.ml;

import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import java.util.function.Function;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.internal.DateText;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.spark.internal.rows.FrameColumns;
import kindling.spark.table.prepare.ColumnSettings;
import kindling.spark.table.prepare.SessionZone;
import kindling.spark.table.prepare.TableInputs;
import kindling.spark.table.read.FrameCells;
import kindling.spark.table.read.FrameTable;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;
import org.jspecify.annotations.Nullable;
import scala.Function1;

/** A stage's {@code inputCols} as a table's raw columns, which the model prepares by itself. */
final class RawColumns {
  /** What a fit calls the column of encoded rows. */
  static final String ENCODED = "(prepared inputCols)";

  private RawColumns() {}

  /**
   * Whether a stage's inputs are raw columns. They are tensors where {@code layers} ask for them by
   * name, and for a network that has no columns of its own.
   */
  static boolean areUsed(NeuralParams stage, @Nullable Network network, StructType schema) {
    List<String> names = List.of(stage.getInputCols());
    boolean oneVector =
        names.equals(List.of(NamedTensors.FEATURES))
            && FrameColumns.find(schema, NamedTensors.FEATURES).dataType()
                instanceof UserDefinedType;
    if (names.isEmpty() || oneVector) {
      return false;
    }
    return network == null
        ? stage.getLayers().isEmpty() && stage.getPretrained().isEmpty()
        : NetworkAccess.NETWORKS
            .preparation(network)
            .filter(preparation -> !preparation.columns().isEmpty())
            .isPresent();
  }

  /** Runs jobs over the training rows. */
  static TableInputs prepare(NeuralParams stage, Dataset<Row> training, Consumer<String> notes) {
    Column[] inputs =
        Arrays.stream(stage.getInputCols())
            .map(name -> FrameColumns.find(training.schema(), name).name())
            .distinct()
            .map(FrameColumns::named)
            .toArray(Column[]::new);
    ColumnSettings settings =
        new ColumnSettings(
            ColumnSettings.Wording.STAGE,
            List.of(stage.getCategoricalCols()),
            List.of(stage.getNumericCols()),
            List.of(),
            null,
            DateText.Order.UNKNOWN);
    return TableInputs.of(
        FrameTable.of(training.select(inputs), "the frame", notes),
        settings,
        stage.getSparseTables(),
        notes);
  }

  /** A struct of the frame's columns that a model takes. One that is absent is refused. */
  static Column struct(Preparation preparation, StructType schema) {
    return functions.struct(
        FrameCells.locate(preparation, schema).columns().stream()
            .map(FrameColumns::named)
            .toArray(Column[]::new));
  }

  /** Each row as {@link Preparation#encode} gives it. */
  static Column encoded(Preparation preparation, Dataset<Row> frame) {
    Column struct = struct(preparation, frame.schema());
    StructType type = (StructType) frame.select(struct).schema().fields()[0].dataType();
    return functions
        .udf(new Encoder(preparation, type), DataTypes.createArrayType(DataTypes.DoubleType, false))
        .apply(struct);
  }

  private static final class Encoder implements UDF1<Row, double[]> {
    private static final long serialVersionUID = 1;

    private final Preparation preparation;
    private final StructType type;
    private transient @Nullable Function<Row, List<@Nullable Object>> cells;

    Encoder(Preparation preparation, StructType type) {
      this.preparation = preparation.in(SessionZone.get());
      this.type = type;
    }

    @Override
    public double[] call(Row row) {
      if (cells == null) {
        FrameCells places = FrameCells.locate(preparation, type);
        Function1<Object, Object> internal = CatalystTypeConverters.createToCatalystConverter(type);
        cells = given -> places.read((InternalRow) internal.apply(given));
      }
      return preparation.encode(cells.apply(row));
    }
  }
}
