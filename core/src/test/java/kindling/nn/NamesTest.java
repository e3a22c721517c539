package kindling.nn;

import static kindling.nn.Layers.linear;
import static kindling.nn.Layers.named;
import static kindling.nn.Layers.sequential;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Function;
import kindling.KindlingException;
import kindling.optim.Optimizer;
import kindling.tensor.Tensor;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Freezing, optimizer groups and skipping mean the same by a name. */
class NamesTest {
  private static final List<Function<String, List<String>>> USES =
      List.of(NamesTest::frozen, NamesTest::grouped, NamesTest::skipped);

  private static Network network() {
    return Network.of(
        7,
        sequential(named("item", linear(2, 2)), named("twin", linear(2, 2))),
        sequential(named("twin", linear(2, 2))),
        named("fc", linear(2, 2)),
        named("fc2", linear(2, 2)));
  }

  private static List<String> frozen(String name) {
    Network network = network();
    network.freeze(name);
    return network.parameters().keySet().stream().filter(network::isFrozen).toList();
  }

  private static List<String> grouped(String name) {
    Map<String, Tensor> weights = network().parameters();
    Map<String, Tensor> gradients = new HashMap<>();
    weights.forEach((key, weight) -> gradients.put(key, Tensor.ones(weight.shape())));
    Optimizer.sgd(0).group(Optimizer.sgd(100), name).start(weights).step(gradients);
    return weights.keySet().stream().filter(key -> weights.get(key).mean().item() < -50).toList();
  }

  private static List<String> skipped(String name) {
    return network().loadWeights(network(), WeightOptions.strict().skip(name)).skipped();
  }

  @ParameterizedTest
  @CsvSource({
    "fc.bias, fc.bias",
    "fc, fc.weight fc.bias",
    "fc., fc.weight fc.bias",
    "1, 1.twin.weight 1.twin.bias",
    "item, 0.item.weight 0.item.bias",
    "item.bias, 0.item.bias",
    "fc*.bias, fc.bias fc2.bias",
    "*.twin, 0.twin.weight 0.twin.bias 1.twin.weight 1.twin.bias",
    "*.t*n.w*, 0.twin.weight 1.twin.weight"
  })
  void aNameTakesTheSameWeightsEverywhere(String name, String weights) {
    USES.forEach(use -> assertEquals(List.of(weights.split(" ")), use.apply(name)));
  }

  @Test
  void skippingAHeadThatOneSideLacksLeavesItsNamesakeAlone() {
    Network body = Network.of(1, sequential(named("fc", linear(2, 2))));
    Network whole = Network.of(2, sequential(named("fc", linear(2, 2))), named("fc", linear(2, 2)));
    WeightOptions headless = WeightOptions.strict().skip("fc");
    assertEquals(List.of("0.fc.weight", "0.fc.bias"), whole.loadWeights(body, headless).loaded());
    assertEquals(List.of("0.fc.weight", "0.fc.bias"), body.loadWeights(whole, headless).loaded());
  }

  @Test
  void skippingEverythingIsRefused() {
    String message = assertThrows(KindlingException.class, () -> skipped("*")).getMessage();
    assertTrue(message.contains("every weight is skipped"), message);
  }

  /** All its prefixes together would take a terabyte. */
  @Test
  void aNameOfAMillionPartsCanBeSkipped() {
    String name = "a.".repeat(1_000_000) + "weight";
    Map<String, Tensor> dict = new HashMap<>(network().parameters());
    dict.put(name, Tensor.ones(1));
    assertEquals(
        List.of(name), network().loadWeights(dict, WeightOptions.strict().skip("a.a")).skipped());
  }

  @ParameterizedTest
  @CsvSource({
    "f, there is no layer or parameter",
    "'', there is no layer or parameter",
    "., there is no layer or parameter",
    "bias, there is no layer or parameter",
    "*.gain, there is no layer or parameter",
    "twin, 'could be any of [0.twin, 1.twin]'"
  })
  void aNameIsRefusedEverywhereOrNowhere(String name, String problem) {
    for (Function<String, List<String>> use : USES) {
      String message = assertThrows(KindlingException.class, () -> use.apply(name)).getMessage();
      assertTrue(message.contains(problem), message);
    }
  }
}
