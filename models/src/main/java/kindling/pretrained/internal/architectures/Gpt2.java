package kindling.pretrained.internal.architectures;

import java.util.List;
import java.util.Optional;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Pass;
import kindling.tensor.Tensor;

/** GPT-2. */
final class Gpt2 extends Decoder {
  private static final long serialVersionUID = 1;

  static final Architecture FAMILY =
      new Family() {
        @Override
        public String prefix(ModelConfig config) {
          return "transformer";
        }

        @Override
        public String className(ModelConfig config) {
          return "GPT2";
        }

        @Override
        public Backbone body(ModelConfig config, boolean pooled) {
          return new Gpt2(config);
        }

        @Override
        public int longestText(ModelConfig config) {
          return config.size("n_positions");
        }

        @Override
        public int width(ModelConfig config) {
          return config.size("n_embd");
        }
      };

  private Gpt2(ModelConfig config) {
    super(config);
    config.requireUsual("scale_attn_weights", true);
    config.requireUsual("scale_attn_by_inverse_layer_idx", false);
    long width = config.size("n_embd");
    long inner = config.has("n_inner") ? config.size("n_inner") : 4 * width;
    Layer norm = Layers.layerNorm(width).epsilon(config.number("layer_norm_epsilon", 1e-5));
    add("wte", Layers.embedding(config.size("vocab_size"), width));
    add("wpe", Layers.embedding(config.size("n_positions"), width));
    for (int i = 0; i < config.layers("n_layer"); i++) {
      add("h." + i + ".ln_1", norm);
      add("h." + i + ".attn.c_attn", Layers.linear(width, 3 * width));
      add("h." + i + ".attn.c_proj", Layers.linear(width, width));
      add("h." + i + ".ln_2", norm);
      add("h." + i + ".mlp.c_fc", Layers.linear(width, inner));
      add("h." + i + ".mlp.c_proj", Layers.linear(inner, width));
    }
    add("ln_f", norm);
  }

  @Override
  public Tensor forward(Pass pass, Tensor input) {
    Tensor padded = PackedTokens.padded(pass, input);
    PackedTokens tokens = PackedTokens.of(pass, padded.size(1));
    Tensor x =
        tokens.dropout(
            pass.forward("wte", tokens.ids(padded))
                .add(pass.forward("wpe", tokens.positionIds(longestText()))),
            config.number("embd_pdrop", 0.1));
    x =
        blocks(
            pass, x, config.layers("n_layer"), (layer, given) -> block(pass, tokens, layer, given));
    return pass.forward("ln_f", tokens.generates() ? tokens.ends(x, true) : x);
  }

  private Tensor block(Pass pass, PackedTokens tokens, int layer, Tensor x) {
    String block = "h." + layer + ".";
    double p = config.number("resid_pdrop", 0.1);
    List<Tensor> parts =
        pass.forward(block + "attn.c_attn", pass.forward(block + "ln_1", x)).chunk(3, 1);
    Tensor mixed =
        tokens.attend(
            parts.get(0),
            parts.get(1),
            parts.get(2),
            x.size(1) / config.size("n_head"),
            layer,
            config.number("attn_pdrop", 0.1));
    Tensor y = tokens.added(x, block + "attn.c_proj", mixed, p);
    Tensor normed = pass.forward(block + "ln_2", y);
    Tensor inner = activated(pass, block + "mlp.c_fc", normed, "activation_function", "gelu_new");
    return tokens.added(y, block + "mlp.c_proj", inner, p);
  }

  @Override
  public boolean isStoredTransposed(String weight) {
    return weight.matches(".*\\.c_(attn|proj|fc)\\.weight");
  }

  @Override
  public long[] cacheShape(long steps) {
    return new long[] {
      config.size("n_layer"),
      2,
      config.size("n_head"),
      steps,
      config.size("n_embd") / config.size("n_head")
    };
  }

  @Override
  public Optional<String> outputBias() {
    return Optional.of("ln_f.bias");
  }

  @Override
  public Optional<String> tiedWeight() {
    return Optional.of("wte.weight").filter(name -> config.flag("tie_word_embeddings", true));
  }
}
