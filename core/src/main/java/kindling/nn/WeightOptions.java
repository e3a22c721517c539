package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import kindling.nn.internal.format.LoadRules;

/**
 * How {@link Network#loadWeights(java.nio.file.Path, WeightOptions)} matches a state dict with a
 * network.
 *
 * <pre>{@code
 * net.loadWeights(file, WeightOptions.strict().rename("module.", "").skip("fc"));
 * }</pre>
 */
@CheckReturnValue
public final class WeightOptions {
  private static final WeightOptions STRICT = new WeightOptions(LoadRules.STRICT);

  private final LoadRules rules;

  private WeightOptions(LoadRules rules) {
    this.rules = rules;
  }

  /** Each of the network's weights must be there with its shape, and no other. */
  public static WeightOptions strict() {
    return STRICT;
  }

  /**
   * Reads the state dict's names that start with {@code from} as starting with {@code to}. Both are
   * whole parts between dots, so {@code fc} covers {@code fc.weight} and not {@code fc2.weight}.
   * Either may be empty, to add or drop a prefix. Each renaming applies to the result of those
   * before it.
   */
  public WeightOptions rename(String from, String to) {
    return new WeightOptions(rules.renaming(from, to));
  }

  /**
   * Leaves these out on both sides, after renaming: the network keeps its own values for them.
   * Names are as for {@link Network#freeze}, among those of both sides together. One that neither
   * side has is refused, and so is skipping every weight.
   */
  public WeightOptions skip(String... names) {
    return new WeightOptions(rules.skipping(names));
  }

  /** The network keeps its own values for weights that the state dict lacks. */
  public WeightOptions allowMissing() {
    return new WeightOptions(rules.allowingMissing());
  }

  /** Tensors that the network has no weight for are left out. */
  public WeightOptions allowExtra() {
    return new WeightOptions(rules.allowingExtra());
  }

  /**
   * For a network that standardizes: weights that do not record their standardization are for raw
   * features and labels, as those of a PyTorch module are, and are converted.
   */
  public WeightOptions forRawValues() {
    return new WeightOptions(rules.withUnits(LoadRules.Units.RAW_UNLESS_RECORDED));
  }

  /** Copies the numbers as they are, whatever standardization either side has. */
  public WeightOptions verbatim() {
    return new WeightOptions(rules.withUnits(LoadRules.Units.THE_NETWORKS));
  }

  LoadRules rules() {
    return rules;
  }
}
