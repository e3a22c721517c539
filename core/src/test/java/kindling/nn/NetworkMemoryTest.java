package kindling.nn;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.lstm;
import static kindling.nn.Layers.transformerBlock;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.backend.Heap;
import kindling.optim.Optimizer;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;
import kindling.train.Trainer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.function.Executable;
import org.junit.jupiter.api.io.TempDir;

class NetworkMemoryTest {
  /** The rows of each pass that got as far as the {@link #counter}. */
  private final List<Long> passes = new ArrayList<>();

  private final Layer counter =
      (pass, x) -> {
        passes.add(x.size(0));
        return x;
      };

  /** Doubles its input, and takes 20 MiB for each row to do so. */
  private final Layer hungry =
      (pass, x) -> x.mul(2).add(Tensor.zeros(x.size(0), 5 << 20).narrow(1, 0, 1));

  @Test
  void attentionOverLongRowsIsScoredARowAtATime() {
    Network network = Network.of(1, transformerBlock(32, 4, 32, false), counter);
    Tensor x = Tensor.randn(Rng.of(1), 2, 2048, 32);
    Tensor both = network.predict(x);
    assertEquals(List.of(1L, 1L), passes);
    assertArrayEquals(
        network.predict(x.narrow(0, 1, 1)).toFloatArray(), both.narrow(0, 1, 1).toFloatArray());
  }

  @Test
  void predictEvaluateAndSummaryHalveAPassUntilItFitsAndRememberThat() {
    Network network = Network.of(1, counter, hungry);
    Tensor x = Tensor.of(new float[] {1, 2, 3, 4, 5, 6, 7}, 7, 1);
    assertArrayEquals(new float[] {2, 4, 6, 8, 10, 12, 14}, network.predict(x).toFloatArray());
    assertEquals(List.of(7L, 4L, 2L, 2L, 2L, 1L), passes);
    passes.clear();
    assertEquals(1, network.predict(x).size(1));
    assertEquals(List.of(2L, 2L, 2L, 1L), passes);

    passes.clear();
    Network fresh = Network.of(1, hungry, counter);
    assertEquals(4, Trainer.of(Loss.l1(), Optimizer.sgd(1)).evaluate(fresh, x, x).loss());
    assertEquals(List.of(2L, 2L, 2L, 1L), passes);

    // All of these rows at once would be more than a tensor can hold.
    Summary summary = Network.of(1, hungry).summary(Tensor.zeros(1000, 1));
    assertArrayEquals(new long[] {2, 1}, summary.rows().get(0).outputShape().orElseThrow());
  }

  @Test
  void aSmallNetworkGetsItsRowsInOnePass() {
    assertEquals(
        384, Network.of(1, counter, linear(64, 128)).predict(Tensor.zeros(384, 64)).size(0));
    assertEquals(List.of(384L), passes);
  }

  @Test
  void weightsThatExceedTheHeapNameItAndTheSetting() {
    String json = "[{\"type\": \"linear\", \"inFeatures\": 40000, \"outFeatures\": 40000}]";
    List<Executable> ways =
        List.of(
            () -> Network.fromJson(1, json),
            () -> Network.of(1, linear(40_000, 40_000)),
            () -> Network.of(1, linear(1, 1)).withLayer("0", linear(40_000, 40_000)).dtype(),
            () ->
                Heap.allocate(
                    "the optimizer's state",
                    () -> {
                      throw new OutOfMemoryError();
                    }));
    for (Executable way : ways) {
      String message = assertThrows(KindlingException.class, way).getMessage();
      assertTrue(message.matches("this JVM's heap of .* has no room for .* -Xmx .*"), message);
    }
  }

  @Test
  void aSmallDescriptionOfMillionsOfWeightsIsRefused(@TempDir Path folder) throws IOException {
    Network.of(1, linear(1, 1)).save(folder);
    String stack = Layers.toJson(lstm(1, 1).layers(1000));
    String children =
        IntStream.range(0, 2000)
            .mapToObj(i -> "\"" + i + "\": " + stack)
            .collect(Collectors.joining(","));
    Path file = folder.resolve("network.json");
    Files.writeString(file, Files.readString(file).replace("\"0\": {", children + ", \"2000\": {"));
    for (Executable way :
        List.<Executable>of(
            () -> Network.load(folder),
            () -> Layers.fromJson(Collections.nCopies(2000, stack).toString()))) {
      String message = assertThrows(FormatException.class, way).getMessage();
      assertTrue(message.contains("at most 350000 tensors of weights"), message);
    }
  }
}
