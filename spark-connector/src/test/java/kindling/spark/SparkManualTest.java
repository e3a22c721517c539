package kindling.spark;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import javax.tools.ToolProvider;
import kindling.nn.NamedTensors;
import kindling.nn.Network;
import kindling.spark.data.Digits;
import org.apache.spark.sql.SparkSession;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Runs the manual's Spark examples, on the frames that they name. */
class SparkManualTest {
  private static final String PROGRAM =
      """
      import static kindling.nn.Layers.*;
      import java.util.Map;
      import kindling.nn.*;
      import kindling.onnx.*;
      import kindling.optim.*;
      import kindling.spark.ml.*;
      import kindling.spark.tensor.*;
      import kindling.spark.train.*;
      import kindling.tensor.*;
      import kindling.train.*;
      import org.apache.spark.sql.*;

      public class Example {
        public static double run(SparkSession spark) {
          Dataset<Row> frame = spark.range(60).selectExpr("array_repeat(id / 60, 8) features",
              "array_repeat(id / 9, 8) pixels", "id %% 3 label", "id %% 2 digit", "id w",
              "id %% 5 userId", "id %% 7 itemId");
          Dataset<Row> validationFrame = frame.limit(9), testFrame = frame.limit(7);
          Network towers = Network.of(7, concat(named("user", input("userId"), embedding(5, 2)),
              named("item", input("itemId"), embedding(7, 2))));
      %s
      %s
          return %s;
        }
      }
      """;

  @Test
  void theExamplesRun(@TempDir Path folder) throws Exception {
    // Tasks must find the examples' lambdas, as they do those of a notebook.
    Map<String, String> settings = Map.of("spark.executor.extraClassPath", folder.toString());
    try (SparkSession spark = Sessions.of("local[2]", settings)) {
      assertEquals(7, run(spark, folder, "training.md", "", "scores.examples()"));
      String scored =
          "model.transform(frame).count() + frame.selectExpr(\"score(features)\").count()";
      assertEquals(
          120,
          run(spark, folder, "spark-ml.md", "Network net = Network.of(7, linear(8, 3));", scored));
      assertEquals(1, run(spark, folder, "recommenders.md", "", "quality.recall()"));
      String exported =
          "String path = \"%s\"; Tensor x = Tensor.ones(2, 4); OnnxModel.of(Network.of(7, linear(4, 512)), NamedTensors.of(\"x\", x)).write(path);"
              .formatted(folder.resolve("model.onnx").toUri());
      assertEquals(6, run(spark, folder, "onnx.md", exported, "tuned.predict(x).numel()"));
      String error =
          "weights.sub(1).abs().amax().add(correlation.diagonal().sub(1).abs().amax()).item()";
      assertEquals(0, run(spark, folder, "distributed-tensors.md", "", error), 1e-4);
      assertTrue(accuracyOfTheReadmesProgram(folder) > 0.9);
    }
  }

  private static double accuracyOfTheReadmesProgram(Path folder) throws Exception {
    String readme = Files.readString(Path.of("..", "README.md"));
    String program = readme.substring(readme.indexOf("```java\n")).split("```(java)?", 3)[1];
    String[] model = {folder.resolve("digits").toString()};
    Object unused =
        compiled(
            folder,
            "Fit",
            program,
            type -> type.getMethod("main", String[].class).invoke(null, (Object) model));
    NamedTensors digits = Digits.tensors();
    return Network.load(model[0])
            .predict(digits.get("features"))
            .argmax(1)
            .eq(digits.get("label"))
            .sum()
            .item()
        / (double) digits.rows();
  }

  /** A page's first example, then the others that need Spark. */
  private static double run(
      SparkSession spark, Path folder, String page, String given, String result) throws Exception {
    List<String> blocks =
        Pattern.compile("```java\n(.*?)```", Pattern.DOTALL)
            .matcher(Files.readString(Path.of("..", "docs", page)))
            .results()
            .map(match -> match.group(1))
            .toList();
    String onSpark =
        blocks.stream()
            .filter(
                block ->
                    block.contains("Spark")
                        || block.contains("KindlingSql")
                        || (block.startsWith("DistributedTensor") && !block.equals(blocks.get(0))))
            .collect(Collectors.joining());
    return (double)
        compiled(
            folder,
            "Example",
            PROGRAM.formatted(given + blocks.get(0), onSpark, result),
            type -> type.getMethod("run", SparkSession.class).invoke(null, spark));
  }

  private interface Use {
    Object of(Class<?> type) throws Exception;
  }

  private static Object compiled(Path folder, String name, String program, Use use)
      throws Exception {
    Path source = Files.writeString(folder.resolve(name + ".java"), program);
    assertEquals(
        0,
        ToolProvider.getSystemJavaCompiler()
            .run(
                null,
                null,
                null,
                "-proc:none",
                "-cp",
                System.getProperty("java.class.path"),
                source.toString()));
    try (URLClassLoader loader = new URLClassLoader(new URL[] {folder.toUri().toURL()})) {
      return use.of(loader.loadClass(name));
    }
  }
}
