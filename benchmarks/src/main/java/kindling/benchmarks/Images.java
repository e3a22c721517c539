package kindling.benchmarks;

import java.io.DataInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import java.util.zip.GZIPInputStream;
import kindling.DType;
import kindling.DataException;
import kindling.FormatException;
import kindling.nn.Network;
import kindling.spark.tensor.DistributedTensor;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.ml.linalg.SQLDataTypes;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;

/** One split of Fashion-MNIST: a row of U8 pixels and a U8 label for each image. */
record Images(Tensor pixels, Tensor labels) {
  private static final int UNSIGNED_BYTES = 0x0800;
  private static final int BLOCK_ROWS = 1000;
  private static final double WHITE = 255;

  static Images read(Path folder, String split) {
    Tensor pixels = idx(folder.resolve(split + "-images-idx3-ubyte.gz"), 3).flatten(1);
    Tensor labels = idx(folder.resolve(split + "-labels-idx1-ubyte.gz"), 1);
    if (pixels.size(0) != labels.size(0)) {
      throw new DataException(
          folder
              + " has "
              + pixels.size(0)
              + " "
              + split
              + " images and "
              + labels.size(0)
              + " labels");
    }
    return new Images(pixels, labels);
  }

  private static Tensor idx(Path file, int rank) {
    if (!Files.isRegularFile(file)) {
      throw new DataException(
          "found no " + file + "; install Debian's dataset-fashion-mnist, or give --data DIR");
    }
    try (DataInputStream in =
        new DataInputStream(new GZIPInputStream(Files.newInputStream(file), 1 << 16))) {
      if (in.readInt() != UNSIGNED_BYTES + rank) {
        throw new FormatException(file + " is not an IDX file of bytes in " + rank + " dimensions");
      }
      long[] shape = new long[rank];
      for (int axis = 0; axis < rank; axis++) {
        shape[axis] = in.readInt();
      }
      return Tensor.of(in.readAllBytes(), shape);
    } catch (IOException e) {
      throw new FormatException(file + " is not a whole gzip file: " + e, e);
    }
  }

  /** Columns {@code features}, a vector of values from 0 to 1, and {@code label}. */
  Dataset<Row> frame(SparkSession spark) {
    Tensor table = Tensor.cat(List.of(labels.unsqueeze(1), pixels), 1);
    JavaRDD<Row> rows =
        DistributedTensor.of(spark, table, BLOCK_ROWS, table.size(1))
            .blocks()
            .values()
            .flatMap(
                block ->
                    LongStream.range(0, block.size(0))
                        .mapToObj(i -> row(block.select(0, i).toDoubleArray()))
                        .iterator());
    return spark.createDataFrame(
        rows,
        new StructType()
            .add("features", SQLDataTypes.VectorType())
            .add("label", DataTypes.IntegerType));
  }

  private static Row row(double[] labelAndPixels) {
    double[] features = new double[labelAndPixels.length - 1];
    Arrays.setAll(features, i -> labelAndPixels[i + 1] / WHITE);
    return RowFactory.create(Vectors.dense(features), (int) labelAndPixels[0]);
  }

  double accuracy(Network network) {
    Tensor predicted = network.predict(pixels.to(DType.F32).div(WHITE)).argmax(1);
    return predicted.eq(labels).to(DType.F64).mean().item();
  }
}
