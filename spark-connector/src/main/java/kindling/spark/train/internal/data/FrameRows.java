package kindling.spark.train.internal.data;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import kindling.DType;
import kindling.DataException;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Plan;
import kindling.spark.internal.rows.CellEncoder;
import kindling.spark.internal.rows.FrameColumns;
import kindling.spark.internal.rows.RowFormat;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** A DataFrame's columns as a {@link RowSource}. */
public final class FrameRows {
  private FrameRows() {}

  public static boolean has(Dataset<Row> frame, String column) {
    return Arrays.stream(frame.columns()).anyMatch(column::equalsIgnoreCase);
  }

  /** {@code columns} gives the frame's column for each input. */
  public static RowSource read(Dataset<Row> frame, Map<String, String> columns, Plan plan) {
    if (frame.isStreaming()) {
      throw new DataException(
          "a streaming frame has no last row; train on a batch of it, as in foreachBatch");
    }
    List<Column> selected = new ArrayList<>();
    List<CellEncoder> encoders = new ArrayList<>();
    columns.forEach(
        (input, column) -> {
          StructField field = FrameColumns.find(frame.schema(), column);
          selected.add(frame.col("`" + field.name().replace("`", "``") + "`"));
          // A label keeps its precision, so that 1.00000001 is not taken for class 1.
          DType floating = input.equals(NamedTensors.LABEL) ? DType.F64 : plan.floatingType(input);
          encoders.add(new CellEncoder(input, field, floating));
        });
    // Spark's own rows: a Row would box every element of an array.
    JavaRDD<InternalRow> rows =
        frame.select(selected.toArray(Column[]::new)).queryExecution().toRdd().toJavaRDD();
    return new RowSource(
        encoders.stream().map(CellEncoder::field).toList(),
        rows.mapPartitions(partition -> new Records(partition, encoders)),
        () -> {});
  }

  private static final class Records implements Iterator<Object> {
    private final Iterator<InternalRow> rows;
    private final List<CellEncoder> encoders;
    private long @Nullable [][] shapes;
    private byte @Nullable [] firstRow;
    private boolean failed;

    Records(Iterator<InternalRow> rows, List<CellEncoder> encoders) {
      this.rows = rows;
      this.encoders = encoders;
    }

    @Override
    public boolean hasNext() {
      return !failed && (firstRow != null || rows.hasNext());
    }

    @Override
    public Object next() {
      byte[] waiting = firstRow;
      if (waiting != null) {
        firstRow = null;
        return waiting;
      }
      InternalRow row = rows.next();
      try {
        if (shapes != null) {
          return encode(row, shapes);
        }
        long[][] first = new long[encoders.size()][];
        Arrays.setAll(first, i -> encoders.get(i).shape(row, i));
        firstRow = encode(row, first);
        shapes = first;
        return first;
      } catch (DataException e) {
        failed = true;
        return String.valueOf(e.getMessage());
      }
    }

    private byte[] encode(InternalRow row, long[][] expected) {
      long bytes = 0;
      for (int i = 0; i < expected.length; i++) {
        bytes += encoders.get(i).bytes(row, i, expected[i]);
      }
      return RowFormat.encode(
          bytes,
          out -> {
            for (int i = 0; i < expected.length; i++) {
              encoders.get(i).write(row, i, expected[i], out);
            }
          });
    }
  }
}
