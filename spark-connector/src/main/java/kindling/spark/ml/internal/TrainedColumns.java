package kindling.spark.ml.internal;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import kindling.DataException;
import kindling.io.internal.Fields;
import kindling.nn.internal.ColumnNames;
import kindling.nn.internal.Preparation;
import kindling.spark.internal.rows.FrameColumns;
import kindling.spark.table.read.FrameCells;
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
public record TrainedColumns(List<String> raw, String features) {
  /**
   * Looks for the columns that the preparation names first, and for {@code otherwise} only then.
   */
  public static TrainedColumns find(Preparation preparation, StructType schema, String otherwise) {
    List<String> names = TrainedVector.columnNames(preparation);
    if (names.isEmpty()) {
      return new TrainedColumns(List.of(), otherwise);
    }
    String[] available = schema.fieldNames();
    Optional<String> vector = TrainedVector.name(preparation);
    if (vector.flatMap(name -> column(schema, name)).isPresent()
        && column(schema, names.get(0)).isEmpty()) {
      return new TrainedColumns(List.of(), vector.get());
    }
    try {
      return new TrainedColumns(FrameCells.locate(preparation, schema).columns(), otherwise);
    } catch (DataException missing) {
      if (vector.isPresent()) {
        return new TrainedColumns(List.of(), otherwise);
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
  public static void requireAssembled(Preparation preparation, StructType schema, String features) {
    List<String> names = TrainedVector.columnNames(preparation);
    if (!names.isEmpty()
        && TrainedVector.name(preparation).isEmpty()
        && !holds(FrameColumns.find(schema, features), names, schema.fieldNames())) {
      throw new DataException(
          "the initial model was trained on the columns "
              + Fields.brief(names.toString())
              + "; if \""
              + features
              + "\" holds them in that order, set featuresCol to it");
    }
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
