package kindling.spark.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.FileNotFoundException;
import java.io.IOException;
import java.io.InputStream;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Iterator;
import java.util.List;
import kindling.DataException;
import org.apache.commons.io.input.BOMInputStream;
import org.apache.hadoop.conf.Configuration;
import org.apache.hadoop.fs.FileStatus;
import org.apache.hadoop.fs.FileSystem;
import org.apache.hadoop.fs.Path;
import org.apache.hadoop.io.LongWritable;
import org.apache.hadoop.io.Text;
import org.apache.hadoop.io.compress.CompressionCodec;
import org.apache.hadoop.io.compress.CompressionCodecFactory;
import org.apache.hadoop.mapred.FileInputFormat;
import org.apache.hadoop.mapred.FileSplit;
import org.apache.hadoop.mapred.JobConf;
import org.apache.hadoop.mapred.TextInputFormat;
import org.apache.spark.api.java.JavaHadoopRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import scala.Tuple2;

/**
 * A file, or a folder's files in the order of their names. Spark SQL's file reader will not do: it
 * orders splits by size, so its order of rows changes with the number of cores.
 */
final class DataFiles implements Source {
  /** The header must end within these, and no split is smaller, so the first split holds it. */
  private static final int HEAD_BYTES = 1 << 20;

  private final JavaSparkContext context;
  private final String location;
  private final boolean folder;
  private final List<Path> files;
  private final List<String> head;

  DataFiles(JavaSparkContext context, String location) {
    this.context = context;
    this.location = location;
    try {
      Path path = new Path(location);
      FileSystem store = path.getFileSystem(context.hadoopConfiguration());
      FileStatus status = store.getFileStatus(path);
      folder = status.isDirectory();
      if (!folder && status.getLen() == 0) {
        // Before it is opened: a pipe has no length either, and may never answer.
        throw new DataException(location + " is empty or a pipe; it needs a header and rows");
      }
      files = folder ? filesIn(store, path) : List.of(status.getPath());
      head = head(files.get(0), context.hadoopConfiguration());
    } catch (FileNotFoundException e) {
      throw new DataException("--data " + location + ": no such file or folder can be read", e);
    } catch (IOException | IllegalArgumentException e) {
      throw new DataException("--data " + location + " cannot be read: " + e.getMessage(), e);
    }
  }

  private List<Path> filesIn(FileSystem store, Path parent) throws IOException {
    List<Path> found = new ArrayList<>();
    for (FileStatus entry : store.listStatus(parent, path -> !path.getName().matches("[._].*"))) {
      if (entry.isDirectory()) {
        throw new DataException(
            location
                + " holds the folder "
                + Wording.quoted(entry.getPath().getName())
                + "; give --data a folder of files only");
      }
      if (entry.getLen() > 0) {
        found.add(entry.getPath());
      }
    }
    if (found.isEmpty()) {
      throw new DataException(location + " holds no file with anything in it");
    }
    found.sort(Comparator.comparing(Path::getName));
    return found;
  }

  private List<String> head(Path file, Configuration conf) throws IOException {
    CompressionCodec codec = new CompressionCodecFactory(conf).getCodec(file);
    try (InputStream raw = file.getFileSystem(conf).open(file);
        InputStream in =
            BOMInputStream.builder()
                .setInputStream(codec == null ? raw : codec.createInputStream(raw))
                .get()) {
      byte[] bytes = in.readNBytes(HEAD_BYTES);
      List<String> lines = new String(bytes, UTF_8).lines().toList();
      if (bytes.length < HEAD_BYTES) {
        return lines;
      }
      if (lines.size() == 1) {
        throw new DataException(firstFile() + ": the header must end within the first 1 MiB");
      }
      return lines.subList(0, lines.size() - 1);
    }
  }

  @Override
  public String name() {
    return location;
  }

  @Override
  public String firstFile() {
    return shown(location, folder, files.get(0));
  }

  private static String shown(String location, boolean folder, Path file) {
    return folder ? location + (location.endsWith("/") ? "" : "/") + file.getName() : location;
  }

  @Override
  public List<String> head() {
    return head;
  }

  @Override
  public JavaRDD<Chunk> chunks(CsvLayout layout) {
    JobConf job = new JobConf(context.hadoopConfiguration());
    FileInputFormat.setInputPaths(job, files.toArray(Path[]::new));
    job.setLong("mapreduce.input.fileinputformat.split.minsize", HEAD_BYTES);
    var lines =
        (JavaHadoopRDD<LongWritable, Text>)
            context.hadoopRDD(
                job, Listed.class, LongWritable.class, Text.class, context.defaultParallelism());
    return chunks(lines, layout, location, folder);
  }

  private static JavaRDD<Chunk> chunks(
      JavaHadoopRDD<LongWritable, Text> lines, CsvLayout layout, String location, boolean folder) {
    return lines.mapPartitionsWithInputSplit(
        (split, records) -> {
          FileSplit part = (FileSplit) split;
          String file = shown(location, folder, part.getPath());
          return new ChunkReader(layout, file, part.getStart() == 0, text(records));
        },
        false);
  }

  private static Iterator<String> text(Iterator<Tuple2<LongWritable, Text>> records) {
    return new Iterator<>() {
      @Override
      public boolean hasNext() {
        return records.hasNext();
      }

      @Override
      public String next() {
        return records.next()._2().toString();
      }
    };
  }

  /** Takes the input paths in their order and as they are spelled, where Hadoop sees patterns. */
  static final class Listed extends TextInputFormat {
    @Override
    protected FileStatus[] listStatus(JobConf job) throws IOException {
      Path[] paths = getInputPaths(job);
      FileStatus[] files = new FileStatus[paths.length];
      for (int i = 0; i < paths.length; i++) {
        files[i] = paths[i].getFileSystem(job).getFileStatus(paths[i]);
      }
      return files;
    }
  }
}
