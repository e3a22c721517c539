package kindling.nn;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import kindling.KindlingException;
import kindling.tensor.Tensor;

/**
 * Carries weights from one standardization to another, or to none, so that they give the same
 * predictions for the same raw values.
 */
final class Rescaling {
  private final Network network;
  private final Map<String, String> sources;
  private final String where;

  /** {@code sources} has the given tensors' name for each of the network's weights to be loaded. */
  Rescaling(Network network, Map<String, String> sources, String where) {
    this.network = network;
    this.sources = sources;
    this.where = where;
  }

  /** The weights with which a network's bare layers give what the network does. */
  static Map<String, Tensor> folded(Network network, String where) {
    Map<String, Tensor> weights = new LinkedHashMap<>(network.weights());
    for (Scaling.Side side : Scaling.Side.values()) {
      Scaling scaling = Scaling.of(network.blueprint, side);
      if (scaling.affects(weights.keySet())) {
        if (scaling.linear() == null) {
          throw new KindlingException(
              where
                  + ": the weights alone would give other predictions than the network, because "
                  + scaling.obstacle()
                  + "; keep the whole model with save, or train without standardization");
        }
        scaling.requirePrecision(network.dtype(), where);
        scaling.fold(weights);
      }
    }
    weights.replaceAll((name, tensor) -> tensor.to(network.dtype()));
    return weights;
  }

  /** The tensors to load, under the network's names, with their values as they are. */
  Map<String, Tensor> verbatim(Map<String, Tensor> given) {
    Map<String, Tensor> chosen = new LinkedHashMap<>();
    sources.forEach((name, source) -> chosen.put(name, requireNonNull(given.get(source))));
    return chosen;
  }

  /** The tensors to load, under the network's names and for its standardization. */
  Map<String, Tensor> apply(Map<String, Tensor> given, WeightOrigin origin) {
    if (origin instanceof WeightOrigin.Known known) {
      return converted(given, known);
    }
    Map<String, Tensor> chosen = verbatim(given);
    if (origin instanceof WeightOrigin.PreparedFit fit) {
      Scaling.Side side = Scaling.Side.FEATURES;
      if (!Scaling.columns(fit.preparation(), side).equals(own(side).columns())) {
        throw refusal("it is a checkpoint of a network that prepares its features in another way");
      }
      return chosen;
    }
    // Weights for raw values exist only where the standardization can be folded.
    List<Scaling> scalings = Arrays.stream(Scaling.Side.values()).map(this::own).toList();
    List<String> affected =
        scalings.stream().flatMap(s -> s.names().stream()).filter(chosen::containsKey).toList();
    if (scalings.stream().anyMatch(s -> !s.columns().isEmpty() && s.linear() == null)
        || areEqual(affected, chosen, network.weights())) {
      return chosen;
    }
    Map<String, Tensor> raw = new LinkedHashMap<>(network.weights());
    scalings.stream().filter(s -> s.linear() != null).forEach(s -> s.fold(raw));
    if (areEqual(affected, chosen, raw)) {
      return apply(given, WeightOrigin.RAW);
    }
    throw new KindlingException(
        where
            + " does not say whether its weights are for raw or for standardized values, and this"
            + " network standardizes, so nothing was loaded; pass WeightOptions.strict().forRawValues()"
            + " for weights from PyTorch or saveWeights, or verbatim() for those from parameters()");
  }

  private Map<String, Tensor> converted(Map<String, Tensor> given, WeightOrigin.Known origin) {
    List<Scaling.Side> differing =
        Arrays.stream(Scaling.Side.values())
            .filter(side -> !origin.scaling().apply(side).columns().equals(own(side).columns()))
            .toList();
    Map<String, Tensor> raw = new LinkedHashMap<>(given);
    for (Scaling.Side side : differing) {
      Scaling theirs = origin.scaling().apply(side);
      if (theirs.affects(sources.values())) {
        requireWholeLayer(theirs, raw);
        if (own(side).columns().isEmpty()) {
          theirs.requirePrecision(network.dtype(), where);
        }
        theirs.fold(raw);
      }
    }
    Map<String, Tensor> chosen = verbatim(raw);
    for (Scaling.Side side : differing) {
      Scaling ours = own(side);
      if (ours.affects(chosen.keySet())) {
        requireWholeLayer(ours, chosen);
        ours.unfold(chosen);
      }
    }
    return chosen;
  }

  private Scaling own(Scaling.Side side) {
    return Scaling.of(network.blueprint, side);
  }

  private void requireWholeLayer(Scaling scaling, Map<String, Tensor> weights) {
    String cause = "its weights and the network differ in their standardization, and ";
    if (scaling.linear() == null) {
      throw refusal(cause + scaling.obstacle());
    }
    if (!weights.keySet().containsAll(scaling.names())) {
      throw refusal(cause + "converting them takes both of " + scaling.names());
    }
  }

  private boolean areEqual(List<String> names, Map<String, Tensor> a, Map<String, Tensor> b) {
    return names.stream().allMatch(name -> Arrays.equals(values(a, name), values(b, name)));
  }

  private double[] values(Map<String, Tensor> weights, String name) {
    return requireNonNull(weights.get(name)).detach().to(network.dtype()).toDoubleArray();
  }

  private KindlingException refusal(String cause) {
    return new KindlingException(
        where
            + " was not loaded: "
            + cause
            + "; go on from the whole model, which Network.load gives, or copy the numbers as they"
            + " are with loadWeights and WeightOptions.strict().verbatim()");
  }
}
