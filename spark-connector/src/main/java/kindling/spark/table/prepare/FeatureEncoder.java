package kindling.spark.table.prepare;

import java.io.Serializable;
import java.util.List;
import kindling.DataException;
import kindling.nn.internal.Categorical;
import kindling.nn.internal.Preparation;
import kindling.spark.internal.MessageText;
import kindling.spark.table.read.DecimalMark;
import kindling.spark.table.read.RawTable;

/** Encodes a table's rows as the {@code features} input of a model. */
public final class FeatureEncoder implements Serializable {
  private static final long serialVersionUID = 1;

  private final List<Preparation.Column> columns;
  private final int[] indices;
  private final DecimalMark mark;

  public FeatureEncoder(Preparation preparation, RawTable table) {
    columns = preparation.columns();
    indices = preparation.locate(table.columns());
    mark = table.decimalMark();
  }

  DecimalMark mark() {
    return mark;
  }

  public int width() {
    return indices.length;
  }

  /** The table's index of one of the model's columns. */
  public int tableIndex(int column) {
    return indices[column];
  }

  /** The features of these rows, in row-major order. */
  public double[] encode(List<Object[]> rows) {
    double[] features = new double[rows.size() * indices.length];
    int at = 0;
    for (Object[] row : rows) {
      for (int i = 0; i < indices.length; i++) {
        Preparation.Column column = columns.get(i);
        Object cell = row[indices[i]];
        try {
          features[at++] =
              column.encode(column instanceof Categorical ? cell : mark.normalized(cell));
        } catch (DataException e) {
          throw new DataException(
              MessageText.holds(row[row.length - 1], column.name(), cell)
                  + ", where the model takes a plain finite number; correct it or empty it, or set"
                  + " the decimal mark with --decimal",
              e);
        }
      }
    }
    return features;
  }
}
