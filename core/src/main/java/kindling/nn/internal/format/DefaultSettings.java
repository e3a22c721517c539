package kindling.nn.internal.format;

import static kindling.nn.Layers.*;

import com.google.gson.JsonObject;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.LongFunction;
import kindling.io.internal.Json;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.tensor.Pool;

/**
 * The settings that a description may leave out: those that a layer's factory method does not ask
 * for.
 */
final class DefaultSettings {
  private static final Map<String, JsonObject> OF_TYPE = new HashMap<>();

  static {
    List<LongFunction<Layer>> factories =
        List.of(
            n -> linear(n, n),
            n -> conv1d(n, n, n),
            n -> conv2d(n, n, n),
            n -> maxPool1d(Pool.of(n)),
            n -> maxPool2d(Pool.of(n)),
            n -> avgPool1d(Pool.of(n)),
            n -> avgPool2d(Pool.of(n)),
            Layers::batchNorm,
            n -> layerNorm(n),
            n -> rmsNorm(n),
            n -> groupNorm(n, n),
            n -> leakyRelu(),
            n -> softplus(),
            n -> softmax(),
            n -> logSoftmax(),
            n -> embedding(n, n),
            n -> hashedEmbedding(n, n),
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

  static void addMissing(String type, JsonObject settings) {
    OF_TYPE.getOrDefault(type, new JsonObject()).asMap().forEach(settings.asMap()::putIfAbsent);
  }
}
