package kindling.examples;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonObject;
import java.io.ByteArrayOutputStream;
import java.io.DataOutputStream;
import java.io.File;
import java.io.IOException;
import java.io.PrintStream;
import java.net.URI;
import java.nio.charset.StandardCharsets;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.GZIPOutputStream;
import kindling.nn.Layers;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Preparation;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;
import org.slf4j.Logger;

/** Runs each example in its quick mode, with the settings that spark-submit would give it. */
@Timeout(180)
class ExamplesTest {
  @TempDir Path folder;

  @BeforeAll
  static void submit() {
    Map.of(
            "spark.master",
            "local[2]",
            "spark.ui.enabled",
            "false",
            "spark.driver.host",
            "127.0.0.1")
        .forEach(System::setProperty);
  }

  private static String printed(Executable program) throws Throwable {
    PrintStream before = System.out;
    ByteArrayOutputStream out = new ByteArrayOutputStream();
    System.setOut(new PrintStream(out, true, StandardCharsets.UTF_8));
    try {
      program.execute();
    } finally {
      System.setOut(before);
    }
    return out.toString(StandardCharsets.UTF_8).strip();
  }

  private static double[] numbers(String text) {
    return java.util.regex.Pattern.compile("-?\\d[\\d.E-]*")
        .matcher(text)
        .results()
        .mapToDouble(found -> Double.parseDouble(found.group()))
        .toArray();
  }

  private static double accuracy(String printed) {
    return numbers(printed.substring(printed.indexOf("test accuracy")))[0];
  }

  private String path(String name) {
    return folder.resolve(name).toString();
  }

  private void idx(String name, java.util.function.IntUnaryOperator value, int... shape)
      throws IOException {
    try (DataOutputStream out =
        new DataOutputStream(new GZIPOutputStream(Files.newOutputStream(folder.resolve(name))))) {
      out.writeInt(0x800 + shape.length);
      for (int size : shape) {
        out.writeInt(size);
      }
      byte[] values = new byte[Arrays.stream(shape).reduce(1, Math::multiplyExact)];
      IntStream.range(0, values.length).forEach(i -> values[i] = (byte) value.applyAsInt(i));
      out.write(values);
    }
  }

  @Test
  void theCnnLearnsWhereABrightLineIs() throws Throwable {
    for (String part : List.of("train", "t10k")) {
      idx(
          part + "-images-idx3-ubyte.gz",
          i -> i % 784 / 28 == 2 * (i / 784 % 10) ? 255 : 0,
          300,
          28,
          28);
      idx(part + "-labels-idx1-ubyte.gz", i -> i % 10, 300);
    }
    assertTrue(
        accuracy(
                printed(
                    () ->
                        FashionCnn.main(
                            new String[] {folder.toString(), path("model"), "--quick"})))
            > 0.9);
    assertEquals(8, Network.load(path("model")).parameters().size());
  }

  @Test
  void theTransformerGoesOnWithAPattern() throws Throwable {
    Files.writeString(folder.resolve("text"), "abcd".repeat(100));
    assertEquals(
        "abcd".repeat(18),
        printed(() -> CharTransformer.main(new String[] {path("text"), "--quick"})));
  }

  @Test
  void anItemsNeighboursShareItsGenre() throws Throwable {
    double[] items =
        numbers(printed(() -> TwoTowers.main(new String[] {path("items"), "--quick"})));
    assertArrayEquals(
        new double[] {3, 3, 3, 3, 3, 3}, Arrays.stream(items).map(item -> item % 10).toArray());
    assertTrue(Files.exists(folder.resolve("items/_SUCCESS")));
  }

  @Test
  void theTowersFindTastesThatThePopularItemsMiss() throws Throwable {
    // Each user likes most movies of one of eight genres, and no others.
    Stream<String> ratings =
        IntStream.range(0, 64 * 20).mapToObj(i -> i / 20 + "," + (i % 20 * 8 + i / 20 % 8) + ",5");
    Files.write(
        folder.resolve("ratings.csv"),
        Stream.concat(Stream.of("userId,movieId,rating"), ratings).toList());
    List<double[]> lines =
        printed(() -> MovieLens.main(new String[] {path("ratings.csv"), "--quick"}))
            .lines()
            .map(ExamplesTest::numbers)
            .toList();
    assertTrue(lines.get(0)[1] < 0.5, "most popular");
    assertTrue(lines.get(2)[1] > 0.9, "two towers");
  }

  @Test
  void theCustomModelFindsItsWeightsAgain() throws Throwable {
    assertArrayEquals(
        new double[] {0.2, 0.5, -0.3, 0},
        numbers(printed(() -> CustomModel.main(new String[] {"--quick"}))),
        0.01);
  }

  @Test
  void pytorchsWeightsLearnTheOtherDigits() throws Throwable {
    assertTrue(
        accuracy(
                printed(
                    () ->
                        FineTune.main(
                            new String[] {"digits-0-to-4.safetensors", path("model"), "--quick"})))
            > 0.9);
  }

  @Test
  void aJvmWithoutSparkScoresARow() throws Exception {
    Network net = Network.of(0, Layers.linear(1, 2, false));
    net.loadWeights(Map.of("0.weight", Tensor.of(new float[] {0, 1}, 2, 1)));
    Preparation.Target target =
        new Preparation.Target("size", List.of("small", "large"), List.of(), List.of());
    NetworkAccess.NETWORKS
        .prepared(net, new Preparation(List.of(new Preparation.Numeric("length", 10, 2)), target))
        .save(folder);
    String withoutSpark =
        Stream.of(PlainScoring.class, Network.class, JsonObject.class, Logger.class)
            .map(
                type ->
                    Path.of(
                            URI.create(
                                type.getProtectionDomain()
                                    .getCodeSource()
                                    .getLocation()
                                    .toString()))
                        .toString())
            .collect(Collectors.joining(File.pathSeparator));
    Process java =
        new ProcessBuilder(
                Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                "-cp",
                withoutSpark,
                PlainScoring.class.getName(),
                folder.toString(),
                "length=14")
            .redirectError(ProcessBuilder.Redirect.DISCARD)
            .start();
    assertTrue(
        new String(java.getInputStream().readAllBytes(), StandardCharsets.UTF_8)
            .startsWith("large {small=0.119"));
  }
}
