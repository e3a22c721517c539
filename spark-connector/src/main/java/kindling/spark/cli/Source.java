package kindling.spark.cli;

import java.util.List;
import org.apache.spark.api.java.JavaRDD;

/** Lines of CSV, in an order that does not depend on the cluster. */
sealed interface Source permits Digits, DataFiles {
  /** What the summary calls it. */
  String name();

  /** What messages call the file that {@link #head} is from. */
  String firstFile();

  /** The first lines, read on the driver. */
  List<String> head();

  /** All rows, parsed on the executors. Each partition is a run of one file's lines. */
  JavaRDD<Chunk> chunks(CsvLayout layout);
}
