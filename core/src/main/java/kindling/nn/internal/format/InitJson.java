package kindling.nn.internal.format;

import static kindling.nn.internal.layers.LayerAccess.LAYERS;

import com.google.gson.JsonObject;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiFunction;
import java.util.stream.Stream;
import kindling.io.internal.Fields;
import kindling.nn.Attention;
import kindling.nn.BatchNorm;
import kindling.nn.Convolution;
import kindling.nn.Embedding;
import kindling.nn.EmbeddingBag;
import kindling.nn.GroupNorm;
import kindling.nn.HashedEmbedding;
import kindling.nn.Init;
import kindling.nn.Layer;
import kindling.nn.LayerNorm;
import kindling.nn.Linear;
import kindling.nn.Parameter;
import kindling.nn.Positions;
import kindling.nn.Prelu;
import kindling.nn.Recurrent;
import kindling.nn.RmsNorm;
import kindling.nn.SparseLinear;
import kindling.nn.TransformerBlock;
import kindling.nn.internal.graph.LayerNode;
import kindling.nn.internal.layers.AmendedLayer;

/**
 * The {@code weightInit} and {@code biasInit} of a layer's description. A saved model has its
 * weights, and needs neither.
 */
public final class InitJson {
  static final String WEIGHTS = "weightInit";
  static final String BIASES = "biasInit";

  /** One init that a type of layer lets the user set: its JSON key, and the method that sets it. */
  private record Setter<L extends Layer>(String key, Class<L> type, BiFunction<L, Init, L> method) {
    Layer apply(Layer layer, Init init) {
      return method.apply(type.cast(layer), init);
    }
  }

  private static final List<Setter<?>> SETTERS =
      List.of(
          new Setter<>(WEIGHTS, Linear.class, Linear::weightInit),
          new Setter<>(WEIGHTS, Convolution.class, Convolution::weightInit),
          new Setter<>(WEIGHTS, BatchNorm.class, BatchNorm::weightInit),
          new Setter<>(WEIGHTS, LayerNorm.class, LayerNorm::weightInit),
          new Setter<>(WEIGHTS, GroupNorm.class, GroupNorm::weightInit),
          new Setter<>(WEIGHTS, Recurrent.class, Recurrent::weightInit),
          new Setter<>(WEIGHTS, Attention.class, Attention::weightInit),
          new Setter<>(WEIGHTS, TransformerBlock.class, TransformerBlock::weightInit),
          new Setter<>(WEIGHTS, RmsNorm.class, RmsNorm::weightInit),
          new Setter<>(WEIGHTS, Embedding.class, Embedding::weightInit),
          new Setter<>(WEIGHTS, HashedEmbedding.class, HashedEmbedding::weightInit),
          new Setter<>(WEIGHTS, EmbeddingBag.class, EmbeddingBag::weightInit),
          new Setter<>(WEIGHTS, SparseLinear.class, SparseLinear::weightInit),
          new Setter<>(WEIGHTS, Prelu.class, Prelu::weightInit),
          new Setter<>(WEIGHTS, Positions.class, Positions::weightInit),
          new Setter<>(BIASES, Linear.class, Linear::biasInit),
          new Setter<>(BIASES, SparseLinear.class, SparseLinear::biasInit),
          new Setter<>(BIASES, Convolution.class, Convolution::biasInit),
          new Setter<>(BIASES, BatchNorm.class, BatchNorm::biasInit),
          new Setter<>(BIASES, LayerNorm.class, LayerNorm::biasInit),
          new Setter<>(BIASES, GroupNorm.class, GroupNorm::biasInit),
          new Setter<>(BIASES, Recurrent.class, Recurrent::biasInit),
          new Setter<>(BIASES, Attention.class, Attention::biasInit),
          new Setter<>(BIASES, TransformerBlock.class, TransformerBlock::biasInit));

  /** An init that no layer has by default. Setting it reveals which parameters a setter affects. */
  private static final Init MARKER = Init.constant(Double.MIN_VALUE);

  private InitJson() {}

  /** Adds each init that is not the default to the JSON that {@link LayerJson} wrote. */
  public static void write(Layer given, JsonObject json) {
    Layer layer = AmendedLayer.baseOf(given);
    List<Setter<?>> setters = setters(layer).toList();
    if (setters.isEmpty()) {
      given
          .children()
          .forEach(
              (name, child) ->
                  write(child, json.getAsJsonObject("children").getAsJsonObject(name)));
      return;
    }
    Map<String, JsonObject> chosen = inits(layer);
    Map<String, JsonObject> defaults =
        inits(LayerJson.read(new Fields(json, "toJson"), CustomTypes.NONE, "toJson"));
    for (Setter<?> setter : setters) {
      Map<String, JsonObject> marked = inits(setter.apply(layer, MARKER));
      chosen.forEach(
          (name, init) -> {
            if (LAYERS.describe(MARKER).equals(marked.get(name))
                && !init.equals(defaults.get(name))) {
              json.add(setter.key(), init);
            }
          });
    }
  }

  private static Map<String, JsonObject> inits(Layer layer) {
    Map<String, Parameter> declared = new LinkedHashMap<>();
    LayerNode unused = new LayerNode(layer, "", 0, declared);
    Map<String, JsonObject> inits = new LinkedHashMap<>();
    declared.forEach((name, parameter) -> inits.put(name, LAYERS.describe(LAYERS.init(parameter))));
    return inits;
  }

  /** Applies the {@code weightInit} and {@code biasInit} of the JSON, if any, to the layer. */
  static Layer read(Layer plain, Fields json) {
    Layer layer = plain;
    for (String key : List.of(WEIGHTS, BIASES)) {
      if (json.has(key)) {
        layer =
            setters(plain)
                .filter(setter -> setter.key().equals(key))
                .findFirst()
                .orElseThrow(() -> json.error("is of a type that takes no \"" + key + "\""))
                .apply(layer, init(json.object(key)));
      }
    }
    return layer;
  }

  private static Stream<Setter<?>> setters(Layer layer) {
    return SETTERS.stream().filter(setter -> setter.type().isInstance(layer));
  }

  private static Init init(Fields json) {
    return switch (json.string("type")) {
      case "constant" -> {
        json.allowOnly("type", "value");
        yield Init.constant(json.number("value"));
      }
      case "uniform" -> {
        json.allowOnly("type", "low", "high");
        yield Init.uniform(json.number("low"), json.number("high"));
      }
      case "normal" -> {
        json.allowOnly("type", "mean", "std");
        yield Init.normal(json.number("mean"), json.number("std"));
      }
      case "glorotUniform" -> adjusted(Init.glorotUniform(), json);
      case "glorotNormal" -> adjusted(Init.glorotNormal(), json);
      case "kaimingUniform" -> adjusted(Init.kaimingUniform(), json);
      case "kaimingNormal" -> adjusted(Init.kaimingNormal(), json);
      default ->
          throw json.error(
              "needs the type constant, uniform, normal, glorotUniform, glorotNormal,"
                  + " kaimingUniform or kaimingNormal");
    };
  }

  private static Init adjusted(Init rule, Fields json) {
    json.allowOnly("type", "gain", "fanOut");
    Init init = json.has("gain") ? rule.gain(json.number("gain")) : rule;
    return json.has("fanOut") && json.flag("fanOut") ? init.fanOut() : init;
  }
}
