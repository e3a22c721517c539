package kindling.tensor.table;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.zip.CRC32;
import java.util.zip.GZIPInputStream;
import kindling.tensor.Tensor;

/**
 * The table's questions as the fixture script reads them, and PyTorch's answers as it wrote them.
 */
final class Fixtures {
  private Fixtures() {}

  /** Prints a line of JSON for each variant of each row. */
  public static void main(String[] arguments) {
    OpTable.families()
        .forEach(
            (family, rows) ->
                rows.forEach(
                    op ->
                        Variant.of(op)
                            .forEach(
                                variant -> {
                                  JsonObject question = question(op, variant);
                                  question.addProperty("key", key(op, variant));
                                  question.addProperty("family", family);
                                  System.out.println(question);
                                })));
  }

  /** Changes with the expression and the inputs, so a stale answer is never found. */
  static String key(Op op, Variant variant) {
    CRC32 checksum = new CRC32();
    checksum.update(question(op, variant).toString().getBytes(StandardCharsets.UTF_8));
    return op.name + " " + variant + " " + Long.toHexString(checksum.getValue());
  }

  private static JsonObject question(Op op, Variant variant) {
    JsonArray inputs = new JsonArray();
    for (Tensor x : variant.inputs(op)) {
      JsonObject input = new JsonObject();
      input.addProperty("dtype", x.dtype().name());
      input.addProperty("grad", x.requiresGrad());
      input.add("shape", JsonParser.parseString(Arrays.toString(x.shape())));
      // Hexadecimal, because JDKs differ in how they print a double in decimal.
      input.addProperty(
          "values",
          Arrays.stream(x.toDoubleArray())
              .mapToObj(Double::toHexString)
              .collect(Collectors.joining(" ")));
      inputs.add(input);
    }
    JsonObject question = new JsonObject();
    question.addProperty("torch", op.torch);
    question.add("inputs", inputs);
    return question;
  }

  static Map<String, JsonObject> answers(String family) {
    Map<String, JsonObject> answers = new HashMap<>();
    try (BufferedReader lines =
        new BufferedReader(
            new InputStreamReader(
                new GZIPInputStream(Fixtures.class.getResourceAsStream(family + ".jsonl.gz")),
                StandardCharsets.UTF_8))) {
      lines
          .lines()
          .map(line -> JsonParser.parseString(line).getAsJsonObject())
          .forEach(answer -> answers.put(answer.get("key").getAsString(), answer));
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return answers;
  }
}
