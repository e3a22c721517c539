package kindling.spark.table.read;

import java.io.Serializable;
import java.util.Iterator;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.DataException;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.util.TaskCompletionListener;
import org.jspecify.annotations.Nullable;

/**
 * Text files, each read from top to bottom by one task. Spark SQL's text readers will not do: they
 * order splits by size, know no line numbers, and replace bytes that they cannot decode.
 */
record TextFiles(JavaSparkContext context, String name, List<DataFile> files, String encoding) {
  private static final int TASKS_PER_SLOT = 4;

  /** A first pass over files, which checks their rows and collects what a reader needs to know. */
  interface Scan<S extends Scan<S>> extends Serializable {
    /** Throws a DataException at the first malformed row. */
    void read(LineReader lines);

    void add(S later);
  }

  interface ScanFactory<S> extends Supplier<S>, Serializable {}

  /** Gives a file's rows one by one, and then null. */
  interface Cursor {
    Object @Nullable [] next();
  }

  interface Parser extends Function<LineReader, Cursor>, Serializable {}

  LineReader first() {
    return files.get(0).lines(encoding);
  }

  /**
   * Runs a scan over all files. A task returns a DataException's message and does not throw it, so
   * Spark does not retry the task, and the error reported is the first in the files' order.
   */
  <S extends Scan<S>> S scan(ScanFactory<S> start) {
    List<DataFile> inputs = files;
    String charset = encoding;
    List<Object> results =
        indexes()
            .<Object>mapPartitions(
                part -> {
                  S scan = start.get();
                  while (part.hasNext()) {
                    try (LineReader lines = inputs.get(part.next()).lines(charset)) {
                      scan.read(lines);
                    } catch (DataException e) {
                      return List.<Object>of(String.valueOf(e.getMessage())).iterator();
                    }
                  }
                  return List.<Object>of(scan).iterator();
                })
            .collect();
    S all = start.get();
    for (Object result : results) {
      if (result instanceof String refusal) {
        throw new DataException(refusal);
      }
      @SuppressWarnings("unchecked") // Any result but a String was made by start.
      S part = (S) result;
      all.add(part);
    }
    return all;
  }

  JavaRDD<Object[]> rows(Parser parser) {
    List<DataFile> inputs = files;
    String charset = encoding;
    return indexes().flatMap(index -> rows(inputs.get(index).lines(charset), parser));
  }

  private static Iterator<Object[]> rows(LineReader lines, Parser parser) {
    // A task may stop before the file does.
    TaskContext.get().addTaskCompletionListener((TaskCompletionListener) task -> lines.close());
    Cursor cursor = parser.apply(lines);
    Supplier<Object @Nullable []> next =
        () -> {
          Object[] row = cursor.next();
          if (row == null) {
            lines.close();
          }
          return row;
        };
    return Stream.generate(next).takeWhile(Objects::nonNull).iterator();
  }

  private JavaRDD<Integer> indexes() {
    return context.parallelize(
        IntStream.range(0, files.size()).boxed().toList(),
        Math.min(files.size(), TASKS_PER_SLOT * context.defaultParallelism()));
  }
}
