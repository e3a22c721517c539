package kindling.spark.cli;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Random;
import java.util.function.IntFunction;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.nn.Network;
import kindling.nn.Prediction;
import kindling.nn.TableScorer;
import kindling.spark.Sessions;
import kindling.spark.table.prepare.HoldOutSplit;
import kindling.tensor.Tensor;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code train} and {@code predict} on a table of numbers, text, gaps, keys and dates. */
class MixedTableTest {
  private static final String HEADER = "key,joined,monthly spend,plan,label\n";

  /** The label is "left" for the basic plan and for a spend above 80. */
  private static final String CLEAN = HEADER + rows();

  @TempDir static Path folder;
  private static SparkSession spark;
  private static Path clean;
  private static Path model;
  private static Run trained;
  private static int files;

  @BeforeAll
  static void start() throws IOException {
    spark = Sessions.shared(Sessions.KRYO);
    clean = file(CLEAN);
    model = fresh();
    trained = train(clean, "--epochs", 8, "--learning-rate", 0.05, "--out", model).succeeded();
  }

  private static String rows() {
    Random random = new Random(1);
    return lines(
        200,
        i -> {
          double spend = random.nextInt(400) / 4.0;
          String plan = List.of("basic", "plus", "pro").get(random.nextInt(3));
          boolean gap = i % 20 == 19;
          return String.format(
              Locale.ROOT,
              "k%d,2024-03-%02d,%s,%s,%s",
              i,
              1 + i % 28,
              gap ? "" : spend,
              plan,
              plan.equals("basic") || (!gap && spend > 80) ? "left" : "stayed");
        });
  }

  private static String lines(int count, IntFunction<String> line) {
    return IntStream.range(0, count).mapToObj(line).collect(Collectors.joining("\n", "", "\n"));
  }

  private static Path fresh() {
    return folder.resolve("out" + files++);
  }

  private static Path file(String text) throws IOException {
    return Files.writeString(folder.resolve(files++ + ".csv"), text);
  }

  private static Run train(Path data, Object... options) throws IOException {
    List<Object> args = new ArrayList<>(List.of("train", "--data", data, "--shards", 1));
    args.addAll(List.of(options));
    if (Files.readString(data).contains("oined")) {
      args.addAll(List.of("--ignore", "joined"));
    }
    if (Stream.of("--hidden", "--init", "--network").noneMatch(args::contains)) {
      args.addAll(List.of("--hidden", 8));
    }
    if (!args.contains("--epochs")) {
      args.addAll(List.of("--epochs", 1));
    }
    return Run.of(args.toArray());
  }

  private static Run predict(Path saved, String text) throws IOException {
    return Run.of("predict", "--model", saved, "--data", file(text));
  }

  private static double[] weights(Path saved) {
    return Network.load(saved).parameters().values().stream()
        .flatMapToDouble(weight -> Arrays.stream(weight.toDoubleArray()))
        .toArray();
  }

  private static void assertPrinted(Run run, String line) {
    assertTrue(
        run.out().stream().anyMatch(each -> each.strip().replaceAll(" +", " ").startsWith(line)),
        run.out().toString());
  }

  @Test
  void learnsTextLabelsAndSaysWhatEachColumnIs() {
    assertTrue(trained.figure("held-out accuracy") >= 0.9, trained.out().toString());
    assertPrinted(trained, "\"key\" left out: nearly every value differs");
    assertPrinted(trained, "\"joined\" ignored");
    assertPrinted(trained, "\"monthly spend\" number, missing in 10 rows");
    assertPrinted(trained, "\"plan\" category, 3 values");
    assertPrinted(trained, "classes \"left\", \"stayed\"");
  }

  @Test
  void ordinaryVariantsGiveTheCleanFilesModelAndPredictions() throws IOException {
    String body = CLEAN.substring(HEADER.length());
    List<String> expected = answers(predict(model, CLEAN));
    for (String variant :
        List.of(
            "\uFEFF" + CLEAN.replace(',', ';').replace('.', ',').replace("\n", "\r\n"),
            "Customers, spring\n\nKEY, Joined ,Monthly.Spend,Plan,LABEL\n"
                + body.replace("\nk7,", "\n\n,,,,\nk7,").replace("pro", "\"pro\""),
            HEADER + body.replace(",,", ",NA,") + "k,2024-01-01,1.5,pro,\n")) {
      Path out = fresh();
      train(file(variant), "--epochs", 8, "--learning-rate", 0.05, "--out", out).succeeded();
      assertArrayEquals(weights(model), weights(out), variant.substring(0, 80));
      assertEquals(expected, answers(predict(model, variant)), variant.substring(0, 80));
    }
  }

  private static List<String> answers(Run run) {
    return run.succeeded().out().stream()
        .limit(201)
        .map(line -> line.replaceFirst(".*,([^,]*,[^,]*,[^,]*)$", "$1"))
        .toList();
  }

  @Test
  void predictKeepsColumnsAndOrderAndCountsUnseenValues() throws IOException {
    Run run =
        predict(model, "plan,note,Monthly_Spend\nbasic,\"a,\"\"b\",-5\npro,=1+1,10\ngold,,\n")
            .succeeded();
    assertEquals(
        List.of(
            "plan,note,Monthly_Spend,prediction,probability_left,probability_stayed",
            "basic,\"a,\"\"b\",-5,left",
            "pro,'=1+1,10,stayed"),
        run.out().stream()
            .limit(3)
            .map(line -> line.replaceFirst("(,[\\d.E-]+){2}$", ""))
            .toList());
    Prediction alone =
        TableScorer.of(Network.load(model)).predict(Map.of("plan", "gold", "monthly spend", ""));
    String[] last = run.out().get(3).split(",", -1);
    assertEquals(alone.label(), last[3]);
    assertEquals(alone.probabilities().get("left"), Double.parseDouble(last[4]), 1e-6);
    assertTrue(run.err().contains("did not see, scored as unknown: 1 in \"plan\""), run.err());
    assertTrue(spark.sparkContext().getPersistentRDDs().isEmpty());
  }

  @Test
  void unseenCategoryHasTheMeanOfTheOthersVectors() {
    Tensor table = Network.load(model).parameters().get("0.0.1.weight");
    assertArrayEquals(
        table.narrow(0, 1, 3).mean(0).toDoubleArray(), table.select(0, 0).toDoubleArray(), 1e-6);
  }

  @Test
  void predictWritesNothingForABadRowAndOverwritesOnlyByForce() throws IOException {
    Run bad = predict(model, "plan,monthly spend\npro,1\npro,lots\n");
    bad.assertRefused("line 3: column \"monthly spend\" holds \"lots\"");
    assertEquals(List.of(), bad.out());
    predict(model, "plan,spend\npro,1\n").assertRefused("the columns are \"plan\", \"spend\"");
    predict(folder, CLEAN).assertRefused("--model");

    Path out = fresh();
    Path data = file("plan,monthly spend,prediction\npro,1,x\n");
    Run.of("predict", "--model", model, "--data", data, "--out", out).succeeded();
    assertTrue(
        Files.readString(out.resolve("predictions.csv"))
            .startsWith("plan,monthly spend,prediction,prediction_2,"));
    Run.of("predict", "--model", model, "--data", clean, "--out", out).assertRefused("--force");
    Run.of("predict", "--model", model, "--data", clean, "--out", out, "--force").succeeded();
    assertEquals(201, Files.readAllLines(out.resolve("predictions.csv")).size());
  }

  @Test
  void strayWordsAreRefusedUntilAnOptionSettlesThem() throws IOException {
    Path stray = file(CLEAN.replaceFirst("(k5,[^,]*),[^,]*", "$1,unknown"));
    train(stray).assertRefused("line 7: column \"monthly spend\" holds \"unknown\"");
    assertPrinted(
        train(stray, "--categorical", "monthly_spend", "--ignore", "plan,key").succeeded(),
        "\"monthly spend\" category");
    Run sparse = train(file("size,label\n" + lines(20, i -> (i < 5 ? i : "-") + "," + i % 2)));
    assertTrue(sparse.succeeded().err().contains("holds 5 numbers among its text"), sparse.err());
    train(clean, "--ignore", "plans").assertRefused("the columns are \"key\", \"joined\"");
    train(clean, "--ignore", "label").assertRefused("is already the label");
  }

  @Test
  void regressionPredictsInTheLabelsUnits() throws IOException {
    IntFunction<Double> price = i -> 1e6 + 1000.5 * (i % 50);
    Path data = file("x,label\n" + lines(100, i -> i % 50 + "," + price.apply(i)) + "1,NA\n");
    Path out = fresh();
    Run run = train(data, "--epochs", 15, "--learning-rate", 0.05, "--out", out).succeeded();
    assertTrue(run.err().contains("left out 1 row"), run.err());
    List<String> scored = Run.of("predict", "--model", out, "--data", data).succeeded().out();
    assertEquals("x,label,prediction", scored.get(0));
    double[] errors =
        IntStream.range(0, 100)
            .filter(HoldOutSplit.of(7, 100)::contains)
            .mapToDouble(
                i -> Double.parseDouble(scored.get(i + 1).split(",", -1)[2]) - price.apply(i))
            .toArray();
    double rmse = Math.sqrt(Arrays.stream(errors).map(e -> e * e).sum() / 20);
    assertEquals(rmse, run.figure("held-out RMSE"), 0.01);
    assertEquals(Arrays.stream(errors).map(Math::abs).sum() / 20, run.figure("held-out MAE"), 0.01);
    assertTrue(rmse < run.figure("mean baseline RMSE") / 4, run.out().toString());
    assertTrue(Files.readString(out.resolve("report.html")).contains("Residuals"));
  }

  @Test
  void manyWholeLabelsNeedTheTask() throws IOException {
    Path data = file("x,label\n" + lines(90, i -> i % 7 + "," + i % 30));
    train(data).assertRefused("give --task classification or --task regression");
    assertPrinted(
        train(data, "--task", "classification").succeeded(), "classes \"0\", \"1\", \"2\"");
    train(clean, "--task", "regression").assertRefused("a regression needs numbers");
  }

  @Test
  void weightsDecideBetweenRowsThatDisagree() throws IOException {
    String rows = lines(60, i -> i % 4 == 0 ? "1,9,rare" : "1,0.1,common");
    Path out = fresh();
    train(
            file("x,w,label\n" + rows),
            "--weight",
            "w",
            "--epochs",
            10,
            "--learning-rate",
            0.1,
            "--out",
            out)
        .succeeded();
    assertEquals("rare", TableScorer.of(Network.load(out)).predict(Map.of("x", 1)).label());
    train(file("x,w,label\n" + rows + "1,-1,rare\n"), "--weight", "w")
        .assertRefused("line 62: column \"w\" holds \"-1\"");
  }

  @Test
  void initKeepsItsVocabularyAndWeightsAndValidationReplacesTheFifth() throws IOException {
    Path more = file("label,plan,monthly spend\n" + lines(12, i -> "stayed,gold," + i));
    Path out = fresh();
    Run run =
        train(more, "--init", model, "--learning-rate", 1e-9, "--validation", clean, "--out", out)
            .succeeded();
    assertPrinted(run, "training on 12 rows, holding out 200 rows from");
    Map<String, Object> row = Map.of("plan", "plus", "monthly spend", 79);
    assertEquals(
        TableScorer.of(Network.load(model)).predict(row).probabilities().get("left"),
        TableScorer.of(Network.load(out)).predict(row).probabilities().get("left"),
        1e-5);
    train(file(CLEAN + "k,2024-01-01,1,pro,paused\n"), "--init", model, "--validation", clean)
        .assertRefused("\"paused\", which is not one of the model's classes");
  }

  @Test
  void resumedFitEndsAsAnUnbrokenOne() throws IOException {
    Path out = fresh();
    Path state = out.resolve("state");
    train(clean, "--epochs", 3, "--learning-rate", 0.05, "--checkpoints", state).succeeded();
    Run run =
        train(clean, "--epochs", 8, "--learning-rate", 0.05, "--checkpoints", state, "--out", out);
    assertPrinted(run.succeeded(), "resumed from the checkpoint at step 30");
    assertArrayEquals(weights(model), weights(out));
    Run other = train(clean, "--checkpoints", state);
    other.assertRefused("give --checkpoints another folder, and --init");
    assertFalse(other.err().contains("warmStart"), other.err());
  }

  @Test
  void describedNetworkIsTrainedOrToldWhatWouldFit() throws IOException {
    String layer = "[{\"type\": \"linear\", \"inFeatures\": #, \"outFeatures\": 2}]";
    train(clean, "--network", file(layer.replace("#", "5")))
        .assertRefused("it gets 2 features, the input \"plan\" of 4 ids, and must give 2 outputs");
    Path out = fresh();
    train(clean, "--network", file(layer.replace("#", "2")), "--out", out).succeeded();
    assertArrayEquals(new long[] {2, 2}, Network.load(out).parameters().get("0.weight").shape());
  }

  @Test
  void datesMayHaveTheMonthsName() throws IOException {
    String rows =
        lines(
            20,
            i -> "# Mar 2024,\"March #, 2024\",# Oak 2024,".replace("#", "" + (1 + i % 3)) + i % 2);
    Run run = train(file("from,to,lot,label\n" + rows)).succeeded();
    assertPrinted(run, "\"from\" date");
    assertPrinted(run, "\"to\" date");
    assertPrinted(run, "\"lot\" category");
  }

  @Test
  void wholeCodesAreFoundWithOrWithoutAPointZero() throws IOException {
    Path out = fresh();
    Path data = file("store,label\n" + lines(20, i -> i % 2 == 0 ? "7,a" : "8.0,b"));
    train(data, "--categorical", "store", "--out", out).succeeded();
    Run run = predict(out, "store\n7.0\n8\n007\n");
    assertEquals(answers(predict(out, "store\n7\n8.0\n9\n")), answers(run));
    assertTrue(run.err().contains("unknown: 1 in \"store\""), run.err());
  }

  @Test
  void emptyPathIsRefused() {
    Run.of("train", "--data", "").assertRefused("the table's path is empty");
  }

  @Test
  void veryManyValuesAreHashed() throws IOException {
    Path data = file("page,label\n" + lines(26_000, i -> "p" + i / 2 + "," + i % 2));
    assertPrinted(
        train(data, "--batch-size", 16_384).succeeded(),
        "\"page\" category, hashed into 65,536 buckets");
  }

  @Test
  void wideLibsvmRowsAreOneColumnOfSparseVectors() throws IOException {
    Path data =
        Files.writeString(
            folder.resolve("wide.libsvm"),
            lines(60, i -> i % 2 + " " + (1 + i % 2) + ":3 " + (49_941 + i) + ":1"));
    Path saved = fresh();
    assertPrinted(
        train(data, "--epochs", 20, "--hidden", 4, "--learning-rate", 0.05, "--out", saved)
            .succeeded(),
        "\"features\" sparse vector of 50,001 values, with up to 2 non-zeros");
    Path later = Files.writeString(folder.resolve("later.libsvm"), "2:3 90000:1\n1:3\n");
    List<String> scored = Run.of("predict", "--model", saved, "--data", later).succeeded().out();
    assertTrue(
        scored.get(1).contains("])\",1,") && scored.get(2).contains("])\",0,"), scored.toString());
  }

  @Test
  void namesAndLabelsStayTextInThePageAndInCsv() throws IOException {
    String text = "<b>x</b>,label\n" + lines(20, i -> i % 2 == 0 ? "-1,<script>" : "1,@SUM(A1)");
    Path out = fresh();
    train(file(text), "--epochs", 10, "--learning-rate", 0.1, "--out", out).succeeded();
    String page = Files.readString(out.resolve("report.html"));
    assertTrue(page.contains("Confusion matrix") && page.contains("Validation accuracy"));
    assertFalse(page.contains("<script") || page.contains("<b>"));
    assertTrue(predict(out, text).succeeded().out().get(2).startsWith("1,'@SUM(A1),'@SUM(A1),"));
    assertEquals(
        "-1.5e-3,\"-2,5\",-7,'-1+A1,\"a;=1\",\"x\ny\",\n",
        CsvText.line(Arrays.asList("-1.5e-3", "-2,5", -7.0, "-1+A1", "a;=1", "x\ny", null)));
  }

  @Test
  void aColumnThatIsConstantButForRoundingMovesNoPrediction() throws IOException {
    IntFunction<Double> noisy = i -> i % 3 == 0 ? 0.1 + 0.2 : 0.3;
    Path saved = fresh();
    train(
            file("x,rate,label\n" + lines(40, i -> i + "," + noisy.apply(i) + "," + i / 20)),
            "--out",
            saved)
        .succeeded();
    Network network = Network.load(saved);
    assertArrayEquals(
        network.predict(Tensor.of(new double[] {5, 0.3}, 1, 2)).toDoubleArray(),
        network.predict(Tensor.of(new double[] {5, 0.300001}, 1, 2)).toDoubleArray(),
        1e-5);
    train(file("x,label\n" + lines(40, i -> i + "," + noisy.apply(i))), "--task", "regression")
        .assertRefused("is the same in every training row");
  }
}
