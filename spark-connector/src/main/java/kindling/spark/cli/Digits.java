package kindling.spark.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.Objects;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;

/** The digits in the jar. The driver sends them, so no executor needs a file. */
final class Digits implements Source {
  private static final String RESOURCE = "digits.csv";

  private final JavaSparkContext context;
  private final List<String> lines;

  Digits(JavaSparkContext context) throws IOException {
    this.context = context;
    try (InputStream in = Objects.requireNonNull(Digits.class.getResourceAsStream(RESOURCE))) {
      lines = new String(in.readAllBytes(), UTF_8).lines().toList();
    }
  }

  @Override
  public String name() {
    return "the embedded digits";
  }

  @Override
  public String firstFile() {
    return RESOURCE;
  }

  @Override
  public List<String> head() {
    return lines;
  }

  @Override
  public JavaRDD<Chunk> chunks(CsvLayout layout) {
    return context
        .parallelize(lines, 1)
        .mapPartitions(all -> new ChunkReader(layout, RESOURCE, true, all));
  }
}
