package kindling.spark.ml;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.awt.image.BufferedImage;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import javax.imageio.ImageIO;
import kindling.DataException;
import kindling.KindlingException;
import kindling.nn.Layers;
import kindling.nn.Network;
import kindling.pretrained.Generator;
import kindling.pretrained.ImageInput;
import kindling.pretrained.Lora;
import kindling.pretrained.Pretrained;
import kindling.spark.Sessions;
import org.apache.spark.ml.linalg.Vector;
import org.apache.spark.ml.linalg.Vectors;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.types.Metadata;
import org.apache.spark.sql.types.StructType;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PretrainedStagesTest {
  private static final String MODELS = "../models/src/test/resources/pretrained/";
  private static final String BERT = MODELS + "bert";

  @TempDir Path folder;

  /** Texts of a and b are good, with 5 stars, and those of g and h bad. The last is too long. */
  private static Dataset<Row> reviews() {
    return Sessions.shared()
        .sql(
            """
            select case when id = 31 then repeat('g ', 40) when id % 2 = 0 then repeat('a b ', 1 + id % 3)
                   else repeat('g h ', 1 + id % 3) end review,
                   if(id % 2 = 0, 'good', 'bad') mood, if(id % 2 = 0, 500, 100) stars from range(0, 32, 1, 2)""");
  }

  private static Dataset<Row> texts() {
    return Sessions.shared().sql("select * from values ('a b'), (null), ('g h'), ('') t(review)");
  }

  private static List<Object> column(Dataset<Row> frame, String name) {
    return frame.select(name).collectAsList().stream().map(row -> row.get(0)).toList();
  }

  private static NeuralClassifier classifier() {
    return new NeuralClassifier().setPretrained(BERT).setFeaturesCol("review").setLabelCol("mood");
  }

  @Test
  void aClassifierLearnsTextAndKeepsItsTokenizerAndClasses() throws IOException {
    NeuralClassificationModel model = classifier().setLearningRate(0.02).fit(reviews());
    // Two steps of 16 rows in an epoch, and at most 20 epochs.
    assertEquals(40, model.summary().steps());
    assertEquals(List.of("cut the text of 1 row to the model's length"), model.notes());
    model.save(folder.resolve("stage").toString());
    NeuralClassificationModel loaded =
        NeuralClassificationModel.load(folder.resolve("stage").toString());
    assertEquals(
        Arrays.asList("good", null, "bad"),
        column(loaded.transform(texts()), "predictedLabel").subList(0, 3));

    loaded
        .write()
        .option(ClientParams.FOR_TRANSFORMERS, "true")
        .save(folder.resolve("hf").toString());
    Pretrained exported = Pretrained.load(folder.resolve("hf"));
    assertEquals(List.of("bad", "good"), exported.labels());
    assertArrayEquals(
        new int[] {1, 0},
        exported.classifier().predictRaw(List.of("a b", "g h")).argmax(1).toIntArray());
  }

  @Test
  void aRegressorWithAdaptersOnAPairIsExportedInTheLabelsUnits() {
    Dataset<Row> pairs = reviews().selectExpr("*", "'c' other");
    NeuralRegressionModel model =
        new NeuralRegressor()
            .setPretrained(BERT)
            .setInputCols(new String[] {"review", "other"})
            .setLabelCol("stars")
            .setLoraRank(2)
            .setMaxLength(8)
            .setRecomputeActivations(true)
            .setEpochs(1)
            .fit(pairs);
    assertEquals(5e-4, model.getLearningRate());
    double predicted = model.transform(pairs).select("prediction").head().getDouble(0);
    assertTrue(predicted > 50, "the labels' mean is 300, and it gave " + predicted);
    model.savePretrained(folder.toString());
    assertEquals(
        predicted,
        Pretrained.load(folder).classifier().predictRaw(List.of(List.of("a b ", "c"))).item(),
        0.01);
  }

  /** The tiny models are 8 wide, so GPT-2's last bias cannot hold 9 means. */
  @ParameterizedTest
  @CsvSource({"gpt2, 1, 0", "gpt2, 3, 2", "gpt2, 9, 0", "llama, 1, 2", "llama, 3, 0"})
  void aRegressorWhoseHeadHasNoBiasIsExportedInTheLabelsUnits(String name, int outputs, int rank) {
    Dataset<Row> rows =
        reviews()
            .selectExpr(
                "review", "transform(sequence(1, " + outputs + "), i -> stars * i - 500) label");
    NeuralRegressionModel model =
        new NeuralRegressor()
            .setPretrained(MODELS + name)
            .setFeaturesCol("review")
            .setLoraRank(rank)
            .setLearningRate(0.02)
            .setEpochs(3)
            .fit(rows);
    Vector predicted = model.transform(rows).select("prediction").head().getAs(0);
    model.savePretrained(folder.toString());
    assertArrayEquals(
        predicted.toArray(),
        Pretrained.load(folder).classifier().predictRaw(List.of("a b ")).toDoubleArray(),
        0.01);
  }

  @Test
  void onlyAModelWithNoBiasAtAllAsksForLabelsNearZero() {
    Dataset<Row> years = reviews().limit(8).selectExpr("review", "2000 + stars / 100 year");
    NeuralRegressor stage =
        new NeuralRegressor().setFeaturesCol("review").setLabelCol("year").setEpochs(1);
    NeuralRegressionModel centred = stage.setPretrained(MODELS + "gpt2").fit(years);
    assertEquals(2003, centred.transform(years).select("prediction").head().getDouble(0), 10);
    assertTrue(centred.notes().stream().noneMatch(note -> note.contains("subtract the mean")));
    List<String> notes = stage.setPretrained(MODELS + "llama").fit(years).notes();
    assertTrue(notes.get(0).startsWith("the mean of \"year\" is far from zero"), notes.toString());
  }

  @Test
  void theAdaptersRateIsNotUsedOnABodyThatIsNoLongerFrozen() {
    Network adapted = Lora.rank(2).addTo(Pretrained.load(BERT).classifier(2));
    adapted.save(folder.resolve("adapted"));
    NeuralClassifier stage = classifier().setPretrained("").setEpochs(1);
    assertEquals(5e-4, stage.setInitialModel(adapted).fit(reviews()).getLearningRate());
    Network loaded = Network.load(folder.resolve("adapted"));
    assertEquals(1e-4, stage.setInitialModel(loaded).fit(reviews()).getLearningRate());
  }

  @Test
  void aBrokenImageIsNamedOrSkipped() throws IOException {
    for (int i = 0; i < 4; i++) {
      ImageIO.write(
          new BufferedImage(20 + i, 20, BufferedImage.TYPE_INT_RGB),
          "png",
          folder.resolve(i + ".png").toFile());
    }
    Files.writeString(folder.resolve("broken.png"), "no image");
    Dataset<Row> files =
        Sessions.shared()
            .read()
            .format("binaryFile")
            .load(folder.toString())
            .selectExpr("*", "path like '%1.png' label");
    NeuralClassifier stage = new NeuralClassifier().setPretrained(MODELS + "resnet").setEpochs(1);
    String message = assertThrows(DataException.class, () -> stage.fit(files)).getMessage();
    assertTrue(message.contains("broken.png") && message.contains("handleInvalid"), message);
    NeuralClassificationModel model = stage.setHandleInvalid("skip").fit(files);
    assertEquals("left out 1 row that could not be read", model.notes().get(0));
    assertEquals(3e-4, model.getLearningRate());
    assertEquals(1, Collections.frequency(column(model.transform(files), "prediction"), null));

    NeuralClassificationModel own =
        new NeuralClassifier()
            .setLayers(ImageInput.of(4, 4), Layers.flatten(), Layers.linear(48, 2))
            .setEpochs(1)
            .setHandleInvalid("skip")
            .fit(files);
    assertEquals(1, Collections.frequency(column(own.transform(files), "prediction"), null));
  }

  @Test
  void refusesOtherColumnsAndContradictoryParams() {
    Map.of(
            "a pretrained model takes a string", classifier().setFeaturesCol("stars"),
            "the network takes images", classifier().setPretrained(MODELS + "vit"),
            "pretrained decides the network", classifier().setHiddenLayers(new int[] {4}),
            "are for a pretrained model", classifier().setPretrained("").setLoraRank(2))
        .forEach(
            (words, stage) -> {
              String message =
                  assertThrows(KindlingException.class, () -> stage.fit(reviews())).getMessage();
              assertTrue(message.contains(words), message);
            });
  }

  @Test
  void anEmbedderGivesTheModelsVectorsAndIsSavedWithItsNetwork() throws IOException {
    Embedder embedder = new Embedder().setPretrained(BERT).setInputCol("review");
    double[] wanted = Pretrained.load(BERT).embedder().predictRaw(List.of("a b")).toDoubleArray();
    embedder.save(folder.resolve("stage").toString());
    List<Object> vectors =
        column(Embedder.load(folder.resolve("stage").toString()).transform(texts()), "output");
    assertEquals(Arrays.asList(Vectors.dense(wanted), null), vectors.subList(0, 2));
    embedder.setOutputType("array");
    StructType promised = embedder.transformSchema(texts().schema());
    assertEquals(promised, embedder.transform(texts()).schema());
    assertEquals(
        promised,
        embedder
            .setPretrained(folder.resolve("absent").toString())
            .transformSchema(texts().schema()));
  }

  @Test
  void aGeneratorWritesWhatEachPromptGetsAlone() {
    Network network = Pretrained.load(MODELS + "gpt2").languageModel();
    Generator alone = Generator.of(network).maxNewTokens(4).temperature(2).seed(3);
    Metadata kept = Metadata.fromJson("{\"unit\": \"words\"}");
    Dataset<Row> written =
        new TextGenerator(network)
            .setInputCol("review")
            .setMaxNewTokens(4)
            .setTemperature(2)
            .setSeed(3)
            .transform(texts().withMetadata("review", kept));
    assertEquals(
        Arrays.asList(alone.generate("a b"), null, alone.generate("g h"), alone.generate("")),
        column(written, "output"));
    assertEquals(kept, written.schema().apply("review").metadata());
  }
}
