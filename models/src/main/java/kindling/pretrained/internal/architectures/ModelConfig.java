package kindling.pretrained.internal.architectures;

import static java.util.Objects.requireNonNull;

import com.google.gson.JsonObject;
import java.io.Serializable;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.backend.Unary;
import kindling.io.internal.Fields;
import kindling.io.internal.Json;
import kindling.nn.Init;
import kindling.nn.Layers;
import kindling.nn.Linear;
import kindling.nn.RawInput;
import kindling.nn.internal.Names;
import kindling.pretrained.internal.hub.ModelFiles;
import kindling.tensor.internal.LinearEpilogue;
import org.jspecify.annotations.Nullable;

/** A model's {@code config.json}, with the other small files that say how it is used, by name. */
public final class ModelConfig implements Serializable {
  private static final long serialVersionUID = 1;

  static final String CONFIG = "config.json";
  private static final List<String> OTHERS =
      List.of(
          "tokenizer_config.json",
          "special_tokens_map.json",
          "generation_config.json",
          "modules.json",
          "sentence_bert_config.json",
          "1_Pooling/config.json");
  private static final int MOST_CHARACTERS = 4 << 20;
  private static final int MOST_LAYERS = 1000;

  private final TreeMap<String, String> files;
  private final String where;
  private transient volatile @Nullable Fields fields;

  /** Set only on a fresh copy. */
  private boolean dropsHead;

  /** {@code where} names the model in errors. */
  public ModelConfig(Map<String, String> files, String where) {
    this.files = new TreeMap<>(files);
    this.where = where;
    if (files.values().stream().mapToLong(String::length).sum() > MOST_CHARACTERS) {
      throw new FormatException(
          where
              + ": the files of a model's settings have at most "
              + MOST_CHARACTERS
              + " characters");
    }
  }

  public static ModelConfig read(ModelFiles model) {
    Map<String, String> files = new HashMap<>();
    files.put(
        CONFIG,
        model
            .text(CONFIG)
            .orElseThrow(
                () ->
                    new KindlingException(
                        "there is no model at " + model + ": it has no " + CONFIG)));
    // Another architecture is refused before anything more is fetched.
    if (Architectures.of(new ModelConfig(files, model.toString())).kind() == RawInput.Kind.TEXT) {
      OTHERS.forEach(name -> model.text(name).ifPresent(text -> files.put(name, text)));
    }
    return new ModelConfig(files, model.toString());
  }

  static ModelConfig read(Fields saved) {
    saved.allowOnly(Stream.concat(Stream.of(CONFIG), OTHERS.stream()).toArray(String[]::new));
    Map<String, String> files = new HashMap<>(Map.of(CONFIG, saved.string(CONFIG)));
    saved.keys().forEach(name -> files.put(name, saved.string(name)));
    return new ModelConfig(files, "a pretrained layer");
  }

  /** For a network that leaves the model's own head out. */
  public ModelConfig withoutLabels() {
    JsonObject json = file(CONFIG).json();
    List.of("id2label", "label2id", "num_classes").forEach(json::remove);
    Map<String, String> changed = new HashMap<>(files);
    changed.put(CONFIG, json.toString());
    ModelConfig copy = new ModelConfig(changed, where);
    copy.dropsHead = true;
    return copy;
  }

  public boolean dropsHead() {
    return dropsHead;
  }

  public Map<String, String> files() {
    return Collections.unmodifiableMap(files);
  }

  public String json() {
    return requireNonNull(files.get(CONFIG));
  }

  /** One of the files, or an empty object where the model lacks it. */
  public Fields file(String name) {
    return Json.parse(files.getOrDefault(name, "{}"), where + ": " + name);
  }

  Fields fields() {
    Fields parsed = fields;
    if (parsed == null) {
      parsed = file(CONFIG);
      fields = parsed;
    }
    return parsed;
  }

  /** Transformers' name for the architecture, or else timm's. */
  public String type() {
    return has("pretrained_cfg")
        ? "timm/" + fields().string("architecture")
        : fields().string("model_type");
  }

  boolean has(String key) {
    return fields().has(key);
  }

  int size(String key) {
    long value = fields().integer(key);
    if (value < 1 || value > Integer.MAX_VALUE) {
      throw fields().error("\"" + key + "\" is " + value + ", and no size");
    }
    return (int) value;
  }

  int size(String key, int fallback) {
    return has(key) ? size(key) : fallback;
  }

  int layers(String key) {
    return depth(size(key));
  }

  int depth(long count) {
    if (count < 1 || count > MOST_LAYERS) {
      throw fields().error("a model has 1 to " + MOST_LAYERS + " layers, not " + count);
    }
    return (int) count;
  }

  double number(String key, double fallback) {
    return has(key) ? fields().number(key) : fallback;
  }

  boolean flag(String key, boolean fallback) {
    return has(key) ? fields().flag(key) : fallback;
  }

  /** Refuses a setting that would change the model's outputs, unless it has its usual value. */
  void requireUsual(String key, Object usual) {
    String found =
        has(key) ? fields().json().get(key).toString().replace("\"", "") : usual.toString();
    if (!found.equals(usual.toString())) {
      throw lacking(type() + " with " + key + " " + Fields.brief(found));
    }
  }

  FormatException lacking(String what) {
    return new FormatException(
        where
            + ": Kindling lacks "
            + what
            + "; load the model in Python with transformers, and give it to Network.from_torch");
  }

  LinearEpilogue activation(String key, String fallback) {
    String name = has(key) ? fields().string(key) : fallback;
    return LinearEpilogue.of(
        switch (name) {
          case "gelu" -> Unary.GELU;
          case "gelu_new", "gelu_pytorch_tanh", "gelu_fast" -> Unary.GELU_TANH;
          case "relu" -> Unary.RELU;
          case "silu", "swish" -> Unary.SILU;
          default -> throw lacking("the activation " + Names.quoted(name));
        });
  }

  /** A new linear layer of a head, which starts as transformers' would. */
  Linear head(long in, long out) {
    return Layers.linear(in, out)
        .weightInit(Init.normal(0, number("initializer_range", 0.02)))
        .biasInit(Init.zeros());
  }

  public List<String> labels() {
    if (has("id2label")) {
      Fields names = fields().object("id2label");
      return IntStream.range(0, names.keys().size())
          .mapToObj(id -> names.string(Integer.toString(id)))
          .toList();
    }
    return has("num_classes") && fields().integer("num_classes") > 0
        ? IntStream.range(0, Math.min(1 << 20, size("num_classes")))
            .mapToObj(Integer::toString)
            .toList()
        : List.of();
  }
}
