package kindling.pretrained.internal.architectures;

import java.util.List;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Pass;
import kindling.tensor.Tensor;

/** DistilBERT: BERT's blocks under other names, with no token types and no pooler. */
final class DistilBert extends Backbone {
  private static final long serialVersionUID = 1;

  static final Architecture FAMILY =
      new Architecture() {
        @Override
        public String prefix(ModelConfig config) {
          return "distilbert";
        }

        @Override
        public String className(ModelConfig config) {
          return "DistilBert";
        }

        @Override
        public Backbone body(ModelConfig config, boolean pooled) {
          return new DistilBert(config);
        }

        @Override
        public List<Layer> classifier(ModelConfig config, long outputs) {
          int width = config.size("dim");
          return List.of(
              namedBody(config, false),
              new TokenPooling(TokenPooling.Mode.FIRST, false),
              Layers.named("pre_classifier", config.head(width, width)),
              Layers.relu(),
              Layers.dropout(config.number("seq_classif_dropout", 0.2)),
              Layers.named("classifier", config.head(width, outputs)));
        }
      };

  private DistilBert(ModelConfig config) {
    super(config, false);
    int width = config.size("dim");
    Layer norm = Layers.layerNorm(width).epsilon(1e-12);
    add(
        "embeddings.word_embeddings",
        Layers.embedding(config.size("vocab_size"), width)
            .paddingIndex((long) config.number("pad_token_id", 0)));
    add(
        "embeddings.position_embeddings",
        Layers.embedding(config.size("max_position_embeddings"), width));
    add("embeddings.LayerNorm", norm);
    for (int i = 0; i < config.layers("n_layers"); i++) {
      String block = "transformer.layer." + i + ".";
      for (String part : List.of("q_lin", "k_lin", "v_lin", "out_lin")) {
        add(block + "attention." + part, Layers.linear(width, width));
      }
      add(block + "sa_layer_norm", norm);
      add(block + "ffn.lin1", Layers.linear(width, config.size("hidden_dim")));
      add(block + "ffn.lin2", Layers.linear(config.size("hidden_dim"), width));
      add(block + "output_layer_norm", norm);
    }
  }

  @Override
  public Tensor forward(Pass pass, Tensor input) {
    Tensor padded = PackedTokens.padded(pass, input);
    PackedTokens tokens = PackedTokens.of(pass, padded.size(1));
    Tensor x =
        pass.forward("embeddings.word_embeddings", tokens.ids(padded))
            .add(
                pass.forward(
                    "embeddings.position_embeddings",
                    tokens.positionIds(FAMILY.longestText(config))));
    x = tokens.dropout(pass.forward("embeddings.LayerNorm", x), config.number("dropout", 0.1));
    x =
        blocks(
            pass,
            x,
            config.layers("n_layers"),
            (i, given) -> block(pass, tokens, "transformer.layer." + i + ".", given));
    return x;
  }

  private Tensor block(Pass pass, PackedTokens tokens, String block, Tensor x) {
    Tensor mixed =
        tokens.attend(
            pass.forward(block + "attention.q_lin", x),
            pass.forward(block + "attention.k_lin", x),
            pass.forward(block + "attention.v_lin", x),
            x.size(1) / config.size("n_heads"),
            -1,
            config.number("attention_dropout", 0.1));
    Tensor y =
        pass.forward(
            block + "sa_layer_norm", tokens.added(x, block + "attention.out_lin", mixed, 0));
    Tensor inner = activated(pass, block + "ffn.lin1", y, "activation", "gelu");
    return pass.forward(
        block + "output_layer_norm",
        tokens.added(y, block + "ffn.lin2", inner, config.number("dropout", 0.1)));
  }
}
