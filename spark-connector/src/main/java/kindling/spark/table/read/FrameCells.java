package kindling.spark.table.read;

import static kindling.spark.internal.MessageText.quoted;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.function.IntPredicate;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import kindling.DataException;
import kindling.nn.internal.ColumnNames;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.VectorColumn;
import kindling.nn.internal.VectorText;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Takes a model's columns, such as {@code age}, {@code address.town} and {@code scores[0]}, out of
 * a frame's rows. The cells are those that {@link FrameTable} gives, and only the schema is needed
 * to find them.
 */
public final class FrameCells {
  private static final Pattern ELEMENT = Pattern.compile("(?s)(.*)\\[(\\d{1,9})]");
  private static final int WHOLE = -1;

  /**
   * Where a cell is.
   *
   * @param field the top-level column
   * @param keys the fields of structs that lead from there to a value of this {@code type}
   * @param element an index into that value, or {@link #WHOLE}
   */
  private record Place(String name, int field, List<String> keys, DataType type, int element) {}

  private final StructField[] fields;
  private final List<Place> places;
  private final int[] used;

  /** For the last wanted element of each vector: that the vector must end there. */
  private final boolean[] endsVector;

  private FrameCells(StructField[] fields, List<Place> places) {
    this.fields = fields;
    this.places = places;
    used = places.stream().mapToInt(Place::field).distinct().toArray();
    endsVector = new boolean[places.size()];
    for (int i = 0; i < endsVector.length; i++) {
      Place place = places.get(i);
      Place next = i + 1 < places.size() ? places.get(i + 1) : null;
      endsVector[i] =
          SqlValues.isVector(place.type())
              && place.element() != WHOLE
              && (next == null
                  || next.field() != place.field()
                  || !next.keys().equals(place.keys()));
    }
  }

  /** Matches names as {@link ColumnNames} does, and refuses one that is absent or ambiguous. */
  public static FrameCells locate(Preparation preparation, StructType schema) {
    List<Preparation.Column> columns = preparation.columns();
    return locate(
        columns.stream().map(Preparation.Column::name).toList(),
        i -> columns.get(i) instanceof VectorColumn,
        schema);
  }

  /** {@code takesVector} tells which of the wanted columns take a whole vector as their cell. */
  static FrameCells locate(List<String> wanted, IntPredicate takesVector, StructType schema) {
    Map<String, Set<Integer>> elements = new HashMap<>();
    for (String name : wanted) {
      Matcher element = ELEMENT.matcher(name);
      if (element.matches()) {
        elements
            .computeIfAbsent(ColumnNames.loose(element.group(1)), unused -> new LinkedHashSet<>())
            .add(Integer.valueOf(element.group(2)));
      }
    }
    StructField[] fields = schema.fields();
    List<Place> all = new ArrayList<>();
    for (int i = 0; i < fields.length; i++) {
      DataType type = SqlValues.stored(fields[i].dataType());
      collect(new Place(fields[i].name(), i, List.of(), type, WHOLE), elements, all);
    }
    // A top-level column called "a.b" goes before the field b of a struct a.
    Set<String> topLevel = Set.copyOf(Arrays.asList(schema.fieldNames()));
    all.removeIf(
        place ->
            !place.name().equals(fields[place.field()].name()) && topLevel.contains(place.name()));
    List<Place> found =
        Arrays.stream(ColumnNames.locate(wanted, all.stream().map(Place::name).toList()))
            .mapToObj(all::get)
            .toList();
    for (int i = 0; i < found.size(); i++) {
      Place place = found.get(i);
      boolean wholeVector = SqlValues.isVector(place.type()) && takesVector.test(i);
      if (place.element() == WHOLE && isSpread(place.type()) && !wholeVector) {
        throw new DataException(
            "column "
                + quoted(place.name())
                + " is "
                + place.type().simpleString()
                + ", and the network was trained on a single value there");
      }
    }
    return new FrameCells(fields, found);
  }

  private static void collect(Place place, Map<String, Set<Integer>> elements, List<Place> all) {
    if (place.type() instanceof StructType struct) {
      for (StructField field : struct.fields()) {
        List<String> keys = new ArrayList<>(place.keys());
        keys.add(field.name());
        String name = place.name() + "." + field.name();
        DataType type = SqlValues.stored(field.dataType());
        collect(new Place(name, place.field(), keys, type, WHOLE), elements, all);
      }
      return;
    }
    Set<Integer> indexes = elements.get(ColumnNames.loose(place.name()));
    if (indexes == null || !isSpread(place.type())) {
      all.add(place);
      return;
    }
    for (int index : indexes) {
      String name = place.name() + "[" + index + "]";
      all.add(new Place(name, place.field(), place.keys(), place.type(), index));
    }
  }

  /** Whether the type is a list of cells, each of which is a column. */
  private static boolean isSpread(DataType type) {
    if (type instanceof ArrayType array) {
      DataType element = SqlValues.stored(array.elementType());
      return !(element instanceof StructType
          || element instanceof ArrayType
          || SqlValues.isVector(element));
    }
    return SqlValues.isVector(type);
  }

  /** The top-level columns that hold the cells, as the frame spells them. */
  public List<String> columns() {
    return Arrays.stream(used).mapToObj(field -> fields[field].name()).toList();
  }

  /**
   * The cells of a row of the schema, in the wanted order. An element that an array lacks is null,
   * and a vector of another size is refused.
   */
  public List<@Nullable Object> read(InternalRow row) {
    @Nullable Object[] values = new Object[fields.length];
    for (int field : used) {
      values[field] = SqlValues.at(row, field, fields[field].dataType());
    }
    List<@Nullable Object> cells = new ArrayList<>(places.size());
    for (Place place : places) {
      Object value = values[place.field()];
      for (String key : place.keys()) {
        value = value instanceof Map<?, ?> struct ? struct.get(key) : null;
      }
      if (endsVector[cells.size()] && value != null && size(value) != place.element() + 1) {
        throw new DataException(
            "column "
                + quoted(fields[place.field()].name())
                + " holds a vector of "
                + size(value)
                + " values, and the network was trained on "
                + (place.element() + 1));
      }
      cells.add(value instanceof List<?> list ? cell(list, place.element()) : value);
    }
    return cells;
  }

  /** Of a vector, which is one cell if it is wide. */
  private static int size(Object vector) {
    return vector instanceof List<?> elements
        ? elements.size()
        : Objects.requireNonNull(VectorText.parse((String) vector)).size();
  }

  private static @Nullable Object cell(List<?> list, int element) {
    if (element == WHOLE && list instanceof SqlValues.VectorElements vector) {
      return vector.asCell();
    }
    if (element == WHOLE) {
      return ColumnFlattener.isFlat(list) ? null : ColumnFlattener.json(list);
    }
    return element < list.size() ? list.get(element) : null;
  }
}
