package kindling.spark.cli;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import javax.imageio.ImageIO;
import kindling.nn.Network;
import kindling.pretrained.Pretrained;
import kindling.spark.Sessions;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class PretrainedCommandTest {
  private static final String MODELS = "../models/src/test/resources/pretrained/";

  @TempDir Path folder;

  @BeforeAll
  static void startSpark() {
    SparkSession unused = Sessions.shared(Sessions.KRYO);
  }

  private Path reviews() throws IOException {
    StringBuilder csv = new StringBuilder("id,review,mood,stars\n");
    for (int i = 0; i < 40; i++) {
      csv.append(i).append(i % 2 == 0 ? ",a b,good,500\n" : ",g h,bad,100\n");
    }
    return Files.writeString(folder.resolve("reviews.csv"), csv);
  }

  @Test
  void fineTunesOnTextAndPredictsFromTheSameColumn() throws IOException {
    Path model = folder.resolve("model");
    Run train =
        Run.of(
                "train",
                "--data",
                reviews(),
                "--label",
                "mood",
                "--ignore",
                "id,stars",
                "--pretrained",
                MODELS + "bert",
                "--learning-rate",
                0.01,
                "--epochs",
                40,
                "--out",
                model)
            .succeeded();
    assertEquals(1, train.figure("held-out accuracy"));
    assertTrue(Files.readString(model.resolve("report.html")).contains("held-out accuracy"));
    Path rows =
        Files.writeString(
            folder.resolve("new.csv"),
            "id,review\n1,g h\n2,a b\n3,\n4,-\n5," + "a ".repeat(40) + "\n");
    Run predict = Run.of("predict", "--model", model, "--data", rows, "--missing", "-").succeeded();
    assertEquals("id,review,prediction,probability_bad,probability_good", predict.out().get(0));
    assertTrue(predict.out().get(1).startsWith("1,g h,bad,"), predict.out().toString());
    assertTrue(predict.out().get(2).startsWith("2,a b,good,"), predict.out().toString());
    assertTrue(predict.out().get(3).matches("3,,(good|bad),.*"), predict.out().toString());
    assertEquals("4,,,,", predict.out().get(4));
    assertTrue(predict.err().contains("cut the text of 1 row"), predict.err());
  }

  @Test
  void aRegressionOnAPairIsScoredInTheLabelsUnits() throws IOException {
    Run train =
        Run.of(
                "train",
                "--data",
                reviews(),
                "--label",
                "stars",
                "--task",
                "regression",
                "--text",
                "review,mood",
                "--weight",
                "id",
                "--pretrained",
                MODELS + "bert",
                "--max-length",
                8,
                "--learning-rate",
                0.01,
                "--epochs",
                40)
            .succeeded();
    assertTrue(train.figure("held-out RMSE") < 100, train.out().toString());
  }

  @Test
  void aRegressionWithLlamaCanBeSavedForTransformers() throws IOException {
    Path model = folder.resolve("model");
    Run.of(
            "train",
            "--data",
            reviews(),
            "--label",
            "stars",
            "--task",
            "regression",
            "--text",
            "review",
            "--pretrained",
            MODELS + "llama",
            "--epochs",
            1,
            "--out",
            model)
        .succeeded();
    Network trained = Network.load(model);
    Pretrained.save(trained, folder.resolve("hf"));
    assertEquals(
        trained.predictRaw(List.of("a b")).item(),
        Pretrained.load(folder.resolve("hf")).classifier().predictRaw(List.of("a b")).item(),
        0.01);
  }

  @Test
  void readsClassFoldersAndNamesOrSkipsABrokenImage() throws IOException {
    Path data = folder.resolve("pets");
    for (int i = 0; i < 10; i++) {
      Path file = Files.createDirectories(data.resolve(i < 5 ? "cat" : "dog")).resolve(i + ".png");
      ImageIO.write(
          new BufferedImage(20 + i, 20, BufferedImage.TYPE_INT_RGB), "png", file.toFile());
    }
    Files.writeString(data.resolve("dog/broken.jpg"), "no image");
    Files.writeString(data.resolve("README.txt"), "pets");
    Path model = folder.resolve("model");
    Run.of("train", "--data", data, "--pretrained", MODELS + "resnet", "--lora", 2)
        .assertRefused("no linear layer");
    Run.of("train", "--data", data, "--pretrained", MODELS + "resnet")
        .assertRefused("dog/broken.jpg");
    Run train =
        Run.of(
                "train",
                "--data",
                data,
                "--pretrained",
                MODELS + "resnet",
                "--epochs",
                1,
                "--skip-broken",
                "--out",
                model)
            .succeeded();
    assertTrue(train.out().contains("classes \"cat\", \"dog\""), train.out().toString());
    assertTrue(
        train.err().contains("README.txt") && train.err().contains("left out 1 row that"),
        train.err());
    Run.of("predict", "--model", model, "--data", data).assertRefused("dog/broken.jpg");
    List<String> lines =
        Run.of("predict", "--model", model, "--data", data, "--skip-broken").succeeded().out();
    assertTrue(lines.get(1).matches(".*/cat/0.png,cat,(cat|dog),.*"), lines.toString());
    assertEquals(data + "/dog/broken.jpg,dog,,,", lines.get(11));
  }

  @Test
  void refusesOptionsThatDoNotGoTogether() throws IOException {
    Run.of("train", "--lora", 4).assertRefused("--lora needs --pretrained");
    Run.of("train", "--pretrained", MODELS + "bert", "--hidden", 4)
        .assertRefused("--hidden does not go with --pretrained");
    Run.of("train", "--pretrained", MODELS + "bert", "--data", reviews(), "--label", "mood")
        .assertRefused("name the one of text with --text");
    Run.of("train", "--pretrained", MODELS + "vit", "--data", reviews())
        .assertRefused("holds no images");
  }
}
