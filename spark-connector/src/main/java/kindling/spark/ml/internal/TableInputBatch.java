package kindling.spark.ml.internal;

import java.util.ArrayList;
import java.util.List;
import kindling.DataException;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Preparation;
import kindling.spark.internal.rows.FrameColumns;
import kindling.tensor.Tensor;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.Function1;

/** A table's raw columns, in any order, for a network that was saved with their preparation. */
final class TableInputBatch implements InputBatch {
  private final Preparation preparation;
  private final StructField[] fields;
  private final int[] places;
  private final List<Function1<Object, Object>> converters = new ArrayList<>();
  private final List<double[]> rows = new ArrayList<>();

  TableInputBatch(Preparation preparation, StructType columns) {
    this.preparation = preparation;
    fields = columns.fields();
    places = preparation.locate(List.of(columns.fieldNames()));
    for (int place : places) {
      if (!FrameColumns.isCell(fields[place].dataType())) {
        throw new DataException(
            "column \""
                + fields[place].name()
                + "\" is "
                + fields[place].dataType().simpleString()
                + ", and the network was trained on a single value there");
      }
      converters.add(CatalystTypeConverters.createToScalaConverter(fields[place].dataType()));
    }
  }

  @Override
  public boolean add(InternalRow row, int ordinal) {
    InternalRow struct = row.getStruct(ordinal, fields.length);
    List<@Nullable Object> cells = new ArrayList<>();
    for (int i = 0; i < places.length; i++) {
      int place = places[i];
      cells.add(
          struct.isNullAt(place)
              ? null
              : converters.get(i).apply(struct.get(place, fields[place].dataType())));
    }
    rows.add(preparation.encode(cells));
    return true;
  }

  @Override
  public long bytes() {
    return rows.isEmpty() ? 0 : (long) rows.size() * rows.get(0).length * Double.BYTES;
  }

  @Override
  public NamedTensors take() {
    int width = rows.get(0).length;
    double[] values = new double[rows.size() * width];
    for (int row = 0; row < rows.size(); row++) {
      System.arraycopy(rows.get(row), 0, values, row * width, width);
    }
    Tensor features = Tensor.of(values, rows.size(), width);
    rows.clear();
    return NamedTensors.of(NamedTensors.FEATURES, features);
  }
}
