package kindling.spark.internal.rows;

import java.io.Serializable;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.DoubleStream;
import kindling.DType;
import kindling.DataException;
import kindling.Layout;
import kindling.nn.NamedTensors;
import kindling.nn.StringIds;
import kindling.nn.internal.BagInput;
import kindling.nn.internal.layers.WholeNumbers;
import kindling.train.internal.Finite;
import kindling.train.internal.Objective;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.sql.catalyst.InternalRow;
import org.apache.spark.sql.catalyst.expressions.SpecializedGetters;
import org.apache.spark.sql.catalyst.util.ArrayData;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.DecimalType;
import org.apache.spark.sql.types.StringType;
import org.apache.spark.sql.types.StructField;
import org.jspecify.annotations.Nullable;

/**
 * Checks one column's values and writes them in {@link RowFormat}. A problem is a DataException.
 */
public final class CellEncoder implements Serializable {
  private static final long serialVersionUID = 1;

  // Spark stores a vector as (type, size, indices, values); type 0 is sparse.
  private static final int VECTOR_FIELDS = 4;
  private static final int SIZE = 1;
  private static final int INDICES = 2;
  private static final int VALUES = 3;

  private enum Element {
    BOOLEAN,
    BYTE,
    SHORT,
    INT,
    LONG,
    FLOAT,
    DOUBLE,
    DECIMAL,
    STRING
  }

  private final RowFormat.Field field;
  private final boolean weights;
  private final boolean vector;
  private final int rank;
  private final DataType type;
  private final Element element;

  /** Null unless a bag or a sparse linear layer reads the column. */
  private final @Nullable Bag bag;

  /**
   * @param vectorSize above zero if cells are written as pairs of an index and a value
   * @param ids for a bag's weights, the input with its ids
   */
  private record Bag(long vectorSize, @Nullable String ids) implements Serializable {}

  /** {@code floating} is the precision in which the network takes this input. */
  public CellEncoder(String input, StructField column, DType floating) {
    this(input, column, floating, false);
  }

  /** With {@code takesStrings}, a string is written as its id from {@link StringIds}. */
  public CellEncoder(String input, StructField column, DType floating, boolean takesStrings) {
    weights = input.equals(NamedTensors.EXAMPLE_WEIGHT);
    DataType inner = column.dataType();
    vector =
        inner.equals(SQLDataTypes.VectorType())
            || inner instanceof org.apache.spark.mllib.linalg.VectorUDT;
    int depth = 0;
    for (; inner instanceof ArrayType array; depth++) {
      inner = array.elementType();
    }
    rank = vector ? 1 : depth;
    type = vector ? DataTypes.DoubleType : inner;
    element = takesStrings && type instanceof StringType ? Element.STRING : element(column, type);
    DType dtype =
        switch (element) {
          case BOOLEAN -> DType.BOOL;
          case BYTE, SHORT, INT -> DType.I32;
          case LONG, STRING -> DType.I64;
          case FLOAT -> DType.F32;
          case DOUBLE, DECIMAL -> DType.promote(floating, DType.F32);
        };
    field = new RowFormat.Field(input, column.name(), dtype);
    bag = null;
  }

  private CellEncoder(CellEncoder original, RowFormat.Field field, @Nullable Bag bag) {
    this.field = field;
    this.bag = bag;
    weights = original.weights;
    vector = original.vector;
    rank = original.rank;
    type = original.type;
    element = original.element;
  }

  /** Whether the cells are strings, or arrays of them. */
  public static boolean holdsStrings(DataType type) {
    return type instanceof ArrayType array
        ? holdsStrings(array.elementType())
        : type instanceof StringType;
  }

  /** Whether the cells are arrays, which alone can be sequences. */
  public boolean isArray() {
    return !vector && rank > 0;
  }

  /** The same for arrays that may differ in their first size. */
  public CellEncoder padding(RowFormat.Filler filler) {
    return new CellEncoder(
        this, new RowFormat.Field(field.input(), field.column(), field.dtype(), filler, ""), null);
  }

  /** The same, with more to say about rows of unequal length. */
  public CellEncoder advising(String advice) {
    return new CellEncoder(
        this,
        new RowFormat.Field(field.input(), field.column(), field.dtype(), null, advice),
        null);
  }

  public boolean isVector() {
    return vector;
  }

  /**
   * The same for a column that a network reads as bags, if it is of a type that can differ in
   * length. Vectors are then written as their non-zeros, in pairs of an index and a value.
   */
  public CellEncoder asBags(@Nullable BagInput use) {
    if (use instanceof BagInput.SparseVectors vectors) {
      return vector || rank == 2 ? asBags(new Bag(vectors.size(), null), 0) : this;
    }
    if (use == null || !isArray() || element == Element.BOOLEAN) {
      return this;
    }
    return use instanceof BagInput.Weights factors
        ? asBags(new Bag(0, factors.ids()), 0)
        : asBags(new Bag(0, null), BagInput.NO_ID);
  }

  private CellEncoder asBags(Bag kind, long padding) {
    // A float would round the indices of a longer vector.
    DType dtype =
        vector && kind.vectorSize() > WholeNumbers.exactBelow(field.dtype())
            ? DType.F64
            : field.dtype();
    RowFormat.Filler filler = new RowFormat.Filler(padding, RowFormat.Lengths.OF_BAG);
    return new CellEncoder(
        this, new RowFormat.Field(field.input(), field.column(), dtype, filler, ""), kind);
  }

  /**
   * Refuses a row in which a bag has not one weight for each id.
   *
   * @param shapes gives the row's shape for the place of an encoder
   */
  public static void requireWeightForEachId(
      List<CellEncoder> encoders, IntFunction<long[]> shapes) {
    for (int i = 0; i < encoders.size(); i++) {
      Bag bag = encoders.get(i).bag;
      for (int j = 0; bag != null && bag.ids() != null && j < encoders.size(); j++) {
        CellEncoder ids = encoders.get(j);
        if (ids.field.input().equals(bag.ids())
            && ids.rank == 1
            && shapes.apply(i)[0] != shapes.apply(j)[0]) {
          throw new DataException(
              "column \""
                  + encoders.get(i).field.column()
                  + "\" has "
                  + shapes.apply(i)[0]
                  + " weights, and column \""
                  + ids.field.column()
                  + "\" has "
                  + shapes.apply(j)[0]
                  + " ids; each id needs one");
        }
      }
    }
  }

  /** A vector's non-zeros: an index and its value, then the next. It must have the given size. */
  public double[] nonzeros(InternalRow row, int ordinal, long size) {
    requirePresent(row, ordinal);
    InternalRow struct = row.getStruct(ordinal, VECTOR_FIELDS);
    if (size(struct) != size) {
      throw new DataException(
          "column \""
              + field.column()
              + "\" holds a vector of size "
              + size(struct)
              + ", and sparseLinear has "
              + size
              + " inputs");
    }
    ArrayData values = struct.getArray(VALUES);
    ArrayData indices = isSparse(struct) ? struct.getArray(INDICES) : null;
    DoubleStream.Builder pairs = DoubleStream.builder();
    for (int i = 0; i < values.numElements(); i++) {
      double value = values.getDouble(i);
      if (value != 0) {
        int index = indices == null ? i : indices.getInt(i);
        requireFinite(value, index);
        pairs.add(index).add(value);
      }
    }
    return pairs.build().toArray();
  }

  private static int size(InternalRow vector) {
    return isSparse(vector) ? vector.getInt(SIZE) : vector.getArray(VALUES).numElements();
  }

  /** A cell's one number, or NaN if it is null or holds anything else. */
  public double number(InternalRow row, int ordinal) {
    return rank == 0 && !row.isNullAt(ordinal) && row.get(ordinal, type) instanceof Number number
        ? number.doubleValue()
        : Double.NaN;
  }

  private static Element element(StructField column, DataType type) {
    return switch (type instanceof DecimalType ? "decimal" : type.typeName()) {
      case "boolean" -> Element.BOOLEAN;
      case "byte" -> Element.BYTE;
      case "short" -> Element.SHORT;
      case "integer" -> Element.INT;
      case "long" -> Element.LONG;
      case "float" -> Element.FLOAT;
      case "double" -> Element.DOUBLE;
      case "decimal" -> Element.DECIMAL;
      default ->
          throw new DataException(
              "column \""
                  + column.name()
                  + "\" is "
                  + column.dataType().simpleString()
                  + "; it must be a number, an ML vector or an array of numbers"
                  + (type instanceof StringType ? ", unless only hashedEmbedding reads it" : ""));
    };
  }

  public RowFormat.Field field() {
    return field;
  }

  /** How many axes a cell has. */
  public int rank() {
    return rank;
  }

  /** For nested arrays, the sizes along the first element of each. */
  public long[] shape(InternalRow row, int ordinal) {
    requirePresent(row, ordinal);
    if (vector) {
      return bag == null
          ? new long[] {size(row.getStruct(ordinal, VECTOR_FIELDS))}
          : new long[] {nonzeros(row, ordinal, bag.vectorSize()).length / 2, 2};
    }
    if (bag != null && bag.vectorSize() > 0 && row.getArray(ordinal).numElements() == 0) {
      return new long[] {0, 2};
    }
    long[] shape = new long[rank];
    SpecializedGetters holder = row;
    for (int axis = 0, at = ordinal; axis < rank; axis++, at = 0) {
      requirePresent(holder, at);
      ArrayData array = holder.getArray(at);
      shape[axis] = array.numElements();
      if (shape[axis] == 0) {
        break;
      }
      holder = array;
    }
    return shape;
  }

  /** How much {@link #write} will write, for a cell that must have the expected shape. */
  public long bytes(InternalRow row, int ordinal, long[] expected) {
    long[] shape = shape(row, ordinal);
    if (!Arrays.equals(shape, expected)) {
      throw new DataException(field.mismatch(expected, shape));
    }
    if (vector && bag == null && isSparse(row.getStruct(ordinal, VECTOR_FIELDS))) {
      long stored = row.getStruct(ordinal, VECTOR_FIELDS).getArray(VALUES).numElements();
      return Integer.BYTES + stored * (Integer.BYTES + field.dtype().bytes());
    }
    return Integer.BYTES + Layout.of(shape).count() * field.dtype().bytes();
  }

  public void write(InternalRow row, int ordinal, long[] shape, ByteBuffer out) {
    if (vector && bag != null) {
      out.putInt(field.header(shape));
      for (double number : nonzeros(row, ordinal, bag.vectorSize())) {
        writeReal(number, -1, out);
      }
    } else if (vector) {
      writeVector(row.getStruct(ordinal, VECTOR_FIELDS), out);
    } else if (rank == 0) {
      writeNumber(row, ordinal, -1, out.putInt(RowFormat.DENSE));
    } else {
      writeArray(row.getArray(ordinal), shape, 0, 0, out.putInt(field.header(shape)));
    }
  }

  private static boolean isSparse(InternalRow struct) {
    return struct.getByte(0) == 0;
  }

  private void writeVector(InternalRow struct, ByteBuffer out) {
    double[] values = struct.getArray(VALUES).toDoubleArray();
    int[] indices = isSparse(struct) ? struct.getArray(INDICES).toIntArray() : null;
    out.putInt(indices == null ? RowFormat.DENSE : indices.length);
    for (int i = 0; indices != null && i < indices.length; i++) {
      out.putInt(indices[i]);
    }
    for (int i = 0; i < values.length; i++) {
      writeReal(values[i], indices == null ? i : indices[i], out);
    }
  }

  private void writeArray(ArrayData array, long[] shape, int axis, long first, ByteBuffer out) {
    int length = array.numElements();
    if (length != shape[axis]) {
      throw new DataException(
          "column \""
              + field.column()
              + "\" is ragged: it holds arrays of "
              + shape[axis]
              + " and of "
              + length
              + " values");
    }
    for (int i = 0; i < length; i++) {
      requirePresent(array, i);
      if (axis == rank - 1) {
        writeNumber(array, i, first * length + i, out);
      } else {
        writeArray(array.getArray(i), shape, axis + 1, first * length + i, out);
      }
    }
  }

  private void writeNumber(SpecializedGetters holder, int at, long index, ByteBuffer out) {
    switch (element) {
      case BOOLEAN -> out.put((byte) (holder.getBoolean(at) ? 1 : 0));
      case BYTE -> writeWhole(holder.getByte(at), out);
      case SHORT -> writeWhole(holder.getShort(at), out);
      case INT -> writeWhole(holder.getInt(at), out);
      case LONG -> writeWhole(holder.getLong(at), out);
      case STRING -> out.putLong(StringIds.ofUtf8(holder.getUTF8String(at).getBytes()));
      case FLOAT -> writeReal(holder.getFloat(at), index, out);
      case DOUBLE -> writeReal(holder.getDouble(at), index, out);
      case DECIMAL -> {
        DecimalType decimal = (DecimalType) type;
        writeReal(
            holder.getDecimal(at, decimal.precision(), decimal.scale()).toDouble(), index, out);
      }
    }
  }

  private void writeWhole(long value, ByteBuffer out) {
    refuseNegativeWeight((double) value);
    if (field.dtype() == DType.I64) {
      out.putLong(value);
    } else {
      out.putInt((int) value);
    }
  }

  private void refuseNegativeWeight(double value) {
    if (value < 0 && weights) {
      throw new DataException(Objective.negativeWeight(field.column(), value));
    }
  }

  private void requireFinite(double value, long index) {
    boolean wide = field.dtype() == DType.F64;
    if (!(wide ? Double.isFinite(value) : Float.isFinite((float) value))) {
      throw new DataException(Finite.problem(field.column(), value, index, field.dtype()));
    }
  }

  private void writeReal(double value, long index, ByteBuffer out) {
    requireFinite(value, index);
    refuseNegativeWeight(value);
    if (field.dtype() == DType.F64) {
      out.putDouble(value);
    } else {
      out.putFloat((float) value);
    }
  }

  private void requirePresent(SpecializedGetters holder, int at) {
    if (holder.isNullAt(at)) {
      throw new DataException(
          "column \""
              + field.column()
              + "\" holds null"
              + (holder instanceof ArrayData ? " at index " + at : "")
              + "; drop such rows or fill them in");
    }
  }
}
