package kindling.spark.cli;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Spliterators;
import java.util.stream.StreamSupport;
import kindling.DataException;
import kindling.nn.NamedTensors;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.RowFactory;
import org.apache.spark.sql.SparkSession;
import org.apache.spark.sql.types.DataTypes;
import org.apache.spark.sql.types.StructType;
import org.apache.spark.storage.StorageLevel;

/** A source's rows, checked and cached on the executors, as training rows and held-out rows. */
final class Table implements AutoCloseable {
  /** The fewest that leave two to hold out. */
  private static final int MIN_ROWS = 10;

  private final JavaRDD<Chunk> chunks;
  private final int width;

  /** The position in the table of each partition's first row. */
  private final long[] starts;

  private final int outputs;
  private final HoldOut holdOut;

  private Table(String name, JavaRDD<Chunk> chunks, int width, long seed) {
    this.chunks = chunks;
    this.width = width;
    List<Chunk.Tally> tallies = chunks.mapPartitions(Table::lastTally).collect();
    starts = new long[tallies.size()];
    long rows = 0;
    long line = 0;
    int largestLabel = 0;
    for (int partition = 0; partition < tallies.size(); partition++) {
      Chunk.Tally tally = tallies.get(partition);
      boolean sameFile = partition > 0 && tallies.get(partition - 1).file().equals(tally.file());
      line = (sameFile ? line : 0) + tally.lines();
      if (tally.problem() != null) {
        throw new DataException(tally.file() + ", line " + line + ": " + tally.problem());
      }
      starts[partition] = rows;
      rows += tally.rows();
      largestLabel = Math.max(largestLabel, tally.largestLabel());
    }
    if (rows < MIN_ROWS) {
      throw new DataException(
          name
              + " has "
              + Wording.counted(rows, "row")
              + "; to train and hold some out takes at least "
              + MIN_ROWS);
    }
    outputs = largestLabel + 1;
    holdOut = HoldOut.of(seed, rows);
  }

  /** Reads every row, in one job, and throws for the first bad one. */
  static Table read(Source source, CsvLayout layout, long seed) {
    JavaRDD<Chunk> chunks = source.chunks(layout).persist(StorageLevel.MEMORY_AND_DISK());
    try {
      return new Table(source.name(), chunks, layout.featureNames().size(), seed);
    } catch (Exception e) {
      chunks.unpersist(false);
      throw e;
    }
  }

  private static Iterator<Chunk.Tally> lastTally(Iterator<Chunk> partition) {
    Chunk last = partition.next();
    while (partition.hasNext()) {
      last = partition.next();
    }
    return List.of(last.tally()).iterator();
  }

  long rows() {
    return holdOut.rows();
  }

  long heldOutRows() {
    return holdOut.count();
  }

  int width() {
    return width;
  }

  /** One more than the largest label. */
  int outputs() {
    return outputs;
  }

  JavaRDD<Chunk> training() {
    return side(chunks, starts, holdOut, width, false);
  }

  JavaRDD<Chunk> heldOut() {
    return side(chunks, starts, holdOut, width, true);
  }

  private static JavaRDD<Chunk> side(
      JavaRDD<Chunk> chunks, long[] starts, HoldOut holdOut, int width, boolean heldOut) {
    return chunks.mapPartitionsWithIndex(
        (partition, all) ->
            StreamSupport.stream(Spliterators.spliteratorUnknownSize(all, 0), false)
                .map(
                    chunk -> {
                      long start = starts[partition] + chunk.start();
                      return chunk.filter(width, row -> holdOut.contains(start + row) == heldOut);
                    })
                .filter(chunk -> chunk.rows() > 0)
                .iterator(),
        false);
  }

  /** The training rows, under fixed column names: the user's never reach Spark SQL. */
  Dataset<Row> trainingFrame(SparkSession spark) {
    StructType schema =
        new StructType()
            .add(
                NamedTensors.FEATURES,
                DataTypes.createArrayType(DataTypes.DoubleType, false),
                false)
            .add(NamedTensors.LABEL, DataTypes.IntegerType, false);
    return spark.createDataFrame(training().flatMap(Table::rowsOf), schema);
  }

  private static Iterator<Row> rowsOf(Chunk chunk) {
    int width = chunk.features().length / chunk.rows();
    List<Row> rows = new ArrayList<>();
    for (int row = 0; row < chunk.rows(); row++) {
      double[] features = Arrays.copyOfRange(chunk.features(), row * width, (row + 1) * width);
      rows.add(RowFactory.create(features, chunk.labels()[row]));
    }
    return rows.iterator();
  }

  @Override
  public void close() {
    if (!chunks.context().isStopped()) {
      chunks.unpersist(false);
    }
  }
}
