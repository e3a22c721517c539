package kindling.pretrained.internal.architectures;

import java.util.Optional;
import java.util.function.UnaryOperator;
import kindling.nn.Embedding;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Pass;
import kindling.tensor.Tensor;

/** Llama, and models of its form such as SmolLM. */
final class Llama extends Decoder {
  private static final long serialVersionUID = 1;

  static final Architecture FAMILY =
      new Family() {
        @Override
        public String prefix(ModelConfig config) {
          return "model";
        }

        @Override
        public String className(ModelConfig config) {
          return "Llama";
        }

        @Override
        public Backbone body(ModelConfig config, boolean pooled) {
          return new Llama(config);
        }

        @Override
        public int width(ModelConfig config) {
          return config.size("hidden_size");
        }
      };

  private final long size;
  private final long keyHeads;
  private final RotaryPositions rotary;

  private Llama(ModelConfig config) {
    super(config);
    int width = config.size("hidden_size");
    int heads = config.size("num_attention_heads");
    int inner = config.size("intermediate_size");
    size = config.size("head_dim", width / heads);
    keyHeads = config.size("num_key_value_heads", heads);
    rotary = new RotaryPositions(config, size);
    boolean bias = config.flag("attention_bias", false);
    boolean innerBias = config.flag("mlp_bias", false);
    Layer norm = Layers.rmsNorm(width).epsilon(config.number("rms_norm_eps", 1e-6));
    Embedding words = Layers.embedding(config.size("vocab_size"), width);
    add(
        "embed_tokens",
        config.number("pad_token_id", -1) < 0
            ? words
            : words.paddingIndex((long) config.number("pad_token_id", 0)));
    for (int i = 0; i < config.layers("num_hidden_layers"); i++) {
      String block = "layers." + i + ".";
      add(block + "input_layernorm", norm);
      add(block + "self_attn.q_proj", Layers.linear(width, heads * size, bias));
      add(block + "self_attn.k_proj", Layers.linear(width, keyHeads * size, bias));
      add(block + "self_attn.v_proj", Layers.linear(width, keyHeads * size, bias));
      add(block + "self_attn.o_proj", Layers.linear(heads * size, width, bias));
      add(block + "post_attention_layernorm", norm);
      add(block + "mlp.gate_proj", Layers.linear(width, inner, innerBias));
      add(block + "mlp.up_proj", Layers.linear(width, inner, innerBias));
      add(block + "mlp.down_proj", Layers.linear(inner, width, innerBias));
    }
    add("norm", norm);
  }

  @Override
  public Tensor forward(Pass pass, Tensor input) {
    Tensor padded = PackedTokens.padded(pass, input);
    PackedTokens tokens = PackedTokens.of(pass, padded.size(1));
    UnaryOperator<Tensor> turn = rotary.at(tokens.positions(longestText()), pass);
    Tensor x = pass.forward("embed_tokens", tokens.ids(padded));
    x =
        blocks(
            pass,
            x,
            config.layers("num_hidden_layers"),
            (layer, given) -> block(pass, tokens, turn, layer, given));
    return pass.forward("norm", tokens.generates() ? tokens.ends(x, true) : x);
  }

  private Tensor block(
      Pass pass, PackedTokens tokens, UnaryOperator<Tensor> turn, int layer, Tensor x) {
    String block = "layers." + layer + ".";
    Tensor normed = pass.forward(block + "input_layernorm", x);
    Tensor mixed =
        tokens.attend(
            turn.apply(pass.forward(block + "self_attn.q_proj", normed)),
            turn.apply(pass.forward(block + "self_attn.k_proj", normed)),
            pass.forward(block + "self_attn.v_proj", normed),
            size,
            layer,
            config.number("attention_dropout", 0));
    Tensor y = tokens.added(x, block + "self_attn.o_proj", mixed, 0);
    Tensor again = pass.forward(block + "post_attention_layernorm", y);
    Tensor inner =
        activated(pass, block + "mlp.gate_proj", again, "hidden_act", "silu")
            .mul(pass.forward(block + "mlp.up_proj", again));
    return tokens.added(y, block + "mlp.down_proj", inner, 0);
  }

  @Override
  public long[] cacheShape(long steps) {
    return new long[] {config.size("num_hidden_layers"), 2, keyHeads, steps, size};
  }

  @Override
  public Optional<String> tiedWeight() {
    return Optional.of("embed_tokens.weight")
        .filter(name -> config.flag("tie_word_embeddings", false));
  }
}
