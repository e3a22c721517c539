package kindling.spark.table.prepare;

import com.esotericsoftware.kryo.DefaultSerializer;
import com.esotericsoftware.kryo.serializers.JavaSerializer;
import java.io.Serializable;
import java.util.List;
import kindling.DataException;
import kindling.nn.internal.CellText;
import kindling.spark.internal.MessageText;

/** A batch of rows as numbers. The features are in row-major order. */
@DefaultSerializer(JavaSerializer.class)
@SuppressWarnings("ArrayRecordComponent") // Never compared, and too large to copy.
public record EncodedBatch(double[] features, double[] labels, double[] weights, boolean heldOut)
    implements Serializable {
  /**
   * Encodes rows. {@code label} and {@code weight} are column indices; a negative {@code weight}
   * means that there is no such column.
   */
  record Builder(
      FeatureEncoder encoder, LabelEncoder labels, int label, int weight, String weightName)
      implements Serializable {
    EncodedBatch build(List<Object[]> rows, boolean heldOut) {
      return new EncodedBatch(
          encoder.encode(rows),
          rows.stream()
              .mapToDouble(row -> labels.encode(row[label], encoder.mark(), row[row.length - 1]))
              .toArray(),
          rows.stream().mapToDouble(this::weightOf).toArray(),
          heldOut);
    }

    private double weightOf(Object[] row) {
      double value = weight < 0 ? 1 : CellText.number(encoder.mark().normalized(row[weight]));
      if (!(value >= 0 && Float.isFinite((float) value))) {
        throw new DataException(
            MessageText.holds(row[row.length - 1], weightName, row[weight])
                + ", and --weight needs a finite number of at least 0 in every row");
      }
      return value;
    }
  }

  public int rows() {
    return labels.length;
  }
}
