package kindling.spark.table.prepare;

import java.io.Serializable;
import java.util.List;
import kindling.DataException;
import kindling.nn.internal.CellText;
import kindling.nn.internal.DateColumn;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.Quantity;
import kindling.nn.internal.VectorColumn;
import kindling.spark.internal.MessageText;
import kindling.spark.table.read.DecimalMark;
import kindling.spark.table.read.RawTable;
import org.jspecify.annotations.Nullable;

/** Encodes a table's rows as the {@code features} input of a model. */
public final class FeatureEncoder implements Serializable {
  private static final long serialVersionUID = 1;

  private final Preparation.Column[] columns;
  private final int[] indices;
  private final int[] starts;
  private final DecimalMark mark;

  public FeatureEncoder(Preparation preparation, RawTable table) {
    columns = preparation.in(SessionZone.get()).columns().toArray(Preparation.Column[]::new);
    indices = preparation.locate(table.columns());
    starts = preparation.starts();
    mark = table.decimalMark();
  }

  DecimalMark mark() {
    return mark;
  }

  /** How many numbers a row becomes. */
  public int width() {
    return starts[columns.length];
  }

  /** NaN for a cell that is no number. A file's own decimal mark goes before the column's. */
  static double number(@Nullable Object cell, DecimalMark mark, Quantity.@Nullable Format format) {
    if (mark == DecimalMark.NONE) {
      return Preparation.Numeric.read(cell, format);
    }
    double plain = CellText.number(mark.normalized(cell));
    return Double.isNaN(plain) && format != null ? format.read(CellText.of(cell)) : plain;
  }

  /** The features of these rows, in row-major order. */
  public double[] encode(List<Object[]> rows) {
    double[] features = new double[rows.size() * width()];
    int at = 0;
    for (Object[] row : rows) {
      for (int i = 0; i < columns.length; i++) {
        try {
          encode(columns[i], row[indices[i]], features, at + starts[i]);
        } catch (DataException e) {
          throw new DataException(
              MessageText.holds(row[row.length - 1], columns[i].name(), row[indices[i]])
                  + ", where the model takes "
                  + (columns[i] instanceof DateColumn date
                      ? date.expected() + "; correct it or empty it"
                      : columns[i] instanceof VectorColumn vectors
                          ? vectors.expected()
                          : "a plain finite number; correct it or empty it, or set the decimal mark"
                              + " with --decimal"),
              e);
        }
      }
      at += width();
    }
    return features;
  }

  private void encode(Preparation.Column column, @Nullable Object cell, double[] row, int at) {
    if (column instanceof Preparation.Numeric numeric) {
      double value = number(cell, mark, numeric.format());
      // The column itself tells a gap from a mistake.
      row[at] = Double.isNaN(value) ? numeric.encode(mark.normalized(cell)) : numeric.encode(value);
    } else {
      column.encode(cell, row, at);
    }
  }
}
