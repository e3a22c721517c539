package kindling.spark.ml;

import static kindling.spark.internal.rows.FrameColumns.find;
import static kindling.spark.internal.rows.FrameColumns.named;

import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Function;
import kindling.DType;
import kindling.DataException;
import kindling.Device;
import kindling.DeviceException;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.RawInput;
import kindling.nn.internal.NetworkAccess;
import kindling.spark.internal.rows.CellEncoder;
import kindling.spark.ml.internal.OutputChoice;
import kindling.spark.ml.internal.ScoreFunction;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.functions;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.sql.types.UserDefinedType;

/** Finds a stage's input columns, and appends its output columns. */
final class StageColumns {
  private StageColumns() {}

  static List<String> inputs(ScoringParams stage) {
    return stage.getInputCols().length > 0
        ? List.of(stage.getInputCols())
        : List.of(stage.getFeaturesCol());
  }

  static void requireNumbers(StructType schema, List<String> names) {
    for (String name : names) {
      CellEncoder unused = new CellEncoder(name, find(schema, name), DType.F32);
    }
  }

  /**
   * Refuses a stage's input that holds no numbers, unless it holds strings that the network hashes.
   */
  static void requireNumbersOrIds(StructType schema, ScoringParams stage, Network network) {
    boolean named = stage.getInputCols().length > 0;
    Set<String> hashed =
        NetworkAccess.NETWORKS
            .plan(network)
            .hashedInputs(named ? inputs(stage) : List.of(NamedTensors.FEATURES));
    for (String name : inputs(stage)) {
      boolean takesStrings = hashed.contains(named ? name : NamedTensors.FEATURES);
      CellEncoder unused = new CellEncoder(name, find(schema, name), DType.F32, takesStrings);
    }
  }

  /** The schema with ids in place of strings. */
  static StructType withIds(StructType schema) {
    StructType ids = new StructType();
    for (StructField field : schema.fields()) {
      ids = ids.add(field.name(), withIds(field.dataType()));
    }
    return ids;
  }

  private static DataType withIds(DataType type) {
    if (type instanceof ArrayType array) {
      return DataTypes.createArrayType(withIds(array.elementType()));
    }
    return CellEncoder.holdsStrings(type) ? DataTypes.LongType : type;
  }

  static Column output(Dataset<?> frame, NeuralParams stage, Network network) {
    RawInput raw = network.rawInput().orElse(null);
    if (raw != null) {
      Column values = RawValueColumns.select(stage, raw.kind(), frame.schema());
      return ScoreFunction.column(
          frame, network, device(stage), OutputChoice.FIRST, values, passesOverBroken(stage));
    }
    return ScoreFunction.column(
        frame, network, device(stage), OutputChoice.FIRST, inputOf(frame, stage, network));
  }

  /** The argument of a network that takes no raw values. */
  static Column inputOf(Dataset<?> frame, NeuralParams stage, Network network) {
    return RawColumns.areUsed(stage, network, frame.schema())
        ? RawColumns.struct(
            NetworkAccess.NETWORKS.preparation(network).orElseThrow(), frame.schema())
        : input(frame, stage, stage.getFeaturesCol());
  }

  static boolean passesOverBroken(NetworkParams stage) {
    return !stage.getHandleInvalid().equalsIgnoreCase("error");
  }

  /** A number, a vector or a flat array as an array of doubles. */
  static Column doubles(StructField field) {
    Column column = named(field.name());
    if (field.dataType() instanceof UserDefinedType) {
      return functions.when(
          column.isNotNull(), org.apache.spark.ml.functions.vector_to_array(column, "float64"));
    }
    return (field.dataType() instanceof ArrayType ? column : functions.array(column))
        .cast(DataTypes.createArrayType(DataTypes.DoubleType));
  }

  /** A struct of the stage's {@code inputCols}, or else the column {@code features}. */
  static Column input(Dataset<?> frame, ScoringParams stage, String features) {
    return input(frame, List.of(stage.getInputCols()), features);
  }

  static Column input(Dataset<?> frame, List<String> inputs, String features) {
    Function<String, Column> column = name -> named(find(frame.schema(), name).name()).as(name);
    return inputs.isEmpty()
        ? column.apply(features)
        : functions.struct(inputs.stream().map(column).toArray(Column[]::new));
  }

  static Device device(NetworkParams stage) {
    return device(stage.getDevice());
  }

  static Device device(String given) {
    String name = given.toLowerCase(Locale.ROOT);
    if (!name.matches("cpu|cuda(:\\d{1,4})?")) {
      throw new DeviceException("device must be cpu, cuda or cuda:N, not \"" + given + "\"");
    }
    return name.equals("cpu")
        ? Device.CPU
        : Device.cuda(name.equals("cuda") ? 0 : Integer.parseInt(name.substring("cuda:".length())));
  }

  /** An empty name adds nothing. */
  static StructType append(StructType schema, String name, DataType type) {
    if (Arrays.stream(schema.fieldNames()).anyMatch(name::equalsIgnoreCase)) {
      throw new DataException(
          "the frame has a column \""
              + name
              + "\" already; drop it, or give the stage's output another name");
    }
    return name.isEmpty() ? schema : schema.add(name, type);
  }

  static Dataset<Row> append(
      Dataset<Row> frame, String name, Column value, org.apache.spark.sql.types.Metadata metadata) {
    return name.isEmpty() ? frame : frame.select(functions.col("*"), value.as(name, metadata));
  }

  /**
   * As {@link #input(Dataset, List, String)}, and with the frame's own column of lengths if the
   * network reads one, as in a fit.
   */
  static Column inputWithLengths(
      StructType schema, List<String> inputs, String features, Network network) {
    Map<String, StructField> fields = new LinkedHashMap<>();
    inputs.forEach(name -> fields.put(name, find(schema, name)));
    if (inputs.isEmpty()) {
      fields.put(NamedTensors.FEATURES, find(schema, features));
    }
    Map<String, Integer> ranks = new HashMap<>();
    fields.forEach((name, field) -> ranks.put(name, depth(field.dataType())));
    String lengths = NetworkAccess.NETWORKS.plan(network).sequences(ranks).lengths();
    if (lengths != null && Arrays.stream(schema.fieldNames()).anyMatch(lengths::equalsIgnoreCase)) {
      fields.put(lengths, find(schema, lengths));
    } else if (inputs.isEmpty()) {
      return named(find(schema, features).name()).as(features);
    }
    return functions.struct(
        fields.entrySet().stream()
            .map(input -> named(input.getValue().name()).as(input.getKey()))
            .toArray(Column[]::new));
  }

  private static int depth(DataType type) {
    return type instanceof ArrayType array ? 1 + depth(array.elementType()) : 0;
  }
}
