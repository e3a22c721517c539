package kindling.pretrained.internal.architectures;

import java.util.List;
import java.util.stream.LongStream;
import kindling.nn.Init;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Parameter;
import kindling.nn.Pass;
import kindling.nn.RawInput;
import kindling.nn.internal.layers.LayerChecks;
import kindling.tensor.Conv;
import kindling.tensor.Tensor;

/** The Vision Transformer. It gives the vector of the class token. */
final class Vit extends Backbone {
  private static final long serialVersionUID = 1;

  static final Architecture FAMILY =
      new Architecture() {
        @Override
        public RawInput.Kind kind() {
          return RawInput.Kind.IMAGE;
        }

        @Override
        public String prefix(ModelConfig config) {
          return "vit";
        }

        @Override
        public String className(ModelConfig config) {
          return "ViT";
        }

        @Override
        public Backbone body(ModelConfig config, boolean pooled) {
          return new Vit(config);
        }

        @Override
        public List<Layer> classifier(ModelConfig config, long outputs) {
          return List.of(
              namedBody(config, false),
              Layers.named("classifier", config.head(config.size("hidden_size"), outputs)));
        }

        @Override
        public List<Layer> embedder(ModelConfig config) {
          return List.of(namedBody(config, false));
        }
      };

  private final long width;
  private final long side;
  private final long steps;

  private Vit(ModelConfig config) {
    super(config, false);
    width = config.size("hidden_size");
    side = config.size("image_size");
    int patch = config.size("patch_size");
    steps = 1 + (side / patch) * (side / patch);
    Layer norm = Layers.layerNorm(width).epsilon(config.number("layer_norm_eps", 1e-12));
    add(
        "embeddings.patch_embeddings.projection",
        Layers.conv2d(config.size("num_channels", 3), width, patch, Conv.defaults().stride(patch)));
    for (int i = 0; i < config.layers("num_hidden_layers"); i++) {
      String block = "encoder.layer." + i + ".";
      add(block + "layernorm_before", norm);
      for (String part : List.of("query", "key", "value")) {
        add(
            block + "attention.attention." + part,
            Layers.linear(width, width, config.flag("qkv_bias", true)));
      }
      add(block + "attention.output.dense", Layers.linear(width, width));
      add(block + "layernorm_after", norm);
      add(block + "intermediate.dense", Layers.linear(width, config.size("intermediate_size")));
      add(block + "output.dense", Layers.linear(config.size("intermediate_size"), width));
    }
    add("layernorm", norm);
  }

  @Override
  public List<Parameter> parameters() {
    return List.of(
        Parameter.of("embeddings.cls_token", Init.zeros(), 1, 1, width),
        Parameter.of("embeddings.position_embeddings", Init.zeros(), 1, steps, width));
  }

  @Override
  public Tensor forward(Pass pass, Tensor images) {
    if (images.dim() != 4 || images.size(2) != side || images.size(3) != side) {
      throw LayerChecks.mismatch("vit", "[rows, channels, " + side + ", " + side + "]", images);
    }
    long rows = images.size(0);
    PackedTokens tokens =
        new PackedTokens(pass, LongStream.generate(() -> steps).limit(rows).toArray());
    Tensor patches =
        pass.forward("embeddings.patch_embeddings.projection", images).flatten(2).transpose(1, 2);
    Tensor x =
        Tensor.cat(
                List.of(pass.parameter("embeddings.cls_token").expand(rows, 1, width), patches), 1)
            .add(pass.parameter("embeddings.position_embeddings"));
    x = tokens.dropout(x.flatten(0, 1), config.number("hidden_dropout_prob", 0));
    x =
        blocks(
            pass,
            x,
            config.layers("num_hidden_layers"),
            (i, given) -> block(pass, tokens, "encoder.layer." + i + ".", given));
    return pass.forward("layernorm", tokens.ends(x, false));
  }

  private Tensor block(Pass pass, PackedTokens tokens, String block, Tensor x) {
    double p = config.number("hidden_dropout_prob", 0);
    Tensor normed = pass.forward(block + "layernorm_before", x);
    String part = block + "attention.attention.";
    Tensor mixed =
        tokens.attend(
            pass.forward(part + "query", normed),
            pass.forward(part + "key", normed),
            pass.forward(part + "value", normed),
            width / config.size("num_attention_heads"),
            -1,
            config.number("attention_probs_dropout_prob", 0));
    Tensor y = tokens.added(x, block + "attention.output.dense", mixed, p);
    Tensor again = pass.forward(block + "layernorm_after", y);
    Tensor inner = activated(pass, block + "intermediate.dense", again, "hidden_act", "gelu");
    return tokens.added(y, block + "output.dense", inner, p);
  }
}
