package kindling.spark.ml.internal;

import static kindling.spark.internal.rows.FrameColumns.named;

import java.util.List;
import java.util.OptionalInt;
import java.util.function.Consumer;
import kindling.DataException;
import kindling.nn.Network;
import kindling.nn.internal.CellText;
import kindling.nn.internal.NetworkAccess;
import kindling.spark.table.prepare.LabelEncoder;
import kindling.spark.table.read.DecimalMark;
import kindling.spark.table.read.FrameTable;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.api.java.UDF1;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/** A classifier's text or boolean labels, and their way to class numbers and back. */
public final class StageLabels {
  private StageLabels() {}

  /** Whether a column holds the user's own values, and not class numbers. */
  public static boolean areNamed(DataType type) {
    return type instanceof StringType || type.equals(DataTypes.BooleanType);
  }

  /** The type of {@code predictedLabel}; null for class numbers, which need none. */
  public static @Nullable DataType type(StructField label) {
    if (label.dataType() instanceof StringType) {
      return DataTypes.StringType;
    }
    return areNamed(label.dataType()) ? label.dataType() : null;
  }

  /** The classes of the initial model if it has any, and else those of the frame, after a job. */
  public static LabelEncoder of(
      Dataset<Row> frame, StructField label, @Nullable Network initial, Consumer<String> notes) {
    List<String> known = initial == null ? List.of() : classes(initial);
    if (known.isEmpty() && label.dataType().equals(DataTypes.BooleanType)) {
      return new LabelEncoder(label.name(), List.of("false", "true"), DecimalMark.NONE, null);
    }
    LabelEncoder labels =
        known.isEmpty()
            ? LabelEncoder.ofClasses(
                FrameTable.of(frame.select(named(label.name())), "the frame", notes), notes)
            : new LabelEncoder(label.name(), known, DecimalMark.NONE, null);
    if (labels.classes().size() < 2) {
      throw new DataException(
          "column \""
              + label.name()
              + "\" is the same in every row; a classifier needs rows of two classes or more");
    }
    return labels;
  }

  public static List<String> classes(Network network) {
    return NetworkAccess.NETWORKS
        .preparation(network)
        .map(preparation -> preparation.target().classes())
        .orElse(List.of());
  }

  /** Each row's class number. It is null for an empty label, which the fit then names. */
  public static Column numbers(LabelEncoder labels, StructField label) {
    UDF1<@Nullable Object, @Nullable Double> encode =
        cell ->
            !CellText.of(cell).isEmpty() ? Double.valueOf(labels.encode(cell, "the frame")) : null;
    return functions.udf(encode, DataTypes.DoubleType).apply(named(label.name()));
  }

  /** The same for scoring, where a label that is none of the classes gives null. */
  public static Column knownNumbers(List<String> classes, StructField label) {
    LabelEncoder labels = new LabelEncoder(label.name(), classes, DecimalMark.NONE, null);
    UDF1<@Nullable Object, @Nullable Double> encode =
        cell -> {
          OptionalInt index = labels.indexOf(cell);
          return index.isEmpty() ? null : Double.valueOf(index.getAsInt());
        };
    return functions.udf(encode, DataTypes.DoubleType).apply(named(label.name()));
  }

  /** The user's value for a class number. */
  public static Column values(Column numbers, List<String> classes, DataType type) {
    return functions
        .get(functions.lit(classes.toArray(String[]::new)), numbers.cast(DataTypes.IntegerType))
        .try_cast(type);
  }
}
