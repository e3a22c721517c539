package kindling.spark.table.prepare;

import java.io.Serializable;
import java.util.List;
import kindling.DataException;
import kindling.nn.internal.Categorical;
import kindling.nn.internal.Preparation;
import kindling.spark.internal.MessageText;
import kindling.spark.table.read.DecimalMark;
import kindling.spark.table.read.RawTable;

/** Makes a model's {@code features} of one table's rows. */
public final class FeatureEncoder implements Serializable {
  private static final long serialVersionUID = 1;

  private final List<Preparation.Column> columns;
  private final int[] places;
  private final DecimalMark mark;

  public FeatureEncoder(Preparation preparation, RawTable table) {
    columns = preparation.columns();
    places = preparation.locate(table.columns());
    mark = table.decimalMark();
  }

  DecimalMark mark() {
    return mark;
  }

  public int width() {
    return places.length;
  }

  /** Where the table has one of the model's columns. */
  public int place(int column) {
    return places[column];
  }

  /** Row after row. */
  public double[] encode(List<Object[]> rows) {
    double[] features = new double[rows.size() * places.length];
    int at = 0;
    for (Object[] row : rows) {
      for (int i = 0; i < places.length; i++) {
        Preparation.Column column = columns.get(i);
        Object cell = row[places[i]];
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
