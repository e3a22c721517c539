package kindling.spark.table.read;

import com.fasterxml.jackson.core.JsonFactory;
import com.fasterxml.jackson.core.JsonProcessingException;
import com.fasterxml.jackson.core.StreamReadConstraints;
import com.fasterxml.jackson.core.StreamReadFeature;
import com.fasterxml.jackson.core.json.JsonReadFeature;
import com.fasterxml.jackson.databind.DeserializationFeature;
import com.fasterxml.jackson.databind.ObjectMapper;
import com.fasterxml.jackson.databind.ObjectReader;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import kindling.DataException;
import kindling.spark.internal.MessageText;
import org.jspecify.annotations.Nullable;

/** Reads JSON Lines: an object on each line. */
final class JsonLinesReader {
  private static final int DEEPEST = 50;
  private static final String SHAPE = "JSON Lines has one whole object, {...}, on each line";
  private static final Set<String> DENSE_VECTOR = Set.of("type", "values");
  private static final Set<String> SPARSE_VECTOR = Set.of("type", "size", "indices", "values");
  private static final ObjectReader READER =
      new ObjectMapper(
              JsonFactory.builder()
                  // Python writes NaN and Infinity.
                  .enable(JsonReadFeature.ALLOW_NON_NUMERIC_NUMBERS)
                  .enable(StreamReadFeature.STRICT_DUPLICATE_DETECTION)
                  .streamReadConstraints(
                      StreamReadConstraints.builder().maxNestingDepth(DEEPEST).build())
                  .build())
          .readerFor(Object.class)
          .with(DeserializationFeature.FAIL_ON_TRAILING_TOKENS);

  private JsonLinesReader() {}

  static RawTable read(TextFiles files, int skip, DecimalMark mark, Consumer<String> notes) {
    ColumnFlattener flattener = files.scan(() -> new Keys(skip)).flattener;
    List<String> columns = flattener.columns(files.name(), notes);
    if (columns.isEmpty()) {
      throw new DataException(files.name() + " is empty; " + SHAPE);
    }
    int width = columns.size();
    TextFiles.Parser parser =
        lines -> {
          lines.skip(skip);
          return () -> {
            Map<?, ?> object = next(lines);
            return object == null ? null : flattener.row(object, width, lines.location());
          };
        };
    return new RawTable(files.name(), columns, files.rows(parser), mark);
  }

  private static @Nullable Map<?, ?> next(LineReader lines) {
    String line = lines.nextNonBlank();
    if (line == null) {
      return null;
    }
    try {
      if (line.stripLeading().startsWith("{")) {
        Map<String, @Nullable Object> object = READER.readValue(line);
        object.replaceAll((key, value) -> withVectors(value, lines.location()));
        return object;
      }
      throw lines
          .location()
          .error(MessageText.quoted(line) + " is not an object; " + SHAPE + ", or give --format");
    } catch (JsonProcessingException e) {
      // Cut Jackson's message at a colon or a bracket: the rest is about its own classes.
      String cause = e.getOriginalMessage().replaceFirst("(?s)(: | \\().*", "");
      throw lines
          .location()
          .error("this is not valid JSON: " + MessageText.quoted(cause) + "; " + SHAPE);
    }
  }

  /** Turns the object that Spark writes for an MLlib vector into the list of its elements. */
  private static @Nullable Object withVectors(@Nullable Object value, RowLocation location) {
    if (!(value instanceof Map<?, ?> map) || !(map.get("values") instanceof List<?> values)) {
      return value;
    }
    if (map.keySet().equals(DENSE_VECTOR) && Integer.valueOf(1).equals(map.get("type"))) {
      return values;
    }
    if (!map.keySet().equals(SPARSE_VECTOR)
        || !(map.get("size") instanceof Integer size && size >= 0)
        || !(map.get("indices") instanceof List<?> indices && indices.size() == values.size())) {
      return value;
    }
    if (size > RawTable.MAX_COLUMNS) {
      throw location.error(RawTable.TOO_WIDE);
    }
    List<Object> dense = new ArrayList<>(Collections.nCopies(size, 0.0));
    for (int i = 0; i < values.size(); i++) {
      if (!(indices.get(i) instanceof Integer index && index >= 0 && index < size)) {
        throw location.error("a sparse vector of size " + size + " has an index outside it");
      }
      dense.set(index, values.get(i));
    }
    return dense;
  }

  private static final class Keys implements TextFiles.Scan<Keys> {
    private static final long serialVersionUID = 1;

    private final ColumnFlattener flattener = new ColumnFlattener();
    private final int skip;
    private long learned;

    Keys(int skip) {
      this.skip = skip;
    }

    @Override
    public void read(LineReader lines) {
      lines.skip(skip);
      for (Map<?, ?> object = next(lines); object != null; object = next(lines)) {
        learned += flattener.learn(object);
        // Fields that only hold others count too, so the exact limit is checked at the end.
        if (learned > 2L * RawTable.MAX_COLUMNS) {
          throw lines.location().error(RawTable.TOO_WIDE);
        }
      }
    }

    @Override
    public void add(Keys later) {
      flattener.add(later.flattener);
    }
  }
}
