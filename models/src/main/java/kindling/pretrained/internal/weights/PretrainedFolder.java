package kindling.pretrained.internal.weights;

import static java.nio.charset.StandardCharsets.UTF_8;
import static kindling.nn.internal.NetworkAccess.NETWORKS;

import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonObject;
import java.io.IOException;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Stream;
import kindling.KindlingException;
import kindling.io.internal.Location;
import kindling.io.internal.SafetensorsWriter;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Linear;
import kindling.nn.Network;
import kindling.nn.RawInput;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.graph.LayerNode;
import kindling.nn.internal.layers.AmendedLayer;
import kindling.pretrained.internal.architectures.Architecture;
import kindling.pretrained.internal.architectures.Architectures;
import kindling.pretrained.internal.architectures.Backbone;
import kindling.pretrained.internal.architectures.Decoder;
import kindling.pretrained.internal.architectures.ModelConfig;
import kindling.pretrained.internal.architectures.TokenPooling;
import kindling.tensor.Tensor;

/** Writes a network as the folder that transformers reads. */
public final class PretrainedFolder {
  private static final Gson PRETTY =
      new GsonBuilder().setPrettyPrinting().serializeNulls().disableHtmlEscaping().create();

  /** The file of the tokenizer or the image processor, and the most tokens of a text. */
  public record InputFile(String name, String text, int maxLength) {}

  private PretrainedFolder() {}

  /** Takes a network without adapters. */
  public static void write(Network network, Location folder, InputFile input) {
    Map.Entry<String, Backbone> found =
        Backbone.in(network)
            .orElseThrow(
                () ->
                    new KindlingException(
                        "the network has no pretrained model among its outermost layers"));
    Backbone body = found.getValue();
    Map<String, Tensor> state = LabelFolding.stateDict(network);
    network.ties().keySet().forEach(state::remove);
    Architecture architecture = Architectures.of(body.config());
    Layer last =
        List.copyOf(network.layer().children().values()).get(network.layer().children().size() - 1);
    boolean writes = network.layer().children().containsKey(Decoder.HEAD);
    long outputs =
        writes || last instanceof TokenPooling || AmendedLayer.baseOf(last) instanceof Backbone
            ? 0
            : outputs(last);
    requireOwnLayers(
        network,
        writes
            ? architecture.languageModel(body.config())
            : outputs > 0
                ? architecture.classifier(body.config(), outputs)
                : architecture.embedder(body.config()));

    Map<String, Tensor> weights = new LinkedHashMap<>();
    state.forEach(
        (name, value) ->
            weights.put(
                body.storedName(name),
                (body.isStoredTransposed(name) ? value.t() : value).to(network.dtype())));
    Map<String, String> files = new TreeMap<>(body.config().files());
    files.put(input.name, input.text);
    if (outputs > 0 || writes) {
      files
          .keySet()
          .removeAll(Set.of("modules.json", "1_Pooling/config.json", "sentence_bert_config.json"));
    }
    if (input.maxLength > 0) {
      files.put(
          "tokenizer_config.json",
          withLength(body.config(), "tokenizer_config.json", "model_max_length", input));
      files.computeIfPresent(
          "sentence_bert_config.json",
          (name, text) -> withLength(body.config(), name, "max_seq_length", input));
    }
    files.put("config.json", PRETTY.toJson(config(network, body.config(), outputs, writes)));
    try {
      folder
          .child("model.safetensors")
          .replace(
              new SafetensorsWriter(weights, Map.of("format", "pt"), "cannot save to " + folder));
      for (Map.Entry<String, String> file : files.entrySet()) {
        Location place = folder;
        for (String part : file.getKey().split("/", -1)) {
          place = place.child(part);
        }
        place.replace(out -> out.write(file.getValue().getBytes(UTF_8)));
      }
    } catch (IOException e) {
      throw new KindlingException("cannot save to " + folder + ": " + e, e);
    }
  }

  /** The width of a head's last linear layer. */
  private static long outputs(Layer head) {
    List<Layer> inner = List.copyOf(head.children().values());
    return !inner.isEmpty()
        ? outputs(inner.get(inner.size() - 1))
        : head instanceof Linear ? head.parameters().get(0).shape()[0] : 1;
  }

  /** Transformers builds its own layers from the configuration, and would pass over any others. */
  private static void requireOwnLayers(Network network, List<Layer> expected) {
    Layer own =
        Layers.sequential(
            Stream.concat(Stream.of(Layers.identity()), expected.stream()).toArray(Layer[]::new));
    if (!outline(own).equals(outline(network.layer()))) {
      throw new KindlingException(
          "the network's layers were changed after it came from its pretrained model, so transformers could not build it; use save");
    }
  }

  private static List<String> outline(Layer root) {
    return new LayerNode(root, "", 0, new HashMap<>())
        .all()
        .skip(2)
        .map(node -> node.path + " " + node.layer.typeName() + node.layer.description())
        .toList();
  }

  private static String withLength(ModelConfig config, String file, String key, InputFile input) {
    JsonObject json = config.file(file).json();
    json.addProperty(key, input.maxLength);
    return PRETTY.toJson(json);
  }

  private static JsonObject config(
      Network network, ModelConfig model, long outputs, boolean writes) {
    JsonObject json = model.file("config.json").json();
    Architecture architecture = Architectures.of(model);
    String task =
        writes
            ? (model.type().equals("gpt2") ? "LMHeadModel" : "ForCausalLM")
            : outputs == 0
                ? "Model"
                : architecture.kind() == RawInput.Kind.IMAGE
                    ? "ForImageClassification"
                    : "ForSequenceClassification";
    List.of("torch_dtype", "_name_or_path", "_num_labels", "num_labels", "problem_type")
        .forEach(json::remove);
    json.addProperty(
        "dtype",
        switch (network.dtype()) {
          case F16 -> "float16";
          case BF16 -> "bfloat16";
          case F64 -> "float64";
          default -> "float32";
        });
    if (json.has("pretrained_cfg")) {
      json.addProperty("num_classes", outputs);
      json.getAsJsonObject("pretrained_cfg").addProperty("num_classes", outputs);
      json.remove("label_names");
    } else {
      json.add("architectures", PRETTY.toJsonTree(List.of(architecture.className(model) + task)));
    }
    if (outputs > 0) {
      Optional<Preparation> preparation = NETWORKS.preparation(network);
      List<String> trained = preparation.map(each -> each.target().classes()).orElse(List.of());
      List<String> names =
          trained.size() == outputs
              ? trained
              : preparation.isEmpty() && model.labels().size() == outputs
                  ? model.labels()
                  : List.of();
      JsonObject byId = new JsonObject();
      JsonObject byName = new JsonObject();
      for (int id = 0; id < outputs; id++) {
        String name = names.isEmpty() ? "LABEL_" + id : names.get(id);
        byId.addProperty(Integer.toString(id), name);
        byName.addProperty(name, id);
      }
      json.add("id2label", byId);
      json.add("label2id", byName);
      if (preparation.filter(Preparation::scalesOutput).isPresent()) {
        json.addProperty("problem_type", "regression");
      }
    }
    return json;
  }
}
