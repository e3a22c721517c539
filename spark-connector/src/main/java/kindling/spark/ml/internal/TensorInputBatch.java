package kindling.spark.ml.internal;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import kindling.DataException;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.nn.internal.BagInput;
import kindling.nn.internal.InputUse;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Sequences;
import kindling.spark.internal.rows.CellEncoder;
import kindling.spark.internal.rows.RowFormat;
import kindling.tensor.Tensor;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NullType;
import org.apache.spark.sql.types.StructField;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;

/**
 * Numbers, vectors and arrays, checked as they are for training. A struct's fields are named
 * inputs.
 */
final class TensorInputBatch implements InputBatch {
  private final boolean struct;
  private final int fields;
  private final List<CellEncoder> encoders = new ArrayList<>();

  /** The place in the struct of each encoder's field. */
  private final List<Integer> places = new ArrayList<>();

  /** Fields that no layer reads, and that may therefore hold anything. */
  private final List<String> unread = new ArrayList<>();

  private final List<byte[]> rows = new ArrayList<>();
  private long[][] shapes = {};
  private long rowBytes;

  /** The input whose lengths the network reads, where the argument has none. */
  private final @Nullable String padded;

  /** Whether rows of unequal length keep their bits in one batch. */
  private final boolean mixesLengths;

  TensorInputBatch(Network network, StructField argument) {
    struct = argument.dataType() instanceof StructType;
    StructField[] columns =
        struct ? ((StructType) argument.dataType()).fields() : new StructField[] {argument};
    fields = columns.length;
    List<String> names =
        Arrays.stream(columns)
            .map(column -> struct ? column.name() : NamedTensors.FEATURES)
            .toList();
    Set<String> read = read(network, names);
    Set<String> hashed = NetworkAccess.NETWORKS.plan(network).hashedInputs(names);
    for (int place = 0; place < columns.length; place++) {
      String input = names.get(place);
      if (names.indexOf(input) < place) {
        throw new DataException("there are several inputs called \"" + input + "\"");
      }
      if (read.isEmpty() || read.contains(input)) {
        // A bare NULL has no type.
        StructField column =
            columns[place].dataType() instanceof NullType
                ? DataTypes.createStructField(input, DataTypes.DoubleType, true)
                : columns[place];
        encoders.add(
            new CellEncoder(
                input,
                column,
                NetworkAccess.NETWORKS.plan(network).floatingType(input),
                hashed.contains(input)));
        places.add(place);
      } else {
        unread.add(input);
      }
    }
    Map<String, Integer> ranks = new HashMap<>();
    unread.forEach(name -> ranks.put(name, 0));
    encoders.forEach(encoder -> ranks.put(encoder.field().input(), encoder.rank()));
    Sequences sequences = NetworkAccess.NETWORKS.plan(network).sequences(ranks);
    if (sequences.obstacle() == null
        && NamedTensors.LENGTHS.equals(sequences.lengths())
        && !names.contains(NamedTensors.LENGTHS)) {
      encoders.replaceAll(
          encoder ->
              encoder.isArray() && encoder.field().input().equals(sequences.input())
                  ? encoder.padding(new RowFormat.Filler(0, RowFormat.Lengths.ALWAYS))
                  : encoder);
    }
    Map<String, BagInput> bags = NetworkAccess.NETWORKS.plan(network).bags(ranks);
    encoders.replaceAll(encoder -> encoder.asBags(bags.get(encoder.field().input())));
    padded =
        encoders.stream().anyMatch(encoder -> encoder.field().hasSteps())
            ? sequences.input()
            : null;
    mixesLengths = padded != null && sequences.masked();
  }

  @Override
  public Optional<String> paddedInput() {
    return Optional.ofNullable(padded);
  }

  private static Set<String> read(Network network, List<String> names) {
    Map<String, Integer> anyRanks = new HashMap<>();
    names.forEach(name -> anyRanks.put(name, 0));
    return NetworkAccess.NETWORKS.inputUses(network.layer(), anyRanks).entrySet().stream()
        .filter(input -> input.getValue().kind() != InputUse.Kind.UNUSED)
        .map(Map.Entry::getKey)
        .collect(Collectors.toSet());
  }

  @Override
  public boolean isNull(InternalRow row, int ordinal) {
    return row.isNullAt(ordinal)
        || (struct && places.stream().anyMatch(row.getStruct(ordinal, fields)::isNullAt));
  }

  @Override
  public boolean add(InternalRow row, int ordinal) {
    InternalRow holder = struct ? row.getStruct(ordinal, fields) : row;
    int first = struct ? 0 : ordinal;
    long[][] own = new long[encoders.size()][];
    Arrays.setAll(own, i -> encoders.get(i).shape(holder, first + places.get(i)));
    CellEncoder.requireWeightForEachId(encoders, i -> own[i]);
    if (rows.isEmpty()) {
      shapes = own;
      rowBytes = format(own).decodedBytes();
    } else if (!Arrays.deepEquals(own, shapes) && !join(own)) {
      return false;
    }
    long bytes = 0;
    for (int i = 0; i < own.length; i++) {
      bytes += encoders.get(i).bytes(holder, first + places.get(i), own[i]);
    }
    rows.add(
        RowFormat.encode(
            bytes,
            out -> {
              for (int i = 0; i < own.length; i++) {
                encoders.get(i).write(holder, first + places.get(i), own[i], out);
              }
            }));
    return true;
  }

  /** Makes room for a row of another length, unless it differs in other ways too. */
  private boolean join(long[][] own) {
    long[][] joined = new long[own.length][];
    for (int i = 0; i < own.length; i++) {
      RowFormat.Field field = encoders.get(i).field();
      long[] both = field.join(shapes[i], own[i]);
      if (both == null
          || (field.hasSteps() && !mixesLengths && !Arrays.equals(shapes[i], own[i]))) {
        return false;
      }
      joined[i] = both;
    }
    shapes = joined;
    rowBytes = Math.max(rowBytes, format(own).decodedBytes());
    return true;
  }

  private RowFormat format(long[][] rowShapes) {
    return RowFormat.of(encoders.stream().map(CellEncoder::field).toList(), rowShapes);
  }

  @Override
  public long bytes() {
    return rows.size() * rowBytes;
  }

  @Override
  public NamedTensors take() {
    Map<String, Tensor> batch = new LinkedHashMap<>();
    byte[][] held = rows.toArray(byte[][]::new);
    rows.clear();
    format(shapes).decode(held, input -> true, batch);
    // Keep unread fields as empty inputs: which input the first layer gets depends on their number.
    unread.forEach(name -> batch.put(name, Tensor.zeros(held.length, 0)));
    return NamedTensors.of(batch);
  }
}
