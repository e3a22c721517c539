package kindling.optim;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.Collection;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import java.util.stream.Collectors;
import kindling.KindlingException;
import kindling.nn.internal.Names;
import kindling.tensor.Tensor;

/** An optimizer with exceptions for some parameters; see {@link Optimizer#group}. */
final class Grouped extends Optimizer {
  private static final long serialVersionUID = 1;

  private record Group(Optimizer settings, List<String> patterns) implements Serializable {}

  private final Optimizer rest;
  private final List<Group> groups;

  private Grouped(Optimizer rest, List<Group> groups) {
    super(rest.learningRate());
    this.rest = rest;
    this.groups = List.copyOf(groups);
  }

  static Grouped of(Optimizer base, Optimizer settings, List<String> patterns) {
    if (patterns.isEmpty()) {
      throw new KindlingException("group: name at least one parameter, layer or pattern");
    }
    if (settings instanceof Grouped) {
      throw new KindlingException(
          "group: the settings for "
              + patterns
              + " have groups of their own; add each group to the one optimizer");
    }
    List<Group> groups = new ArrayList<>(base instanceof Grouped some ? some.groups : List.of());
    groups.add(new Group(settings, patterns));
    return new Grouped(base instanceof Grouped some ? some.rest : base, groups);
  }

  @Override
  BiFunction<String, Tensor, Updater> updaters(Collection<String> names) {
    BiFunction<String, Tensor, Updater> otherwise = rest.updaters(names);
    Map<String, BiFunction<String, Tensor, Updater>> rules = new HashMap<>();
    for (Group group : groups) {
      Set<String> members = new HashSet<>();
      for (String pattern : group.patterns()) {
        List<String> taken = Names.select("group", pattern, names, List.of());
        if (rules.keySet().containsAll(taken)) {
          throw new KindlingException(
              "group: all that \""
                  + pattern
                  + "\" names is in an earlier group; put the narrower group first");
        }
        members.addAll(taken);
      }
      BiFunction<String, Tensor, Updater> rule = group.settings().updaters(names);
      members.forEach(name -> rules.putIfAbsent(name, rule));
    }
    return (name, weight) -> rules.getOrDefault(name, otherwise).apply(name, weight);
  }

  @Override
  public String toString() {
    return rest
        + groups.stream()
            .map(group -> ", " + group.settings() + " for " + group.patterns())
            .collect(Collectors.joining());
  }
}
