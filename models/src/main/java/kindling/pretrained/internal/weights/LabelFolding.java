package kindling.pretrained.internal.weights;

import static java.util.Objects.requireNonNull;
import static kindling.nn.internal.NetworkAccess.NETWORKS;

import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import kindling.DType;
import kindling.Device;
import kindling.KindlingException;
import kindling.nn.Network;
import kindling.nn.internal.Preparation;
import kindling.nn.internal.graph.FoldableScaling;
import kindling.pretrained.internal.architectures.Backbone;
import kindling.pretrained.internal.architectures.Decoder;
import kindling.tensor.Tensor;

/**
 * Folds the scaling of a regressor's labels into its weights. A decoder's head has no bias for the
 * labels' means, so they go into the bias of the body's last norm, where that has one.
 */
public final class LabelFolding {
  private static final String HEAD = Decoder.SCORE + ".weight";

  private LabelFolding() {}

  /** False for a decoder with no bias that could add a mean to each output. */
  public static boolean canAddMeans(Network network) {
    return !hasDecoderHead(network) || biasForMeans(network).isPresent();
  }

  private static boolean hasDecoderHead(Network network) {
    return Backbone.in(network).filter(body -> body.getValue() instanceof Decoder).isPresent()
        && network.parameters().containsKey(HEAD);
  }

  /** A bias can move only as many outputs independently as it has values. */
  private static Optional<String> biasForMeans(Network network) {
    Map.Entry<String, Backbone> body = Backbone.in(network).orElseThrow();
    Tensor head = requireNonNull(network.parameters().get(HEAD));
    return ((Decoder) body.getValue())
        .outputBias()
        .filter(name -> head.size(0) <= head.size(1))
        .map(name -> body.getKey() + "." + name);
  }

  /** The weights with which the bare layers predict in the labels' units. */
  static Map<String, Tensor> stateDict(Network network) {
    Preparation preparation =
        NETWORKS.preparation(network).filter(Preparation::scalesOutput).orElse(null);
    if (preparation == null || !hasDecoderHead(network)) {
      return new LinkedHashMap<>(NETWORKS.stateDict(network));
    }
    FoldableScaling.Side side = FoldableScaling.Side.LABELS;
    new FoldableScaling(side, FoldableScaling.columns(preparation, side), null)
        .requirePrecision(network.dtype(), "saving for transformers");
    Map<String, Tensor> state =
        new LinkedHashMap<>(
            NETWORKS.stateDict(NETWORKS.prepared(network, preparation.withRawOutput())));
    Preparation.Target target = preparation.target();
    Tensor head = wide(state, HEAD);
    Tensor scales = column(target.scales());
    state.put(HEAD, head.mul(scales));
    if (target.means().stream().anyMatch(mean -> mean != 0)) {
      String bias =
          biasForMeans(network)
              .orElseThrow(
                  () ->
                      new KindlingException(
                          "the network adds a mean to its output, and in transformers this model has no bias to hold it; use save"));
      Tensor shift = shortestSolution(head, column(target.means()).div(scales));
      state.put(bias, wide(state, bias).add(shift.flatten()));
    }
    return state;
  }

  /** The shortest x with {@code a x = b}. */
  private static Tensor shortestSolution(Tensor a, Tensor b) {
    Tensor lower = a.matmul(a.t()).cholesky();
    return a.t().matmul(lower.t().solveTriangular(lower.solveTriangular(b, false), true));
  }

  private static Tensor wide(Map<String, Tensor> state, String name) {
    return requireNonNull(state.get(name)).detach().to(Device.CPU).to(DType.F64);
  }

  private static Tensor column(List<Double> values) {
    return Tensor.of(values.stream().mapToDouble(x -> x).toArray(), values.size(), 1);
  }
}
