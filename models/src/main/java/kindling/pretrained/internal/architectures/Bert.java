package kindling.pretrained.internal.architectures;

import java.util.List;
import kindling.nn.Embedding;
import kindling.nn.Layer;
import kindling.nn.Layers;
import kindling.nn.Pass;
import kindling.tensor.Tensor;

/** BERT, and RoBERTa and XLM-R, which differ from it in their positions and their heads. */
final class Bert extends Backbone {
  private static final long serialVersionUID = 1;

  static final Architecture FAMILY =
      new Architecture() {
        @Override
        public String prefix(ModelConfig config) {
          return isRoberta(config) ? "roberta" : "bert";
        }

        @Override
        public String className(ModelConfig config) {
          return !isRoberta(config)
              ? "Bert"
              : config.type().equals("roberta") ? "Roberta" : "XLMRoberta";
        }

        @Override
        public Backbone body(ModelConfig config, boolean pooled) {
          return new Bert(config, pooled);
        }

        @Override
        public int longestText(ModelConfig config) {
          return config.size("max_position_embeddings")
              - (isRoberta(config) ? padding(config) + 1 : 0);
        }

        @Override
        public List<Layer> classifier(ModelConfig config, long outputs) {
          int width = config.size("hidden_size");
          Layer dropout =
              Layers.dropout(
                  config.number("classifier_dropout", config.number("hidden_dropout_prob", 0.1)));
          return !isRoberta(config)
              ? List.of(
                  namedBody(config, true),
                  dropout,
                  Layers.named("classifier", config.head(width, outputs)))
              : List.of(
                  namedBody(config, false),
                  new TokenPooling(TokenPooling.Mode.FIRST, false),
                  Layers.named(
                      "classifier",
                      dropout,
                      Layers.named("dense", config.head(width, width)),
                      Layers.tanh(),
                      dropout,
                      Layers.named("out_proj", config.head(width, outputs))));
        }
      };

  private Bert(ModelConfig config, boolean pooled) {
    super(config, pooled);
    config.requireUsual("position_embedding_type", "absolute");
    config.requireUsual("is_decoder", false);
    int width = config.size("hidden_size");
    int inner = config.size("intermediate_size");
    Layer norm = Layers.layerNorm(width).epsilon(config.number("layer_norm_eps", 1e-12));
    Embedding positions = Layers.embedding(config.size("max_position_embeddings"), width);
    add(
        "embeddings.word_embeddings",
        Layers.embedding(config.size("vocab_size"), width).paddingIndex(padding(config)));
    add(
        "embeddings.position_embeddings",
        isRoberta(config) ? positions.paddingIndex(padding(config)) : positions);
    add(
        "embeddings.token_type_embeddings",
        Layers.embedding(config.size("type_vocab_size", 2), width));
    add("embeddings.LayerNorm", norm);
    for (int i = 0; i < config.layers("num_hidden_layers"); i++) {
      String block = "encoder.layer." + i + ".";
      for (String part : List.of("self.query", "self.key", "self.value", "output.dense")) {
        add(block + "attention." + part, Layers.linear(width, width));
      }
      add(block + "attention.output.LayerNorm", norm);
      add(block + "intermediate.dense", Layers.linear(width, inner));
      add(block + "output.dense", Layers.linear(inner, width));
      add(block + "output.LayerNorm", norm);
    }
    if (pooled) {
      add("pooler.dense", config.head(width, width));
    }
  }

  private static boolean isRoberta(ModelConfig config) {
    return !config.type().equals("bert");
  }

  private static int padding(ModelConfig config) {
    return (int) config.number("pad_token_id", isRoberta(config) ? 1 : 0);
  }

  @Override
  public Tensor forward(Pass pass, Tensor input) {
    Tensor padded = PackedTokens.padded(pass, input);
    PackedTokens tokens = PackedTokens.of(pass, padded.size(1));
    Tensor positions = tokens.positionIds(FAMILY.longestText(config));
    if (isRoberta(config)) {
      // RoBERTa counts from the padding's id, and skips that token even within a text.
      Tensor real = (padded.dim() == 3 ? padded.select(2, 0) : padded).ne(padding(config));
      positions = tokens.pack(real.cumsum(1).mul(real).add(padding(config)));
    }
    Tensor x =
        pass.forward("embeddings.word_embeddings", tokens.ids(padded))
            .add(pass.forward("embeddings.token_type_embeddings", tokens.types(padded)))
            .add(pass.forward("embeddings.position_embeddings", positions));
    x =
        tokens.dropout(
            pass.forward("embeddings.LayerNorm", x), config.number("hidden_dropout_prob", 0.1));
    x =
        blocks(
            pass,
            x,
            config.layers("num_hidden_layers"),
            (i, given) -> block(pass, tokens, "encoder.layer." + i + ".", given));
    return pooled ? pass.forward("pooler.dense", tokens.ends(x, false)).tanh() : x;
  }

  private Tensor block(Pass pass, PackedTokens tokens, String block, Tensor x) {
    double p = config.number("hidden_dropout_prob", 0.1);
    Tensor mixed =
        tokens.attend(
            pass.forward(block + "attention.self.query", x),
            pass.forward(block + "attention.self.key", x),
            pass.forward(block + "attention.self.value", x),
            x.size(1) / config.size("num_attention_heads"),
            -1,
            config.number("attention_probs_dropout_prob", 0.1));
    Tensor y =
        pass.forward(
            block + "attention.output.LayerNorm",
            tokens.added(x, block + "attention.output.dense", mixed, p));
    Tensor inner = activated(pass, block + "intermediate.dense", y, "hidden_act", "gelu");
    return pass.forward(
        block + "output.LayerNorm", tokens.added(y, block + "output.dense", inner, p));
  }
}
