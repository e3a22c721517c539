package kindling.spark.ml.internal;

import java.util.ArrayList;
import java.util.List;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Preparation;
import kindling.spark.table.prepare.SessionZone;
import kindling.spark.table.read.FrameCells;
import kindling.tensor.Tensor;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.StructType;

/** A table's raw columns, in any order, for a network that was saved with their preparation. */
final class TableInputBatch implements InputBatch {
  private final Preparation preparation;
  private final int fields;
  private final FrameCells cells;
  private final List<double[]> rows = new ArrayList<>();

  TableInputBatch(Preparation preparation, StructType columns) {
    this.preparation = preparation.in(SessionZone.get());
    fields = columns.size();
    cells = FrameCells.locate(preparation, columns);
  }

  @Override
  public boolean add(InternalRow row, int ordinal) {
    rows.add(preparation.encode(cells.read(row.getStruct(ordinal, fields))));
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
