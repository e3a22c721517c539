package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import kindling.nn.internal.Names;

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
  private static final WeightOptions STRICT =
      new WeightOptions(List.of(), List.of(), false, false, Units.AS_RECORDED);

  private final List<Renaming> renamings;
  final List<String> skips;
  final boolean allowsMissing;
  final boolean allowsExtra;
  final Units units;

  /** Which features and labels the weights are taken to be for. */
  enum Units {
    AS_RECORDED,
    RAW_UNLESS_RECORDED,
    THE_NETWORKS
  }

  private record Renaming(String from, String to) {
    String apply(String name) {
      if (name.equals(from)) {
        return to;
      }
      return Names.covers(from, name)
          ? Site.joined(to, from.isEmpty() ? name : name.substring(from.length() + 1))
          : name;
    }
  }

  private WeightOptions(
      List<Renaming> renamings,
      List<String> skips,
      boolean allowsMissing,
      boolean allowsExtra,
      Units units) {
    this.renamings = renamings;
    this.skips = skips;
    this.allowsMissing = allowsMissing;
    this.allowsExtra = allowsExtra;
    this.units = units;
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
    Renaming renaming = new Renaming(Names.withoutLastDot(from), Names.withoutLastDot(to));
    return new WeightOptions(
        Stream.concat(renamings.stream(), Stream.of(renaming)).toList(),
        skips,
        allowsMissing,
        allowsExtra,
        units);
  }

  /**
   * Leaves these out on both sides, after renaming: the network keeps its own values for them.
   * Names are as for {@link Network#freeze}, among those of both sides together. One that neither
   * side has is refused, and so is skipping every weight.
   */
  public WeightOptions skip(String... names) {
    return new WeightOptions(
        renamings,
        Stream.concat(skips.stream(), Arrays.stream(names)).toList(),
        allowsMissing,
        allowsExtra,
        units);
  }

  /** The network keeps its own values for weights that the state dict lacks. */
  public WeightOptions allowMissing() {
    return new WeightOptions(renamings, skips, true, allowsExtra, units);
  }

  /** Tensors that the network has no weight for are left out. */
  public WeightOptions allowExtra() {
    return new WeightOptions(renamings, skips, allowsMissing, true, units);
  }

  /**
   * For a network that standardizes: weights that do not record their standardization are for raw
   * features and labels, as those of a PyTorch module are, and are converted.
   */
  public WeightOptions forRawValues() {
    return new WeightOptions(
        renamings, skips, allowsMissing, allowsExtra, Units.RAW_UNLESS_RECORDED);
  }

  /** Copies the numbers as they are, whatever standardization either side has. */
  public WeightOptions verbatim() {
    return new WeightOptions(renamings, skips, allowsMissing, allowsExtra, Units.THE_NETWORKS);
  }

  String renamed(String name) {
    String result = name;
    for (Renaming renaming : renamings) {
      result = renaming.apply(result);
    }
    return result;
  }
}
