package kindling.spark.ml;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import kindling.DataException;
import kindling.io.internal.Fields;
import kindling.nn.internal.ColumnNames;
import kindling.nn.internal.Preparation;
import kindling.spark.internal.rows.FrameColumns;
import org.apache.spark.ml.attribute.AttributeGroup;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;

/**
 * Where a frame has the inputs that a network was trained on.
 *
 * @param raw a table's columns, as the frame spells them; or none
 * @param features the one column to score if there are no raw ones
 */
record TrainedColumns(List<String> raw, String features) {
  /**
   * Looks for the columns that the preparation names first, and for {@code otherwise} only then.
   */
  static TrainedColumns find(Preparation preparation, StructType schema, String otherwise) {
    List<String> names = preparation.columns().stream().map(Preparation.Column::name).toList();
    if (names.isEmpty()) {
      return new TrainedColumns(List.of(), otherwise);
    }
    String[] available = schema.fieldNames();
    try {
      return new TrainedColumns(
          Arrays.stream(preparation.locate(List.of(available)))
              .mapToObj(i -> available[i])
              .toList(),
          otherwise);
    } catch (DataException missing) {
      Optional<String> vector = vectorName(names);
      if (vector.isPresent()) {
        return new TrainedColumns(
            List.of(), column(schema, vector.get()).isPresent() ? vector.get() : otherwise);
      }
      StructField assembled =
          column(schema, otherwise)
              .filter(field -> !FrameColumns.isCell(field.dataType()))
              .orElseThrow(() -> missing);
      if (preparation.categoricals().isEmpty() && holds(assembled, names, available)) {
        return new TrainedColumns(List.of(), otherwise);
      }
      throw new DataException(
          missing.getMessage()
              + "; if \""
              + assembled.name()
              + "\" holds the model's columns in their order, set featuresCol to it");
    }
  }

  /** Refuses to go on training a table's network on a vector that may hold other columns. */
  static void requireAssembled(Preparation preparation, StructType schema, String features) {
    List<String> names = preparation.columns().stream().map(Preparation.Column::name).toList();
    if (!names.isEmpty()
        && vectorName(names).isEmpty()
        && !holds(FrameColumns.find(schema, features), names, schema.fieldNames())) {
      throw new DataException(
          "the initial model was trained on the columns "
              + Fields.brief(names.toString())
              + "; if \""
              + features
              + "\" holds them in that order, set featuresCol to it");
    }
  }

  /**
   * An estimator calls the places of its column {@code x}: {@code x[0]}, {@code x[1]} and so on.
   */
  private static Optional<String> vectorName(List<String> names) {
    String vector = names.get(0).substring(0, Math.max(0, names.get(0).lastIndexOf('[')));
    return IntStream.range(0, names.size())
            .allMatch(i -> names.get(i).equals(vector + "[" + i + "]"))
        ? Optional.of(vector)
        : Optional.empty();
  }

  private static Optional<StructField> column(StructType schema, String name) {
    return Arrays.stream(schema.fields())
        .filter(field -> field.name().equalsIgnoreCase(name))
        .findFirst();
  }

  /**
   * A VectorAssembler records the names that it joined. A vector with no names, as from a LIBSVM
   * file, stands for the columns only in a frame that has none of them.
   */
  private static boolean holds(StructField vector, List<String> names, String[] available) {
    List<String> wanted = names.stream().map(ColumnNames::loose).toList();
    List<String> joined =
        vector.dataType().equals(SQLDataTypes.VectorType())
            ? joinedNames(AttributeGroup.fromStructField(vector))
            : List.of();
    if (!joined.isEmpty()) {
      return joined.equals(wanted);
    }
    Set<String> present =
        Arrays.stream(available).map(ColumnNames::loose).collect(Collectors.toSet());
    return wanted.stream().noneMatch(present::contains);
  }

  private static List<String> joinedNames(AttributeGroup group) {
    return group.attributes().isEmpty()
        ? List.of()
        : Arrays.stream(group.attributes().get())
            .filter(attribute -> attribute.name().isDefined())
            .map(attribute -> ColumnNames.loose(attribute.name().get()))
            .toList();
  }
}
