package kindling.spark.tensor.internal.conversions;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;

import java.util.Arrays;
import kindling.DType;
import kindling.Device;
import kindling.ShapeException;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.operations.Placement;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.mllib.linalg.Matrices;
import org.apache.spark.mllib.linalg.Matrix;
import org.apache.spark.mllib.linalg.Vectors;
import org.apache.spark.mllib.linalg.distributed.BlockMatrix;
import org.apache.spark.mllib.linalg.distributed.IndexedRow;
import org.apache.spark.mllib.linalg.distributed.IndexedRowMatrix;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** Converts between tensors and MLlib's distributed matrices, whose blocks are column-major. */
public final class Mllib {
  private Mllib() {}

  public static DistributedTensor read(SparkSession spark, BlockMatrix matrix) {
    Grid grid =
        Grid.of(
            "of",
            new long[] {matrix.numRows(), matrix.numCols()},
            new long[] {matrix.rowsPerBlock(), matrix.colsPerBlock()});
    return Placement.of(
        spark,
        grid,
        DType.F64,
        Device.CPU,
        true,
        matrix
            .blocks()
            .toJavaRDD()
            .flatMapToPair(
                entry -> {
                  BlockIndex index =
                      BlockIndex.of((Integer) entry._1()._1(), (Integer) entry._1()._2());
                  Matrix block = entry._2();
                  Tensor values =
                      Tensor.wrap(block.toArray(), block.numCols(), block.numRows()).t();
                  return Placement.cut(
                          grid, grid.origin(index), grid.checked("of", index, values, DType.F64))
                      .iterator();
                }));
  }

  public static DistributedTensor read(SparkSession spark, IndexedRowMatrix matrix) {
    Grid grid = Grid.ofRows(new long[] {matrix.numRows(), matrix.numCols()}, DType.F64);
    return Placement.of(
        spark,
        grid,
        DType.F64,
        Device.CPU,
        true,
        matrix
            .rows()
            .toJavaRDD()
            .flatMapToPair(
                row -> {
                  if (row.index() < 0
                      || row.index() >= grid.size(0)
                      || row.vector().size() != grid.size(1)) {
                    throw new ShapeException(
                        "of: row "
                            + row.index()
                            + ", of "
                            + row.vector().size()
                            + " values, does not fit "
                            + Arrays.toString(grid.shape()));
                  }
                  return Placement.cut(
                          grid,
                          new long[] {row.index(), 0},
                          Tensor.wrap(row.vector().toArray()).unsqueeze(0))
                      .iterator();
                }));
  }

  private static void requireMatrix(String operation, DistributedTensor x) {
    if (x.dim() != 2 || x.size(1) > Integer.MAX_VALUE) {
      throw new ShapeException(
          operation
              + ": needs a matrix with fewer than 2^31 columns, not "
              + Arrays.toString(x.shape()));
    }
  }

  public static BlockMatrix toBlockMatrix(DistributedTensor x) {
    requireMatrix("toBlockMatrix", x);
    JavaPairRDD<Tuple2<Object, Object>, Matrix> blocks =
        x.blocks()
            .mapToPair(
                entry -> {
                  Tensor block = entry._2();
                  return new Tuple2<>(
                      new Tuple2<>((int) entry._1().get(0), (int) entry._1().get(1)),
                      Matrices.dense(
                          (int) block.size(0), (int) block.size(1), block.t().toDoubleArray()));
                });
    return new BlockMatrix(
        blocks.rdd(),
        (int) gridOf(x).blockSize(0),
        (int) gridOf(x).blockSize(1),
        x.size(0),
        x.size(1));
  }

  public static IndexedRowMatrix toIndexedRowMatrix(DistributedTensor x) {
    requireMatrix("toIndexedRowMatrix", x);
    return new IndexedRowMatrix(
        Frames.rows(x)
            .map(row -> new IndexedRow(row._1(), Vectors.dense(row._2().toDoubleArray())))
            .rdd()
            .retag(IndexedRow.class),
        x.size(0),
        (int) x.size(1));
  }
}
