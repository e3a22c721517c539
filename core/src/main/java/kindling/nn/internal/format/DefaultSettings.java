package kindling.nn.internal.format;

import static kindling.nn.Layers.*;
import static kindling.nn.Layers.embeddingBag;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonPrimitive;
import java.util.HashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.LongFunction;
import java.util.stream.IntStream;
import kindling.io.internal.Json;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.tensor.Interpolation;
import kindling.tensor.Pool;

/**
 * Completes the settings of a short description. It may leave out those that a layer's factory
 * method does not ask for, and give one number in place of a list.
 */
final class DefaultSettings {
  private static final Map<String, JsonObject> OF_TYPE = new HashMap<>();
  private static final Set<String> LISTS =
      Set.of(
          "kernel",
          "size",
          "stride",
          "padding",
          "dilation",
          "outputPadding",
          "scaleFactor",
          "shape");

  static {
    List<LongFunction<Layer>> factories =
        List.of(
            n -> linear(n, n),
            n -> conv1d(n, n, n),
            n -> conv2d(n, n, n),
            n -> conv3d(n, n, n),
            n -> convTranspose1d(n, n, n),
            n -> convTranspose2d(n, n, n),
            n -> convTranspose3d(n, n, n),
            n -> maxPool1d(Pool.of(n)),
            n -> maxPool2d(Pool.of(n)),
            n -> maxPool3d(Pool.of(n)),
            n -> avgPool1d(Pool.of(n)),
            n -> avgPool2d(Pool.of(n)),
            n -> avgPool3d(Pool.of(n)),
            n -> upsample(Interpolation.toSize(n)),
            Layers::batchNorm,
            n -> layerNorm(n),
            n -> rmsNorm(n),
            n -> groupNorm(n, n),
            n -> leakyRelu(),
            n -> elu(),
            n -> prelu(),
            n -> softplus(),
            n -> softmax(),
            n -> logSoftmax(),
            n -> embedding(n, n),
            n -> hashedEmbedding(n, n),
            n -> embeddingBag(n, n),
            n -> Layers.sparseLinear(n, n),
            n -> positions(n, n),
            n -> rnn(n, n),
            n -> rnnRelu(n, n),
            n -> lstm(n, n),
            n -> gru(n, n),
            n -> attention(n, n),
            n -> transformerBlock(n, n, n, n == 2),
            n -> meanOverTime(),
            n -> lastStep(),
            n -> concat(identity(), identity()));
    for (LongFunction<Layer> factory : factories) {
      // Build the layer in two sizes. The settings that are the same in both are the defaults.
      JsonObject common = settings(factory.apply(2));
      JsonObject other = settings(factory.apply(3));
      common
          .entrySet()
          .removeIf(setting -> !setting.getValue().equals(other.get(setting.getKey())));
      OF_TYPE.put(factory.apply(2).typeName().orElseThrow(), common);
    }
  }

  private DefaultSettings() {}

  private static JsonObject settings(Layer layer) {
    return Json.parse(layer.description(), "a built-in layer").json();
  }

  static void complete(String type, JsonObject settings) {
    OF_TYPE.getOrDefault(type, new JsonObject()).asMap().forEach(settings.asMap()::putIfAbsent);
    if (type.matches("(max|avg)Pool\\dd") && settings.has("size")) {
      settings.asMap().putIfAbsent("stride", settings.get("size"));
    }
    for (String key : LISTS) {
      if (settings.get(key) instanceof JsonPrimitive value && value.isNumber()) {
        JsonArray list = new JsonArray();
        list.add(value);
        settings.add(key, list);
      }
    }
  }

  /** Children that have names of their own run in the order in which they are written. */
  static void orderChildren(String type, JsonObject settings, Set<String> children) {
    if (!Set.of("sequential", "concat", "residual", "heads").contains(type)
        || settings.has("order")) {
      return;
    }
    Set<String> members = new LinkedHashSet<>(children);
    if (type.equals("residual")) {
      for (String role : List.of("shortcut", "after")) {
        if (!settings.has(role) && members.contains(role)) {
          settings.addProperty(role, role);
        }
        if (settings.get(role) instanceof JsonPrimitive name) {
          members.remove(name.getAsString());
        }
      }
    }
    // Numbered children go by their numbers, even where a tool has sorted them as text.
    if (!IntStream.range(0, members.size())
        .mapToObj(Integer::toString)
        .allMatch(members::contains)) {
      JsonArray order = new JsonArray();
      members.forEach(order::add);
      settings.add("order", order);
    }
  }
}
