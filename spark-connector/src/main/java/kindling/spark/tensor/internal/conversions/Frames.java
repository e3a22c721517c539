package kindling.spark.tensor.internal.conversions;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;

import java.lang.reflect.Array;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.DataException;
import kindling.Device;
import kindling.ShapeException;
import kindling.spark.internal.JobErrors;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.operations.Placement;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.types.ArrayType;
import org.apache.spark.sql.types.DataType;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.NumericType;
import org.apache.spark.sql.types.StructType;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;
import scala.collection.Seq;
import scala.jdk.javaapi.CollectionConverters;

/** Converts between a tensor's rows and a DataFrame's column. */
public final class Frames {
  private Frames() {}

  public static Column column(Dataset<Row> frame, String name) {
    if (Arrays.stream(frame.columns()).noneMatch(name::equalsIgnoreCase)) {
      throw new DataException(
          "there is no column \"" + name + "\"; the frame has " + Arrays.toString(frame.columns()));
    }
    return frame.col("`" + name.replace("`", "``") + "`");
  }

  public static DistributedTensor read(Dataset<Row> frame, String name) {
    Dataset<Row> selected = frame.select(column(frame, name));
    DataType type = selected.schema().fields()[0].dataType();
    DType dtype = dtypeOf(type, name);
    int rank = rankOf(type);
    JavaRDD<Row> rows = selected.javaRDD();
    List<Tuple2<long[], String>> surveys =
        JobErrors.during(
            "ofColumn",
            () ->
                rows.mapPartitions(partition -> List.of(countRows(partition, rank)).iterator())
                    .collect());
    long[] starts = new long[surveys.size() + 1];
    long[] shape = new long[rank + 1];
    for (int partition = 0; partition < surveys.size(); partition++) {
      long[] found = surveys.get(partition)._1();
      long start = starts[partition];
      if (found[0] > 0
          && start > 0
          && !Arrays.equals(found, 1, found.length, shape, 1, shape.length)) {
        throw badRow(
            start,
            name,
            ragged(
                Arrays.copyOfRange(found, 1, found.length),
                Arrays.copyOfRange(shape, 1, shape.length)));
      }
      if (!surveys.get(partition)._2().isEmpty()) {
        throw badRow(start + found[0], name, surveys.get(partition)._2());
      }
      shape = found[0] > 0 ? found.clone() : shape;
      starts[partition + 1] = start + found[0];
    }
    shape[0] = starts[surveys.size()];
    Grid grid = Grid.ofRows(shape, dtype);
    return Placement.of(
        frame.sparkSession(),
        grid,
        dtype,
        Device.CPU,
        false,
        rows.mapPartitionsWithIndex(
                (partition, cells) ->
                    new Boxes(cells, grid, dtype, starts[partition], starts[partition + 1]),
                false)
            .flatMapToPair(List::iterator));
  }

  private static DataException badRow(long row, String column, String problem) {
    return new DataException("row " + (row + 1) + ": column \"" + column + "\" " + problem);
  }

  private static String ragged(long[] found, long[] expected) {
    return "is "
        + Arrays.toString(found)
        + ", and earlier rows are "
        + Arrays.toString(expected)
        + "; pad or drop such rows";
  }

  private static DType dtypeOf(DataType type, String name) {
    if (type instanceof ArrayType array) {
      return dtypeOf(array.elementType(), name);
    }
    if (!(type instanceof NumericType)
        && !type.equals(DataTypes.BooleanType)
        && !type.equals(SQLDataTypes.VectorType())) {
      throw new DataException(
          "column \""
              + name
              + "\" holds "
              + type.simpleString()
              + "; it must hold numbers, ML vectors or arrays of them");
    }
    return switch (type.typeName()) {
      case "boolean" -> DType.BOOL;
      case "byte", "short", "integer" -> DType.I32;
      case "long" -> DType.I64;
      case "float" -> DType.F32;
      default -> DType.F64;
    };
  }

  private static int rankOf(DataType type) {
    return type instanceof ArrayType array
        ? 1 + rankOf(array.elementType())
        : type.equals(SQLDataTypes.VectorType()) ? 1 : 0;
  }

  /** The count of good rows and their shape, and what is wrong with the next row, if anything. */
  private static Tuple2<long[], String> countRows(Iterator<Row> rows, int rank) {
    long[] found = new long[rank + 1];
    for (; rows.hasNext(); found[0]++) {
      long[] shape = new long[rank];
      Arrays.fill(shape, -1);
      String problem = measure(rows.next().get(0), shape, 0);
      Arrays.setAll(shape, axis -> Math.max(0, shape[axis]));
      if (problem == null && found[0] > 0 && !Arrays.equals(shape, 0, rank, found, 1, rank + 1)) {
        problem = ragged(shape, Arrays.copyOfRange(found, 1, rank + 1));
      }
      if (problem != null) {
        return new Tuple2<>(found, problem);
      }
      System.arraycopy(shape, 0, found, 1, rank);
    }
    return new Tuple2<>(found, "");
  }

  private static @Nullable String measure(@Nullable Object cell, long[] shape, int axis) {
    if (cell == null) {
      return "holds a null; drop such rows or fill them in";
    }
    if (axis == shape.length) {
      return null;
    }
    int length = cell instanceof Vector vector ? vector.size() : ((Seq<?>) cell).size();
    if (shape[axis] >= 0 && shape[axis] != length) {
      return "holds arrays of "
          + shape[axis]
          + " and of "
          + length
          + " elements side by side; pad them";
    }
    shape[axis] = length;
    String problem = null;
    if (cell instanceof Seq<?> parts) {
      for (scala.collection.Iterator<?> each = parts.iterator();
          problem == null && each.hasNext(); ) {
        problem = measure(each.next(), shape, axis + 1);
      }
    }
    return problem;
  }

  /** A partition's rows, as many at a time as go into one block. */
  private static final class Boxes implements Iterator<List<Tuple2<BlockIndex, Tensor[]>>> {
    private final Iterator<Row> rows;
    private final Grid grid;
    private final DType dtype;
    private final long end;
    private long next;

    Boxes(Iterator<Row> rows, Grid grid, DType dtype, long start, long end) {
      this.rows = rows;
      this.grid = grid;
      this.dtype = dtype;
      this.next = start;
      this.end = end;
    }

    @Override
    public boolean hasNext() {
      if (rows.hasNext() != next < end) {
        throw changed();
      }
      return next < end;
    }

    private static DataException changed() {
      return new DataException(
          "the frame's rows changed when Spark computed them again; cache or checkpoint it");
    }

    @Override
    public List<Tuple2<BlockIndex, Tensor[]>> next() {
      long count = Math.min(end - next, grid.blockSize(0) - next % grid.blockSize(0));
      // Doubles go as their bits, so that one buffer serves longs too.
      LongStream.Builder words = LongStream.builder();
      for (long row = 0; row < count; row++) {
        if (!rows.hasNext()) {
          throw changed();
        }
        append(rows.next().get(0), words);
      }
      Tensor flat =
          dtype.isFloatingPoint()
              ? Tensor.wrap(words.build().mapToDouble(Double::longBitsToDouble).toArray())
              : Tensor.wrap(words.build().toArray());
      long[] origin = new long[grid.dim()];
      origin[0] = next;
      next += count;
      return Placement.cut(grid, origin, flat.to(dtype).reshape(grid.with(0, count, 1).shape()));
    }

    private void append(Object cell, LongStream.Builder words) {
      if (cell instanceof Vector vector) {
        Arrays.stream(vector.toArray()).mapToLong(Double::doubleToRawLongBits).forEach(words);
      } else if (cell instanceof Seq<?> parts) {
        CollectionConverters.asJava(parts).forEach(part -> append(part, words));
      } else if (cell instanceof Number number) {
        words.add(
            dtype.isFloatingPoint()
                ? Double.doubleToRawLongBits(number.doubleValue())
                : number.longValue());
      } else {
        words.add((Boolean) cell ? 1 : 0);
      }
    }
  }

  public static Dataset<Row> write(
      DistributedTensor x, String indexColumn, String column, boolean vectors) {
    if (vectors ? x.dim() != 2 : x.dim() == 0) {
      throw new ShapeException(
          (vectors
                  ? "toVectorFrame: needs a matrix"
                  : "toFrame: needs a dimension that counts the rows")
              + ", not "
              + Arrays.toString(x.shape()));
    }
    DataType type =
        switch (x.dtype()) {
          case BOOL -> DataTypes.BooleanType;
          case U8, I32 -> DataTypes.IntegerType;
          case U32, I64 -> DataTypes.LongType;
          case F16, BF16, F32 -> DataTypes.FloatType;
          case F64 -> DataTypes.DoubleType;
        };
    for (int axis = 1; axis < x.dim(); axis++) {
      type = DataTypes.createArrayType(type, false);
    }
    StructType schema =
        new StructType()
            .add(indexColumn, DataTypes.LongType, false)
            .add(column, vectors ? SQLDataTypes.VectorType() : type, false);
    return x.sparkSession()
        .createDataFrame(
            rows(x)
                .map(
                    row ->
                        RowFactory.create(
                            row._1(),
                            vectors ? Vectors.dense(row._2().toDoubleArray()) : cell(row._2()))),
            schema);
  }

  /** Each row with its number, in order. Rows with no elements have no blocks, and come too. */
  static JavaRDD<Tuple2<Long, Tensor>> rows(DistributedTensor x) {
    long[] empty = x.numel() == 0 ? Arrays.copyOfRange(x.shape(), 1, x.dim()) : null;
    DType dtype = x.dtype();
    DistributedTensor whole =
        empty == null ? x.inWholeRows() : DistributedTensor.zeros(x.sparkSession(), x.size(0));
    long size = gridOf(whole).blockSize(0);
    return whole
        .blocks()
        .flatMap(
            block ->
                LongStream.range(0, block._2().size(0))
                    .mapToObj(
                        row ->
                            new Tuple2<>(
                                block._1().get(0) * size + row,
                                empty == null
                                    ? block._2().select(0, row)
                                    : Tensor.on(Device.CPU, dtype).zeros(empty)))
                    .iterator());
  }

  private static Object cell(Tensor row) {
    if (row.dim() > 1) {
      return CollectionConverters.asScala(row.unbind(0).stream().map(Frames::cell).toList());
    }
    Object values =
        switch (row.dtype()) {
          case BOOL -> row.toBooleanArray();
          case U8, I32 -> row.toIntArray();
          case U32, I64 -> row.toLongArray();
          case F16, BF16, F32 -> row.toFloatArray();
          case F64 -> row.toDoubleArray();
        };
    return row.dim() == 0 ? Array.get(values, 0) : values;
  }
}
