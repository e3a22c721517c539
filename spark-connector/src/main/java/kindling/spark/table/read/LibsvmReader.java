package kindling.spark.table.read;

import static kindling.spark.internal.MessageText.quoted;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashMap;
import java.util.IntSummaryStatistics;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringTokenizer;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import kindling.DataException;
import kindling.nn.internal.CellText;
import kindling.nn.internal.VectorText;
import kindling.spark.table.read.text.LineReader;
import kindling.spark.table.read.text.TextFiles;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.jspecify.annotations.Nullable;

/**
 * Reads LIBSVM: a label and pairs of index:value on each line. A column is named by its index.
 * Where there would be too many, one column holds each line as a sparse vector.
 */
final class LibsvmReader {
  private static final Pattern INDEX = Pattern.compile("\\d{1,9}");
  private static final Double ZERO = 0.0;
  private static final String VECTORS = "features";

  private record Example(@Nullable String label, Map<Integer, Double> values, boolean query) {}

  private LibsvmReader() {}

  static RawTable read(TextFiles files, int skip, List<String> expected, Consumer<String> notes) {
    TextFiles.Scanned<Indexes> scanned =
        files.split(skip, lines -> true).scan(() -> new Indexes(skip)).orThrow();
    Indexes found = scanned.found();
    IntSummaryStatistics wanted =
        expected.stream()
            .filter(INDEX.asMatchPredicate())
            .mapToInt(Integer::parseInt)
            .filter(index -> index < RawTable.MAX_COLUMNS)
            .summaryStatistics();
    int first = found.zero || wanted.getMin() == 0 ? 0 : 1;
    int last = Math.max(found.last, wanted.getMax());
    if (last < first) {
      throw new DataException(
          files.name() + " holds no index:value pair; if it is not LIBSVM, give --format");
    }
    if (found.queries) {
      notes.accept("left out the qid of each row");
    }
    if (wanted.getCount() == 0 && (last >= RawTable.MAX_COLUMNS || expected.contains(VECTORS))) {
      return new RawTable(
          files.name(),
          List.of("label", VECTORS),
          scanned.rows().map(LibsvmReader::withVector),
          DecimalMark.NONE);
    }
    if (last >= RawTable.MAX_COLUMNS) {
      throw new DataException(files.name() + ": with the index " + last + ", " + RawTable.TOO_WIDE);
    }
    if (wanted.getCount() > 1 && found.zero && wanted.getMin() > 0) {
      notes.accept(files.name() + " counts features from 0, but the model has no feature 0");
    }
    if (wanted.getCount() > 1 && found.last > wanted.getMax()) {
      notes.accept("the model does not use the features above " + wanted.getMax());
    }
    List<String> columns = new ArrayList<>(List.of("label"));
    for (int index = first; index <= last; index++) {
      columns.add(Integer.toString(index));
    }
    List<DataType> types =
        new ArrayList<>(Collections.nCopies(columns.size(), DataTypes.DoubleType));
    types.set(0, DataTypes.StringType);
    return new RawTable(
        files.name(),
        columns,
        scanned.rows().map(row -> dense(row, first, last)),
        DecimalMark.NONE,
        types);
  }

  /** From a row of the scan: the label, a map from indexes to values, and the location. */
  private static Object[] dense(Object[] sparse, int first, int last) {
    Object[] row = new Object[last - first + 3];
    Arrays.fill(row, ZERO);
    RowLocation location = (RowLocation) sparse[2];
    row[0] = sparse[0];
    ((Map<?, ?>) sparse[1])
        .forEach(
            (key, value) -> {
              if (!(key instanceof Integer index) || index < first || index > last) {
                throw location.changed();
              }
              row[index - first + 1] = value;
            });
    row[row.length - 1] = location;
    return row;
  }

  /** The same row with its pairs in one cell. */
  private static Object[] withVector(Object[] sparse) {
    Map<?, ?> pairs = (Map<?, ?>) sparse[1];
    int[] indices = pairs.keySet().stream().mapToInt(Integer.class::cast).sorted().toArray();
    double[] values =
        Arrays.stream(indices)
            .mapToDouble(index -> (Double) Objects.requireNonNull(pairs.get(index)))
            .toArray();
    return new Object[] {
      sparse[0], new VectorText(VectorText.NO_SIZE, indices, values).toString(), sparse[2]
    };
  }

  private static @Nullable Example next(LineReader lines) {
    for (String line = lines.next(); line != null; line = lines.next()) {
      int comment = line.indexOf('#');
      StringTokenizer words = new StringTokenizer(comment < 0 ? line : line.substring(0, comment));
      if (words.hasMoreTokens()) {
        return example(words, lines.location());
      }
    }
    return null;
  }

  private static Example example(StringTokenizer words, RowLocation location) {
    String label = null;
    boolean query = false;
    Map<Integer, Double> values = new HashMap<>();
    for (boolean first = true; words.hasMoreTokens(); first = false) {
      String word = words.nextToken();
      int colon = word.indexOf(':');
      if (first && colon < 0) {
        label = word;
      } else if (word.startsWith("qid:")) {
        query = true;
      } else {
        String index = word.substring(0, Math.max(0, colon));
        String text = word.substring(colon + 1);
        double value = CellText.number(text);
        if (!INDEX.matcher(index).matches()
            || (Double.isNaN(value) && !text.equalsIgnoreCase("nan"))) {
          throw location.error(
              quoted(word) + " is not a pair such as 3:0.5; correct it, or give --format");
        }

        if (values.put(Integer.valueOf(index), value) != null) {
          throw location.error("the index " + index + " is there twice; keep one");
        }
      }
    }
    return new Example(label, values, query);
  }

  private static final class Indexes implements TextFiles.Scan<Indexes> {
    private static final long serialVersionUID = 1;

    private final int skip;
    private int last = -1;
    private boolean zero;
    private boolean queries;

    Indexes(int skip) {
      this.skip = skip;
    }

    @Override
    public TextFiles.Cursor read(LineReader lines) {
      lines.skip(skip);
      return () -> {
        Example example = next(lines);
        if (example == null) {
          return null;
        }
        queries |= example.query();
        for (int index : example.values().keySet()) {
          zero |= index == 0;
          last = Math.max(last, index);
        }
        return new Object[] {example.label(), example.values(), lines.location()};
      };
    }

    @Override
    public void add(Indexes later) {
      last = Math.max(last, later.last);
      zero |= later.zero;
      queries |= later.queries;
    }
  }
}
