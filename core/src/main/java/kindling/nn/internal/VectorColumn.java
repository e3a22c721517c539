package kindling.nn.internal;

import java.util.Arrays;
import java.util.Comparator;
import java.util.stream.IntStream;
import kindling.DataException;
import kindling.io.internal.Fields;
import org.jspecify.annotations.Nullable;

/**
 * A column of wide sparse vectors, whose cells are {@link VectorText}. Layers get pairs of an index
 * and a value under {@link #input}. A value v becomes ±log(1 + |v|), which keeps amounts and counts
 * near each other without a scale for each index. Saved models depend on this.
 *
 * @param nonzeros how many count; of a vector with more, those of the greatest magnitude do
 */
public record VectorColumn(String name, int size, int nonzeros) implements Preparation.Column {
  @Override
  public int width() {
    return 2 * nonzeros;
  }

  /** What a cell must hold, for messages. */
  public String expected() {
    return "a sparse vector of " + size + " finite numbers";
  }

  @Override
  public void encode(@Nullable Object cell, double[] row, int start) {
    if (CellText.isMissing(cell)) {
      return;
    }
    VectorText vector = VectorText.parse(CellText.of(cell));
    if (vector == null
        || (vector.size() != VectorText.NO_SIZE && vector.size() != size)
        || !Arrays.stream(vector.values()).allMatch(Double::isFinite)) {
      throw new DataException(
          "column \""
              + Fields.brief(name)
              + "\" holds \""
              + Fields.brief(String.valueOf(cell))
              + "\", and the network was trained on "
              + expected()
              + " there");
    }
    double[] values = vector.values();
    int[] kept =
        IntStream.range(0, values.length).filter(i -> vector.indices()[i] < size).toArray();
    if (kept.length > nonzeros) {
      kept =
          Arrays.stream(kept)
              .boxed()
              .sorted(Comparator.comparingDouble(i -> -Math.abs(values[i])))
              .limit(nonzeros)
              .mapToInt(i -> i)
              .toArray();
    }
    int at = start;
    for (int i : kept) {
      row[at++] = vector.indices()[i];
      row[at++] = Math.copySign(StrictMath.log1p(Math.abs(values[i])), values[i]);
    }
  }
}
