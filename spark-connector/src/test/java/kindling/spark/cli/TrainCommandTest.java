package kindling.spark.cli;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNotEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.DeviceException;
import kindling.io.internal.Location;
import kindling.nn.Network;
import kindling.nn.TableScorer;
import kindling.onnx.OnnxModel;
import kindling.onnx.internal.proto.GraphProto;
import kindling.onnx.internal.proto.ModelProto;
import kindling.onnx.internal.proto.ModelReader;
import kindling.onnx.internal.proto.ModelWriter;
import kindling.spark.Sessions;
import kindling.spark.io.internal.BucketFileSystem;
import kindling.spark.table.prepare.HoldOutSplit;
import kindling.tensor.Tensor;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TrainCommandTest {
  private static final int ROWS = 203;

  /** A timestamp that tells the classes 1 and 2 apart in part, a constant, noise, and the class. */
  private static final double[][] TABLE = table();

  private static SparkSession spark;
  @TempDir Path folder;

  @BeforeAll
  static void start() {
    spark = Sessions.shared(Sessions.KRYO);
  }

  private static double[][] table() {
    Random random = new Random(1);
    double[][] rows = new double[ROWS][];
    for (int row = 0; row < ROWS; row++) {
      int label = random.nextInt(3) == 0 ? 1 : 2;
      rows[row] =
          new double[] {
            1.7e12 + 2 * label + random.nextGaussian(), 0.1, random.nextDouble(), label
          };
    }
    return rows;
  }

  private Path write(String name, int from, int to) throws IOException {
    Path file = folder.resolve(name);
    Files.createDirectories(file.getParent());
    Stream<String> rows =
        Arrays.stream(TABLE, from, to).map(row -> Arrays.toString(row).replaceAll("[\\[\\]]", ""));
    return Files.write(file, Stream.concat(Stream.of("time,a.b,`x`,label"), rows).toList());
  }

  private static List<double[]> side(boolean heldOut) {
    HoldOutSplit holdOut = HoldOutSplit.of(7, ROWS);
    return IntStream.range(0, ROWS)
        .filter(row -> holdOut.contains(row) == heldOut)
        .mapToObj(row -> TABLE[row])
        .toList();
  }

  @Test
  void anAbsentGpuIsRefusedBeforeTheDataIsLookedFor() {
    String plain =
        assertThrows(DeviceException.class, () -> Tensor.ones(1).to(Device.cuda(99))).getMessage();
    Run run = Run.of("train", "--device", "cuda:99", "--data", folder.resolve("missing.csv"));
    assertEquals(new Run(2, List.of(), "kindling: " + plain + System.lineSeparator()), run);
  }

  @Test
  void precisionBf16RoundsTheStepsAndSavesAModelInF32() throws IOException {
    Path data = write("t.csv", 0, ROWS);
    List<float[]> weights = new ArrayList<>();
    for (String precision : List.of("f32", "BF16")) {
      Path model = folder.resolve(precision);
      Run.of(
              "train",
              "--data",
              data,
              "--hidden=4",
              "--epochs=1",
              "--precision",
              precision,
              "--out",
              model)
          .succeeded();
      Tensor first = Network.load(model).parameters().get("0.weight");
      assertEquals(DType.F32, first.dtype());
      weights.add(first.toFloatArray());
    }
    assertFalse(Arrays.equals(weights.get(0), weights.get(1)));
    assertArrayEquals(weights.get(0), weights.get(1), 0.01f);

    String refusal = Run.of("train", "--precision", "f16").err();
    assertTrue(refusal.contains("\"f16\" is not f32 or bf16"), refusal);
  }

  @Test
  void defaultsLearnTheDigits() {
    Run run = Run.of("train").succeeded();
    assertEquals(
        "read 1,797 rows from the embedded digits: 64 features, and 10 classes in \"label\"",
        run.out().get(0));
    assertTrue(run.out().get(run.out().size() - 1).matches("held-out accuracy [01]\\.\\d{4}"));
    assertTrue(run.figure("held-out accuracy") >= 0.96, run.out().toString());
    assertTrue(run.err().contains("100% epoch"), run.err());
    assertFalse(run.err().contains("\r"));
    assertTrue(spark.sparkContext().getPersistentRDDs().isEmpty());
  }

  @Test
  void savedModelTakesRawFeaturesAndHasTheReportedScores() throws IOException {
    Path model = folder.resolve("new/model");
    Run run =
        Run.of(
                "train",
                "--data",
                write("t.csv", 0, ROWS),
                "--positive",
                2,
                "--epochs",
                10,
                "--out",
                model)
            .succeeded();

    List<double[]> heldOut = side(true);
    double[] raw = heldOut.stream().flatMapToDouble(row -> Arrays.stream(row, 0, 3)).toArray();
    Tensor logits = Network.load(model).predict(Tensor.of(raw, 40, 3));
    int[] predicted = logits.argmax(1).toIntArray();
    double[] margins = logits.select(1, 1).sub(logits.select(1, 0)).toDoubleArray();
    double correct = 0;
    double positives = 0;
    double orderedPairs = 0;
    for (int i = 0; i < 40; i++) {
      correct += predicted[i] + 1 == heldOut.get(i)[3] ? 1 : 0;
      positives += heldOut.get(i)[3] - 1;
      for (int j = 0; j < 40; j++) {
        orderedPairs += heldOut.get(i)[3] > heldOut.get(j)[3] && margins[i] > margins[j] ? 1 : 0;
      }
    }
    assertEquals(correct / 40, run.figure("held-out accuracy"), 1e-4);
    assertEquals(positives / 40, run.figure("majority-class baseline"), 1e-4);
    assertEquals(orderedPairs / positives / (40 - positives), run.figure("held-out ROC AUC"), 1e-4);
    assertTrue(run.figure("held-out ROC AUC") > 0.8, run.out().toString());
    assertTrue(run.figure("held-out PR AUC") > positives / 40, run.out().toString());

    JsonObject noise =
        JsonParser.parseString(Files.readString(model.resolve("network.json")))
            .getAsJsonObject()
            .getAsJsonObject("preparation")
            .getAsJsonArray("columns")
            .get(2)
            .getAsJsonObject();
    assertEquals("`x`", noise.get("name").getAsString());
    assertEquals(
        side(false).stream().mapToDouble(row -> row[2]).average().orElseThrow(),
        noise.get("mean").getAsDouble(),
        1e-12);
  }

  @Test
  void partitioningChangesNoBitOfTheModel() throws IOException {
    write("parts/a.csv", 0, 3);
    write("parts/b.csv", 3, 151);
    write("parts/c.csv", 151, ROWS);
    Path whole = write("t.csv", 0, ROWS);
    for (Path data : List.of(whole, folder.resolve("parts"))) {
      Run.of("train", "--data", data, "--epochs", 2, "--shards", 3, "--out", data + ".model")
          .succeeded();
    }
    assertArrayEquals(
        Files.readAllBytes(folder.resolve("t.csv.model/weights.safetensors")),
        Files.readAllBytes(folder.resolve("parts.model/weights.safetensors")));
  }

  @Test
  void seedChoosesAFifthOfTheRows() {
    List<Long> one =
        LongStream.range(0, 1797).filter(HoldOutSplit.of(1, 1797)::contains).boxed().toList();
    assertEquals(359, one.size());
    assertNotEquals(
        one, LongStream.range(0, 1797).filter(HoldOutSplit.of(2, 1797)::contains).boxed().toList());
  }

  @Test
  void outIsCheckedBeforeTrainingAndOverwrittenOnlyByForce() throws IOException {
    Path data = write("t.csv", 0, ROWS);
    Run refused = Run.of("train", "--data", data, "--out", folder);
    refused.assertRefused("--force");
    assertEquals(List.of(), refused.out());
    Run.of("train", "--out", data.resolve("model"), "--force").assertRefused("is a file");

    Run.of("train", "--data", data, "--epochs", 1, "--hidden", "4,5", "--out", folder, "--force")
        .succeeded();
    assertArrayEquals(new long[] {5, 4}, Network.load(folder).parameters().get("2.weight").shape());
    try (Stream<Path> files = Files.list(folder)) {
      assertEquals(
          List.of("network.json", "report.html", "t.csv", "weights.safetensors"),
          files.map(file -> file.getFileName().toString()).sorted().toList());
    }
  }

  @Test
  void onnxExportsTheModelThatIsSaved() throws IOException {
    Path data = write("t.csv", 0, ROWS);
    Run.of("train", "--onnx", data).assertRefused("--force");
    Run.of("train", "--onnx", folder, "--force").assertRefused("is a folder");
    Run.of("train", "--onnx", data.resolve("m.onnx")).assertRefused("is a file");

    Path file = folder.resolve("new/m.onnx");
    Path saved = folder.resolve("model");
    Run.of("train", "--data", data, "--epochs", 1, "--out", saved, "--onnx", file).succeeded();
    TableScorer scorer = TableScorer.of(Network.load(saved));
    Map<String, Double> row = new HashMap<>();
    scorer.columns().forEach(name -> row.put(name, TABLE[0][row.size()]));
    Map<String, Tensor> columns = new HashMap<>();
    row.forEach((name, cell) -> columns.put(name, Tensor.of(new double[] {cell})));
    // Kindling's reader runs no strings, so the label is cut off.
    GraphProto graph = ModelReader.read(Files.readAllBytes(file)).graph();
    ModelWriter.write(
        ModelProto.of(
            new GraphProto(
                    graph.nodes(),
                    graph.initializers(),
                    graph.inputs(),
                    graph.outputs().subList(0, 2),
                    List.of())
                .pruned()),
        Location.of(file));
    assertArrayEquals(
        scorer.predict(row).probabilities().values().stream()
            .mapToDouble(Double::doubleValue)
            .toArray(),
        OnnxModel.read(file).run(columns).get("probabilities").toDoubleArray(),
        1e-5);
  }

  @Test
  void everyPathTakesAnyName() throws IOException {
    String odd = "modèle 模型 12:00 100% %41 a+b [1]{c,d}*?#";
    Path data = write(odd + "/" + odd + ".csv", 0, 20);
    Path network =
        Files.writeString(
            data.resolveSibling(odd + ".json"),
            "{\"type\": \"linear\", \"inFeatures\": 3, \"outFeatures\": 2}");
    Path model = data.resolveSibling(odd);
    Run.of(
            "train",
            "--data",
            data,
            "--epochs",
            1,
            "--network",
            network,
            "--checkpoints",
            model.resolve(odd),
            "--out",
            "file://" + model)
        .succeeded();
    assertTrue(Files.exists(model.resolve(odd).resolve("checkpoint.safetensors")));

    Path parquet = folder.resolve("parquet");
    spark.sql("SELECT 1d time, 2d `a.b`, 3d ```x```").write().parquet(parquet.toString());
    Path rows = data.resolveSibling(odd + ".parquet");
    Files.move(
        parquet.toFile().listFiles((parent, name) -> name.startsWith("part-"))[0].toPath(), rows);
    Run.of("predict", "--model", model, "--data", rows, "--out", model + " scored").succeeded();
    assertEquals(2, Files.readAllLines(Path.of(model + " scored/predictions.csv")).size());
  }

  @Test
  void aPlainPathIsOnTheDefaultFileSystemAndNeverHidesALocalFit() throws Exception {
    write("store/t.csv", 0, 20);
    Path local = folder.resolve("local");
    try (var ignored =
        BucketFileSystem.mount(
            spark, Map.of("fs.defaultFS", "bucket:///", "bucket.root", folder.resolve("store")))) {
      Run.of("train", "--data", "/t.csv", "--epochs", 1, "--checkpoints", "/fit", "--out", "/fit")
          .succeeded();
      Files.move(folder.resolve("store/fit"), local);
      for (String option : List.of("--checkpoints", "--init", "--out", "--data")) {
        Run.of("train", option, local).assertRefused("write file:" + local);
      }
      Run.of("train", "--network", local.resolve("network.json"))
          .assertRefused("write file:" + local);
      Run.of("predict", "--data", "/t.csv", "--model", local).assertRefused("write file:" + local);
      Run.of("predict", "--data", "/t.csv", "--model", "file:" + local).succeeded();
    }
  }

  @Test
  void aFullDiskIsNamedBeforeTheWorkAndLeftAsItWas() throws Exception {
    Path data = write("t.csv", 0, 20);
    String place = "bucket://" + folder.resolve("a/b");
    for (String option : List.of("--out", "--checkpoints")) {
      try (var ignored = BucketFileSystem.mount(spark, Map.of("bucket.room", 0))) {
        Run run = Run.of("train", "--data", data, option, place);
        run.assertRefused("the disk is full");
        assertEquals(List.of(), run.out());
        assertFalse(Files.exists(folder.resolve("a")));
      }
    }
    // 30,002 parameters of 4 bytes, of which a checkpoint also has Adam's two moments and an
    // average.
    for (var room : Map.of("--out", 120_000, "--checkpoints", 360_000).entrySet()) {
      try (var ignored = BucketFileSystem.mount(spark, Map.of("bucket.room", room.getValue()))) {
        Run run = Run.of("train", "--data", data, "--hidden", 5000, room.getKey(), place);
        run.assertRefused(
            room.getKey().equals("--out") ? "the disk is full" : "no room for 480,032 bytes");
        assertFalse(run.err().contains("examples/s"), run.err());
      }
    }
  }

  @Test
  void divergingLossIsRefusedAndSavesNothing() throws IOException {
    Path data = write("t.csv", 0, ROWS);
    for (String rate : List.of("1e30", "1000")) {
      Run.of(
              "train",
              "--data",
              data,
              "--epochs",
              2,
              "--learning-rate",
              rate,
              "--out",
              folder.resolve("a/b"))
          .assertRefused("lower");
      assertFalse(Files.exists(folder.resolve("a")));
    }
  }

  @Test
  void networkBeyondTheHeapIsRefused() {
    Run.of("train", "--hidden", "2000000000").assertRefused("narrow --hidden");
  }

  @Test
  void terminalGetsOneLineThatIsRedrawn() throws IOException {
    String err =
        Run.onTerminal("train", "--data", write("t.csv", 0, ROWS), "--hidden", 2).succeeded().err();
    assertTrue(
        err.matches("(\r.{79})*\r100% \\[=+] epoch \\d+, loss .* examples/s, 0:00 left *\\R"), err);
  }
}
