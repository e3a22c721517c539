package kindling.nn.internal;

import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A sparse vector in one cell of a table, as Spark prints it: {@code (30000,[3,70],[0.5,1.0])}.
 *
 * @param size {@link #NO_SIZE} where the text leaves it out, since a LIBSVM file does not tell it
 * @param indices rising
 */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
public record VectorText(int size, int[] indices, double[] values) {
  public static final int NO_SIZE = -1;

  /** Null for any other text. */
  public static @Nullable VectorText parse(String text) {
    int first = text.startsWith("(") && text.endsWith("])") ? text.indexOf(",[") : -1;
    int second = first < 0 ? -1 : text.indexOf("],[", first);
    if (second < 0) {
      return null;
    }
    try {
      int size = first == 1 ? NO_SIZE : Integer.parseInt(text.substring(1, first));
      int[] indices =
          Arrays.stream(items(text, first + 2, second)).mapToInt(Integer::parseInt).toArray();
      double[] values =
          Arrays.stream(items(text, second + 3, text.length() - 2))
              .mapToDouble(Double::parseDouble)
              .toArray();
      for (int i = 0; i < indices.length; i++) {
        if (indices[i] <= (i == 0 ? -1 : indices[i - 1])
            || indices[i] >= (size == NO_SIZE ? Integer.MAX_VALUE : size)) {
          return null;
        }
      }
      return indices.length == values.length ? new VectorText(size, indices, values) : null;
    } catch (NumberFormatException e) {
      return null;
    }
  }

  private static String[] items(String text, int start, int end) {
    return start == end ? new String[0] : text.substring(start, end).split(",", -1);
  }

  /** The size, or else the least that holds the indices. */
  public int leastSize() {
    return Math.max(size, indices.length == 0 ? 1 : indices[indices.length - 1] + 1);
  }

  @Override
  public String toString() {
    String text =
        "("
            + (size == NO_SIZE ? "" : size)
            + ","
            + Arrays.toString(indices)
            + ","
            + Arrays.toString(values)
            + ")";
    return text.replace(" ", "");
  }
}
