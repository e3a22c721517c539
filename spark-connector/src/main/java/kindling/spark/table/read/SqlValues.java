package kindling.spark.table.read;

import static java.time.format.DateTimeFormatter.ISO_LOCAL_DATE_TIME;

import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneOffset;
import java.time.temporal.ChronoUnit;
import java.util.AbstractList;
import java.util.ArrayList;
import java.util.Base64;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import kindling.nn.internal.VectorText;
import org.apache.spark.ml.linalg.SparseVector;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.sql.catalyst.CatalystTypeConverters;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.catalyst.util.MapData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DateType;
import org.apache.spark.sql.types.Decimal;
import org.apache.spark.sql.types.MapType;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.TimestampNTZType;
import org.apache.spark.sql.types.TimestampType;
import org.apache.spark.sql.types.UserDefinedType;
import org.jspecify.annotations.Nullable;

/**
 * Converts Spark SQL's internal values to the maps, lists and cells that {@link ColumnFlattener}
 * takes. No time zone or setting has a say. Saved models depend on these rules.
 */
final class SqlValues {
  private SqlValues() {}

  /** A vector's elements. It is a view, since a sparse vector may be huge. */
  static final class VectorElements extends AbstractList<Double> {
    private final Vector vector;

    private VectorElements(Vector vector) {
      this.vector = vector;
    }

    String asCell() {
      SparseVector sparse = vector.toSparse();
      return new VectorText(sparse.size(), sparse.indices(), sparse.values()).toString();
    }

    @Override
    public Double get(int index) {
      return vector.apply(index);
    }

    @Override
    public int size() {
      return vector.size();
    }
  }

  static boolean isVector(DataType type) {
    return type instanceof UserDefinedType<?> own
        && (own.userClass() == Vector.class
            || own.userClass() == org.apache.spark.mllib.linalg.Vector.class);
  }

  /** The type itself, or the one in which a user-defined type other than a vector is stored. */
  static DataType stored(DataType type) {
    return type instanceof UserDefinedType<?> own && !isVector(own) ? stored(own.sqlType()) : type;
  }

  /** One value of a row or an array. */
  static @Nullable Object at(SpecializedGetters values, int index, DataType type) {
    if (type instanceof NullType || values.isNullAt(index)) {
      return null;
    }
    Object value = values.get(index, physical(type));
    return type instanceof ParquetTypes.Decoded decoded
        ? decoded.deserialize(value)
        : plain(value, stored(type));
  }

  /** Spark's columnar rows know no user-defined types. */
  private static DataType physical(DataType type) {
    return type instanceof UserDefinedType<?> own ? physical(own.sqlType()) : type;
  }

  private static Object plain(Object value, DataType type) {
    if (type instanceof NumericType || value instanceof Boolean) {
      return value instanceof Decimal decimal ? decimal.toJavaBigDecimal() : value;
    } else if (type instanceof StringType) {
      return value.toString();
    } else if (type instanceof DateType) {
      return LocalDate.ofEpochDay((Integer) value).toString();
    } else if (type instanceof TimestampType || type instanceof TimestampNTZType) {
      return time(
          Instant.EPOCH.plus((Long) value, ChronoUnit.MICROS), type instanceof TimestampType);
    } else if (value instanceof byte[] bytes) {
      return Base64.getEncoder().encodeToString(bytes);
    } else if (type instanceof StructType struct) {
      return fields((InternalRow) value, struct.fields());
    } else if (type instanceof ArrayType array) {
      return elements((ArrayData) value, array.elementType());
    } else if (type instanceof MapType map) {
      return json((MapData) value, map);
    }
    Object external = CatalystTypeConverters.convertToScala(value, type);
    if (external instanceof org.apache.spark.mllib.linalg.Vector old) {
      return plain(old.asML());
    }
    // Intervals and times of day print as ISO 8601, and a variant as JSON.
    return external instanceof Vector vector ? plain(vector) : external.toString();
  }

  /** A vector that is too wide to have a column for each value is one cell. */
  private static Object plain(Vector vector) {
    VectorElements elements = new VectorElements(vector);
    return vector.size() > RawTable.MAX_COLUMNS ? elements.asCell() : elements;
  }

  /** ISO 8601 text, which ends in Z if the time is an instant and not a clock's reading. */
  static String time(Instant time, boolean instant) {
    return instant
        ? time.toString()
        : ISO_LOCAL_DATE_TIME.format(LocalDateTime.ofInstant(time, ZoneOffset.UTC));
  }

  private static Map<String, @Nullable Object> fields(InternalRow row, StructField[] schema) {
    Map<String, @Nullable Object> fields = new LinkedHashMap<>();
    for (int i = 0; i < schema.length; i++) {
      fields.put(schema[i].name(), at(row, i, schema[i].dataType()));
    }
    return fields;
  }

  private static List<@Nullable Object> elements(ArrayData array, DataType type) {
    List<@Nullable Object> elements = new ArrayList<>(array.numElements());
    for (int i = 0; i < array.numElements(); i++) {
      elements.add(at(array, i, type));
    }
    return elements;
  }

  private static String json(MapData map, MapType type) {
    Map<String, @Nullable Object> entries = new LinkedHashMap<>();
    for (int i = 0; i < map.numElements(); i++) {
      entries.put(
          String.valueOf(at(map.keyArray(), i, type.keyType())),
          at(map.valueArray(), i, type.valueType()));
    }
    return ColumnFlattener.json(entries);
  }
}
