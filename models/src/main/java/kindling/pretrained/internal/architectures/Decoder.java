package kindling.pretrained.internal.architectures;

import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import kindling.DataException;
import kindling.io.internal.Fields;
import kindling.nn.Layer;
import kindling.nn.Layers;

/**
 * The body of a model in which a token sees only the earlier ones, and which can so continue a
 * text.
 */
public abstract class Decoder extends Backbone {
  private static final long serialVersionUID = 1;

  /** The layer that gives the next token's logits. */
  public static final String HEAD = "lm_head";

  /** The layer that gives classes or amounts. As in transformers, it has no bias. */
  public static final String SCORE = "score";

  /** The heads that all decoders share. */
  interface Family extends Architecture {
    int width(ModelConfig config);

    @Override
    default List<Layer> classifier(ModelConfig config, long outputs) {
      return List.of(
          namedBody(config, false),
          new TokenPooling(TokenPooling.Mode.LAST, false),
          Layers.named(SCORE, config.head(width(config), outputs).bias(false)));
    }

    @Override
    default List<Layer> languageModel(ModelConfig config) {
      return List.of(
          namedBody(config, false),
          Layers.named(HEAD, Layers.linear(width(config), config.size("vocab_size"), false)),
          new TokenPooling(TokenPooling.Mode.STEPS, false));
    }
  }

  Decoder(ModelConfig config) {
    super(config, false);
  }

  /** One row's {@code [layers, 2, heads, steps, size]}. */
  public abstract long[] cacheShape(long steps);

  /** The name within the body of the embedding's weight, if the head shares it. */
  public abstract Optional<String> tiedWeight();

  /** The name within the body of a bias that is added to its output, if there is one. */
  public Optional<String> outputBias() {
    return Optional.empty();
  }

  public int longestText() {
    return Architectures.of(config).longestText(config);
  }

  /** What stands for an empty prompt. */
  public int firstToken() {
    if (!config.has("bos_token_id")) {
      throw new DataException("a prompt is empty, and the model has no token to begin with");
    }
    return (int) config.number("bos_token_id", 0);
  }

  public Set<Integer> endTokens() {
    String key = "eos_token_id";
    Fields generation = config.file("generation_config.json");
    Fields source = generation.has(key) ? generation : config.fields();
    long[] ids =
        !source.has(key)
            ? new long[0]
            : source.json().get(key).isJsonArray()
                ? source.integers(key)
                : new long[] {source.integer(key)};
    return Arrays.stream(ids).mapToObj(id -> (int) id).collect(Collectors.toSet());
  }
}
