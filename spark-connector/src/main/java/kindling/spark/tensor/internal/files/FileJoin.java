package kindling.spark.tensor.internal.files;

import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import kindling.spark.internal.JobErrors;
import kindling.spark.io.internal.SparkPath;
import org.apache.hadoop.fs.CommonPathCapabilities;
import org.apache.hadoop.fs.Path;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.slf4j.LoggerFactory;

/** Joins files of one folder into a new one there. No byte passes through the driver. */
final class FileJoin {
  private FileJoin() {}

  /** By the file system itself where it can, as HDFS does, and otherwise by one task. */
  static SparkPath join(SparkSession spark, SparkPath folder, String first, List<String> rest)
      throws IOException {
    String[] names = Stream.concat(Stream.of(first), rest.stream()).toArray(String[]::new);
    if (folder.files().hasPathCapability(folder.path(), CommonPathCapabilities.FS_CONCAT)) {
      SparkPath joined = newFile(folder);
      Path[] sources = Stream.of(names).map(name -> folder.child(name).path()).toArray(Path[]::new);
      folder.files().create(joined.path(), false).close();
      try {
        folder.files().concat(joined.path(), sources);
        return joined;
      } catch (IOException | UnsupportedOperationException | IllegalArgumentException e) {
        // HDFS refuses in an encryption zone, for example.
        LoggerFactory.getLogger(FileJoin.class).info("A task copies the parts in {}", folder, e);
      }
    }
    SharedPath shared = new SharedPath(spark, folder);
    return folder.child(
        JobErrors.during(
            "joining the parts in " + folder,
            () ->
                JavaSparkContext.fromSparkContext(spark.sparkContext())
                    .parallelize(List.of(0), 1)
                    .map(only -> copy(shared.open(), names))
                    .collect()
                    .get(0)));
  }

  private static String copy(SparkPath folder, String[] names) throws IOException {
    Path joined = newFile(folder).path();
    try (OutputStream out = folder.files().create(joined, false)) {
      for (String name : names) {
        try (InputStream in = folder.files().open(folder.child(name).path())) {
          in.transferTo(out);
        }
      }
    }
    return joined.getName();
  }

  private static SparkPath newFile(SparkPath folder) {
    return folder.child("joined-" + UUID.randomUUID());
  }
}
