package kindling.nn;

import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.io.InputStream;
import java.io.RandomAccessFile;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import kindling.DType;
import kindling.FormatException;
import kindling.io.Safetensors;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Starts from a folder saved in format version 1, which must load for good: never write it again.
 * With a = (width - 10) / 2 and b = (height + 1) / 0.5, it computes tanh(relu(a + 2b + 0.5) / 4 -
 * relu(3a - b - 1) / 2).
 */
class ModelFormatTest {
  private static final Tensor ROWS = Tensor.of(new double[] {12, -0.5, 8, 0, 14, -2}, 3, 2);

  @TempDir Path folder;
  private Path description;
  private Path weights;

  @BeforeEach
  void copyTheFixture() throws IOException {
    description = folder.resolve("network.json");
    weights = folder.resolve("weights.safetensors");
    for (Path file : List.of(description, weights)) {
      try (InputStream in = getClass().getResourceAsStream("format-1/" + file.getFileName())) {
        Files.copy(in, file);
      }
    }
  }

  private void edit(String from, String to) throws IOException {
    String text = Files.readString(description);
    assertTrue(text.contains(from), from);
    Files.writeString(description, text.replace(from, to));
  }

  private void assertRefused(Path file, String problem) {
    String message = assertThrows(FormatException.class, () -> Network.load(folder)).getMessage();
    assertTrue(message.startsWith(file.toString()) && message.contains(problem), message);
  }

  private void assertPredicts(double... beforeTanh) {
    assertArrayEquals(
        Arrays.stream(beforeTanh).map(Math::tanh).toArray(),
        Network.load(folder).predict(ROWS).toDoubleArray(),
        1e-6);
  }

  @Test
  void aVersionOneFolderPredictsAsItAlwaysDid() {
    // (a, b) is (1, 1), (-1, 2) and (2, -2).
    assertPredicts(3.5 / 4 - 1.0 / 2, 3.5 / 4, -7.0 / 2);
    assertEquals(7, Network.load(folder).seed);
  }

  @Test
  void weightsFromElsewhereGoWithTheFoldersDescription() {
    Map<String, Tensor> tensors = new HashMap<>(Safetensors.read(weights));
    tensors.put("3.0.weight", Tensor.of(new float[] {0, 0.125f}, 1, 2));
    Safetensors.write(weights, tensors);
    assertPredicts(1.0 / 8, 0, 7.0 / 8);
  }

  @Test
  void anEditedDescriptionCounts() throws IOException {
    edit("\"relu\"", "\"flatten\"");
    assertPredicts(3.5 / 4 - 1.0 / 2, 3.5 / 4 + 6.0 / 2, -1.5 / 4 - 7.0 / 2);
  }

  @Test
  void everyMissingExtraAndMisshapenWeightIsNamed() {
    Safetensors.write(
        weights,
        Map.of(
            "1.weight", Tensor.ones(4),
            "1.bias", Tensor.ones(2).to(DType.F64),
            "head.weight", Tensor.ones(1, 2)));
    assertRefused(
        weights,
        "\"1.weight\" is [4], not [2, 2]; \"1.bias\" is F64, not F32; \"3.0.weight\" is missing;"
            + " \"head.weight\" is extra");
  }

  @Test
  void aHugeLayerIsRefusedWithoutBeingAllocated() throws IOException {
    edit("\"outFeatures\": 2", "\"outFeatures\": 1000000000");
    assertRefused(weights, "\"1.weight\" is [2, 2], not [1000000000, 2]");
  }

  @ParameterizedTest(name = "{2}")
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          "formatVersion": 1 | "formatVersion": 2 | format version 2, and this Kindling reads version 1
          "formatVersion"    | "version"          | "formatVersion" is missing
          "relu"             | "java.util.Date"   | layer "2": the type "java.util.Date" is not one of
          "preparation"      | "preperation"      | unknown field "preperation"
          "bias": false      | "bias": "no"       | layer "3.0": "description": "bias" must be true or false
          "inFeatures": 2    | "inFeatures": 2.5  | "inFeatures" must be a 64-bit integer, not 2.5
          "inFeatures": 2    | "inFeatures": 0    | layer "1" cannot be built: linear: needs at least one
          "2": {             | "9": {             | "2" is missing
          "2": {             | "1": {             | the key "1" appears twice
          "type": "sequential" | "type": "relu"   | layer "3": was saved with the children [0, 1]
          "F32"              | "I64"              | must be floating-point
          "scale": 0.5       | "scale": 0         | column "height" has mean -1.0 and scale 0.0
          "scale": 0.5       | "scale": 1e999     | "scale" must be a finite number
          "scale": 0.5       | "scale": NaN       | malformed at $.preparation.columns[1].scale
          """)
  void aFaultInTheDescriptionIsNamed(String from, String to, String problem) throws IOException {
    edit(from, to);
    assertRefused(description, problem);
  }

  @Test
  void aCutOrMissingFileIsNamed() throws IOException {
    byte[] tensors = Files.readAllBytes(weights);
    Files.write(weights, Arrays.copyOf(tensors, tensors.length - 1));
    assertRefused(weights, "cut");
    Files.delete(weights);
    assertRefused(weights, "is missing");
    Files.writeString(description, Files.readString(description).substring(0, 100));
    assertRefused(description, "cut");
    Safetensors.write(weights, Map.of());
    Files.delete(description);
    assertRefused(description, "is missing");
  }

  @Test
  void aDescriptionPastALimitIsRefused() throws IOException {
    String original = Files.readString(description);
    String relu = "\"type\": \"relu\"";
    edit(
        relu,
        "\"type\": \"sequential\", \"children\": {\"0\": {".repeat(64) + relu + "}}".repeat(64));
    assertRefused(description, "nested at most 64 deep");

    Files.writeString(description, original);
    edit("\"2\": {", "\"" + "2".repeat(1001) + "\": {");
    assertRefused(description, "at most 1000 characters");

    Files.writeString(description, original);
    StringBuilder many = new StringBuilder();
    for (int i = 4; i <= 100_000; i++) {
      many.append('"').append(i).append("\": {").append(relu).append("},");
    }
    edit("\"2\": {", many + "\"2\": {");
    assertRefused(description, "at most 100000 layers");

    try (RandomAccessFile file = new RandomAccessFile(description.toFile(), "rw")) {
      file.setLength((32 << 20) + 1);
    }
    assertRefused(description, "takes 33554433 bytes");
  }
}
