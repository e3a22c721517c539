package kindling.spark.cli;

import static java.nio.charset.StandardCharsets.UTF_16;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.DoubleStream;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import kindling.spark.Sessions;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.AfterAll;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import picocli.CommandLine;

class ReadingTest {
  private static final String HEADER = "width,height,label\n";

  /** Row i is i.5, -i and the label i mod 2. */
  private static final String ROWS = rows(0, 12);

  private static final String CLEAN = HEADER + ROWS;

  private static SparkSession spark;
  @TempDir Path folder;

  @BeforeAll
  static void start() {
    spark = Sessions.of("local[2]", Sessions.KRYO);
  }

  @AfterAll
  static void stop() {
    spark.stop();
  }

  private static String rows(int from, int to) {
    return IntStream.range(from, to)
        .mapToObj(i -> i + ".5," + -i + "," + i % 2 + "\n")
        .collect(Collectors.joining());
  }

  private Path file(String text) throws IOException {
    return Files.writeString(folder.resolve("my [1], data.csv"), text);
  }

  private static List<Chunk> read(Path path, String... options) {
    Source source =
        new DataFiles(JavaSparkContext.fromSparkContext(spark.sparkContext()), path.toString());
    CsvOptions csv = CommandLine.populateCommand(new CsvOptions(), options);
    return source.chunks(HeaderSearch.layout(source, "label", csv)).collect();
  }

  private static double[] features(List<Chunk> chunks) {
    chunks.forEach(chunk -> assertEquals(null, chunk.tally().problem()));
    return chunks.stream().flatMapToDouble(chunk -> Arrays.stream(chunk.features())).toArray();
  }

  private static void assertRows(int count, List<Chunk> chunks) {
    assertArrayEquals(
        IntStream.range(0, count)
            .boxed()
            .flatMapToDouble(i -> DoubleStream.of(i + 0.5, -i))
            .toArray(),
        features(chunks));
    assertArrayEquals(
        IntStream.range(0, count).map(i -> i % 2).toArray(),
        chunks.stream().flatMapToInt(chunk -> Arrays.stream(chunk.labels())).toArray());
  }

  static Stream<String> savedFiles() {
    return Stream.of(
        CLEAN.strip(),
        "\uFEFF" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace('\n', '\r'),
        CLEAN.replace(',', '\t'),
        CLEAN.replace(',', ';').replace('.', ','),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",\n"),
        CLEAN.replaceAll("[^,\n]+", "\"$0\"").replace('.', ','),
        "\n" + CLEAN.replace("\n", "\n  \n,,\n"),
        "Measured in May, by label\nColumn:,label\n\n" + CLEAN,
        "sep=;\n" + CLEAN.replace(',', ';'),
        "# of `cm`,Height.in cm;x,LABEL \n" + ROWS,
        CLEAN.replaceAll("(?m)^(.*),(.*)$", "$2,$1"));
  }

  @ParameterizedTest
  @MethodSource("savedFiles")
  void fileAsUsersSaveItGivesTheCleanRows(String text) throws IOException {
    assertRows(12, read(file(text)));
  }

  static Stream<Arguments> mistakes() {
    String semicolons = "width;label\n" + "1;0\n".repeat(12);
    return Stream.of(
        arguments("", "is empty"),
        arguments("\n \n", "is empty"),
        arguments(HEADER, "has 0 rows"),
        arguments(HEADER + rows(0, 9), "has 9 rows"),
        arguments(ROWS, "has no header"),
        arguments("a;b;class\n1,5;2,5;0\n", "give --label one of \"a\", \"b\", \"class\""),
        arguments("a b label\n1 2 0\n", "give --separator"),
        arguments("a,a,label\n" + ROWS, "two columns are called \"a\""),
        arguments("a,Label,LABEL\n" + ROWS, "could be any of \"Label\", \"LABEL\""),
        arguments(",a,label\n" + ROWS, "line 2: column 1 holds \"0.5\" but has no name"),
        arguments("1,2,0\n" + CLEAN, "line 1: a row of numbers stands above the header"),
        arguments(CLEAN + "1,2,\n", "so \"label\" is empty"),
        arguments(CLEAN + "1,2,0.5\n", "line 14: column \"label\" holds \"0.5\""),
        arguments(CLEAN + "1,2,-1\n", "holds \"-1\", but a label is a whole number"),
        arguments(CLEAN + "1,2,10000\n", "from 0 to 9999"),
        arguments(CLEAN + "1,2,cat\n", "column \"label\" holds \"cat\""),
        arguments(CLEAN.replace(",1\n", ",0\n"), "is 0 in every training row"),
        arguments(CLEAN + "\n1,NaN,0\n", "line 15: column \"height\" holds \"NaN\""),
        arguments(CLEAN + "1,3d,0\n", "holds \"3d\""),
        arguments(CLEAN + "#N/A,3,0\n", "holds \"#N/A\""),
        arguments(CLEAN + "1,1e999,0\n", "too large"),
        arguments(CLEAN + "1,,0\n", "column \"height\" is empty"),
        arguments(CLEAN + "1,0\n", "the row has 2 values and the header 3 columns"),
        arguments(CLEAN + "1,2,0,4\n", "the row has 4 values and the header 3 columns"),
        arguments(CLEAN + "\"1,234\",2,0\n", "remove thousands separators"),
        arguments(semicolons + "1.234;1\n", "for a fraction give --decimal point"),
        arguments(semicolons + "0,5;1\n1.234;1\n", "read with a decimal comma"),
        arguments("a,".repeat(20_001) + "label\n", "more than 20,000 columns"),
        arguments("a".repeat(1 << 20) + CLEAN, "within the first 1 MiB"));
  }

  @ParameterizedTest(name = "{1}")
  @MethodSource("mistakes")
  void mistakeIsNamed(String text, String message) throws IOException {
    Run.of("train", "--data", file(text)).assertRefused(message);
    assertTrue(spark.sparkContext().getPersistentRDDs().isEmpty());
    assertFalse(spark.sparkContext().isStopped());
  }

  @Test
  void missingFileAndOtherEncodingAreNamed() throws IOException {
    Path path = folder.resolve("data.csv");
    Run.of("train", "--data", path).assertRefused(path + ": no such file");
    Run.of("train", "--data", Files.writeString(path, CLEAN, UTF_16)).assertRefused("not UTF-8");
  }

  @Test
  void optionsSettleWhatTheFileLeavesOpen() throws IOException {
    Path path = file("1 0\nwidth label\n1,234 0\n");
    assertArrayEquals(
        new double[] {1.234},
        features(read(path, "--separator", " ", "--decimal", "comma", "--skip-lines", "1")));
  }

  @Test
  void folderIsReadInTheOrderOfNamesWhateverTheSizes() throws IOException {
    Files.writeString(folder.resolve("a.csv"), HEADER + rows(0, 2));
    Files.writeString(folder.resolve("b.csv"), HEADER);
    try (OutputStream out = new GZIPOutputStream(Files.newOutputStream(folder.resolve("c.gz")))) {
      out.write((HEADER + rows(2, 30)).getBytes(UTF_8));
    }
    Files.writeString(folder.resolve("_SUCCESS"), "{}");
    assertRows(30, read(folder));

    Files.writeString(folder.resolve("d.csv"), "height,width,label\n" + ROWS);
    Run.of("train", "--data", folder).assertRefused("d.csv, line 1: every file needs the first");
  }

  @Test
  void splitFileKeepsItsRowsAndLineNumbers() throws IOException {
    String text = HEADER + rows(0, 90_000);
    List<Chunk> chunks = read(file(text));
    assertEquals(2, chunks.stream().filter(chunk -> chunk.start() == 0).count());
    assertRows(90_000, chunks);
    Run.of("train", "--data", file(text + "1,x,0\n")).assertRefused("line 90002: column");
  }
}
