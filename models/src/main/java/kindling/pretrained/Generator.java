package kindling.pretrained;

import com.google.errorprone.annotations.CheckReturnValue;
import java.io.Serializable;
import java.util.ArrayList;
import java.util.List;
import kindling.DataException;
import kindling.KindlingException;
import kindling.Layout;
import kindling.internal.Seeds;
import kindling.nn.Layer;
import kindling.nn.Network;
import kindling.nn.internal.Names;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.layers.LayerChecks;
import kindling.pretrained.internal.architectures.Backbone;
import kindling.pretrained.internal.architectures.Decoder;
import kindling.pretrained.internal.generation.Continuation;
import kindling.pretrained.internal.generation.TokenSampler;
import kindling.tensor.internal.FixedWeights;

/** Continues texts with a language model. It is immutable, and safe from many threads. */
public final class Generator implements Serializable {
  private static final long serialVersionUID = 1;

  /** Texts that are continued together read the weights once for all. */
  private static final int MOST_ROWS = 32;

  private static final long MOST_CACHE_BYTES = 256 << 20;

  private final Network network;
  private final int maxNewTokens;
  private final double temperature;
  private final double topP;
  private final long seed;

  private Generator(Network network, int maxNewTokens, double temperature, double topP, long seed) {
    this.network = network;
    this.maxNewTokens = maxNewTokens;
    this.temperature = temperature;
    this.topP = topP;
    this.seed = seed;
  }

  /**
   * Greedy, for 64 tokens. The network must come from {@link Pretrained#languageModel}, and is not
   * copied.
   */
  public static Generator of(Network languageModel) {
    Generator generator = new Generator(languageModel, 64, 0, 1, 7);
    if (Backbone.in(languageModel).filter(found -> found.getValue() instanceof Decoder).isEmpty()
        || !languageModel.layer().children().containsKey(Decoder.HEAD)
        || !(generator.first() instanceof Tokenizer)) {
      throw new KindlingException(
          "only a network from Pretrained.languageModel() can generate text");
    }
    return generator;
  }

  /** A text also ends at the model's end token, and at its length. */
  @CheckReturnValue
  public Generator maxNewTokens(int count) {
    return new Generator(
        network,
        (int) LayerChecks.size("generate", "maxNewTokens", count),
        temperature,
        topP,
        seed);
  }

  /** Draws each token from the softmax of the logits over this. Zero takes the likeliest token. */
  @CheckReturnValue
  public Generator temperature(double value) {
    return new Generator(
        network,
        maxNewTokens,
        value == 0 ? 0 : LayerChecks.positive("generate", "temperature", value),
        topP,
        seed);
  }

  /**
   * Draws only among the fewest likeliest tokens whose probabilities reach this sum. It matters
   * only with a temperature.
   */
  @CheckReturnValue
  public Generator topP(double mass) {
    return new Generator(
        network, maxNewTokens, temperature, LayerChecks.fraction("generate", "topP", mass), seed);
  }

  /** The draws depend on this seed and on the prompt, and on nothing else. */
  @CheckReturnValue
  public Generator seed(long value) {
    return new Generator(network, maxNewTokens, temperature, topP, value);
  }

  private Layer first() {
    return network.layer().children().values().iterator().next();
  }

  /** What follows the prompt, without it. */
  public String generate(String prompt) {
    return generate(List.of(prompt)).get(0);
  }

  /**
   * What follows each prompt. That is the same as for the prompt alone, but several are far quicker
   * together.
   */
  public List<String> generate(List<String> prompts) {
    return FixedWeights.brief(NetworkAccess.NETWORKS.values(network))
        .during(() -> continued(prompts));
  }

  private List<String> continued(List<String> prompts) {
    Tokenizer tokenizer = (Tokenizer) first();
    Decoder decoder = (Decoder) Backbone.in(network).orElseThrow().getValue();
    Tokenizer whole = tokenizer.maxLength(decoder.longestText() + 1);
    List<String> texts = new ArrayList<>();
    List<Continuation> batch = new ArrayList<>();
    long longest = 0;
    for (String prompt : prompts) {
      int[] ids = whole.encode(prompt);
      if (ids.length >= decoder.longestText()) {
        throw new DataException(
            "the prompt "
                + Names.quoted(prompt)
                + " leaves no room within the model's "
                + decoder.longestText()
                + " tokens");
      }
      int[] start = ids.length > 0 ? ids : new int[] {decoder.firstToken()};
      Continuation next =
          new Continuation(
              start,
              Math.min(maxNewTokens, decoder.longestText() - start.length),
              new TokenSampler(temperature, topP, Seeds.derive(seed, prompt)));
      longest = Math.max(longest, next.capacity());
      if (batch.size() == MOST_ROWS
          || (batch.size() + 1)
                  * Layout.of(decoder.cacheShape(longest)).count()
                  * network.dtype().bytes()
              > MOST_CACHE_BYTES) {
        finish(batch, decoder, texts);
        longest = next.capacity();
      }
      batch.add(next);
    }
    finish(batch, decoder, texts);
    return texts;
  }

  private void finish(List<Continuation> batch, Decoder decoder, List<String> texts) {
    Continuation.complete(batch, network, decoder);
    Tokenizer tokenizer = (Tokenizer) first();
    for (Continuation each : batch) {
      // Some decoders drop a text's first space, so the prompt is decoded with it.
      String prompt = tokenizer.decode(each.prompt());
      String all = tokenizer.decode(each.tokens());
      texts.add(
          all.startsWith(prompt) ? all.substring(prompt.length()) : tokenizer.decode(each.added()));
    }
    batch.clear();
  }
}
