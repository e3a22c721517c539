package kindling.spark.train.internal.data;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import kindling.DType;
import kindling.DataException;
import kindling.nn.InBatchSoftmax;
import kindling.nn.NamedTensors;
import kindling.nn.RawInput;
import kindling.nn.internal.Names;
import kindling.nn.internal.Plan;
import kindling.spark.internal.rows.CellEncoder;
import kindling.spark.internal.rows.FrameColumns;
import kindling.spark.internal.rows.RawCells;
import kindling.spark.internal.rows.RowFormat;
import kindling.train.internal.LossTerms;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DoubleType;
import org.apache.spark.sql.types.FloatType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/** A DataFrame's columns as a {@link RowSource}. */
public final class FrameRows {
  private FrameRows() {}

  public static boolean has(Dataset<Row> frame, String column) {
    return Arrays.stream(frame.columns()).anyMatch(column::equalsIgnoreCase);
  }

  /**
   * What a frame's rows are read for.
   *
   * @param training whether a fit will learn from them
   * @param skipsBroken whether a row whose raw value cannot be read is left out
   */
  public record Use(Plan plan, LossTerms terms, boolean training, boolean skipsBroken) {}

  /** {@code columns} gives the frame's column for each input. */
  public static RowSource read(Dataset<Row> frame, Map<String, String> columns, Use use) {
    if (frame.isStreaming()) {
      throw new DataException(
          "a streaming frame has no last row; train on a batch of it, as in foreachBatch");
    }
    Plan plan = use.plan();
    List<String> inputs =
        columns.keySet().stream().filter(Names::isInput).map(columns::get).toList();
    RawInput layer =
        plan.rawInput().filter(raw -> !areEncoded(frame.schema(), inputs)).orElse(null);
    List<Column> selected = new ArrayList<>();
    Map<String, Integer> ranks = new HashMap<>();
    if (layer != null) {
      selected.add(RawCells.select(layer.kind(), frame.schema(), inputs));
      ranks.put(NamedTensors.FEATURES, 1);
    }
    List<CellEncoder> encoders = new ArrayList<>();
    Set<String> withStrings = withStrings(frame.schema(), columns, use);
    columns.forEach(
        (input, column) -> {
          if (layer == null || !Names.isInput(input)) {
            add(
                FrameColumns.find(frame.schema(), column),
                input,
                withStrings.contains(input),
                plan,
                selected,
                encoders);
          }
        });
    encoders.stream()
        .filter(encoder -> Names.isInput(encoder.field().input()))
        .forEach(encoder -> ranks.put(encoder.field().input(), encoder.rank()));
    SequenceColumns sequences = new SequenceColumns(plan, use.terms(), ranks);
    String lengths = sequences.lengths();
    if (layer == null && lengths != null && !columns.containsKey(lengths) && has(frame, lengths)) {
      add(FrameColumns.find(frame.schema(), lengths), lengths, false, plan, selected, encoders);
    }
    Dataset<Row> chosen = frame.select(selected.toArray(Column[]::new));
    FrameRecords.Readers readers =
        new FrameRecords.Readers(
            layer == null ? null : raw(layer, chosen.schema().fields()[0], sequences, use),
            sequences.adapt(encoders),
            lengths);
    // Spark's own rows: a Row would box every element of an array.
    JavaRDD<InternalRow> rows = chosen.queryExecution().toRdd().toJavaRDD();
    return new RowSource(
        readers.fields(),
        rows.mapPartitions(partition -> new FrameRecords(partition, readers)),
        () -> {});
  }

  /** The inputs whose strings are ids: those of hashed embeddings, and an in-batch loss's label. */
  private static Set<String> withStrings(StructType schema, Map<String, String> columns, Use use) {
    Set<String> inputs = new HashSet<>();
    if (columns.values().stream()
        .anyMatch(
            column -> CellEncoder.holdsStrings(FrameColumns.find(schema, column).dataType()))) {
      inputs.addAll(use.plan().hashedInputs(columns.keySet()));
      use.terms().list().stream()
          .filter(term -> term.loss() instanceof InBatchSoftmax)
          .forEach(term -> inputs.add(term.label()));
    }
    return inputs;
  }

  private static boolean areEncoded(StructType schema, List<String> inputs) {
    return RawCells.isEncoded(FrameColumns.find(schema, inputs.get(0)).dataType());
  }

  private static FrameRecords.Raw raw(
      RawInput layer, StructField column, SequenceColumns sequences, Use use) {
    boolean text = layer.kind() == RawInput.Kind.TEXT;
    RowFormat.Field field =
        new RowFormat.Field(
            NamedTensors.FEATURES,
            column.name(),
            text ? DType.I32 : DType.U8,
            text ? new RowFormat.Filler(0, RowFormat.Lengths.ALWAYS) : null,
            text ? sequences.advice() : "");
    return new FrameRecords.Raw(
        layer, new RawCells(layer.kind(), column), field, use.training(), use.skipsBroken());
  }

  private static void add(
      StructField field,
      String input,
      boolean takesStrings,
      Plan plan,
      List<Column> selected,
      List<CellEncoder> encoders) {
    Column values = FrameColumns.named(field.name());
    // A label keeps its precision, so that 1.00000001 is not taken for class 1.
    DType floating = Names.isLabel(input) ? DType.F64 : plan.floatingType(input);
    if (Names.isHeadLabel(input)) {
      if (field.dataType() instanceof DoubleType || field.dataType() instanceof FloatType) {
        values = functions.nanvl(values, functions.lit(null).cast(field.dataType()));
      }
      selected.add(values.isNotNull());
      encoders.add(
          new CellEncoder(
              Names.presenceOf(input),
              DataTypes.createStructField(field.name(), DataTypes.BooleanType, false),
              floating));
    }
    selected.add(values);
    encoders.add(new CellEncoder(input, field, floating, takesStrings));
  }
}
