package kindling.nn.internal.format;

import java.util.Arrays;
import java.util.List;
import java.util.stream.Stream;
import kindling.nn.internal.Names;
import kindling.nn.internal.graph.LayerNode;

/** The choices of a {@link kindling.nn.WeightOptions}, which documents them. */
public record LoadRules(
    List<Renaming> renamings,
    List<String> skips,
    boolean allowsMissing,
    boolean allowsExtra,
    Units units) {
  public static final LoadRules STRICT =
      new LoadRules(List.of(), List.of(), false, false, Units.AS_RECORDED);

  /** Whether the weights are taken to be for raw or for standardized features and labels. */
  public enum Units {
    AS_RECORDED,
    RAW_UNLESS_RECORDED,
    THE_NETWORKS
  }

  record Renaming(String from, String to) {
    String apply(String name) {
      if (name.equals(from)) {
        return to;
      }
      return Names.covers(from, name)
          ? LayerNode.joined(to, from.isEmpty() ? name : name.substring(from.length() + 1))
          : name;
    }
  }

  public LoadRules renaming(String from, String to) {
    Renaming renaming = new Renaming(Names.withoutLastDot(from), Names.withoutLastDot(to));
    List<Renaming> all = Stream.concat(renamings.stream(), Stream.of(renaming)).toList();
    return new LoadRules(all, skips, allowsMissing, allowsExtra, units);
  }

  public LoadRules skipping(String... names) {
    List<String> all = Stream.concat(skips.stream(), Arrays.stream(names)).toList();
    return new LoadRules(renamings, all, allowsMissing, allowsExtra, units);
  }

  public LoadRules allowingMissing() {
    return new LoadRules(renamings, skips, true, allowsExtra, units);
  }

  public LoadRules allowingExtra() {
    return new LoadRules(renamings, skips, allowsMissing, true, units);
  }

  public LoadRules withUnits(Units units) {
    return new LoadRules(renamings, skips, allowsMissing, allowsExtra, units);
  }

  String renamed(String name) {
    String result = name;
    for (Renaming renaming : renamings) {
      result = renaming.apply(result);
    }
    return result;
  }
}
