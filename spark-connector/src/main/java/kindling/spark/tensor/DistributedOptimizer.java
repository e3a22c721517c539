package kindling.spark.tensor;

import static kindling.spark.tensor.internal.operations.DistributedAccess.DISTRIBUTED;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.optim.Lbfgs;
import kindling.optim.Optimizer;
import kindling.optim.OptimizerState;
import kindling.optim.Schedule;
import kindling.optim.internal.LbfgsSearch;
import kindling.optim.internal.LocalSearchSpace;
import kindling.spark.tensor.internal.gradients.BlockState;
import kindling.spark.tensor.internal.gradients.BlockUpdate;
import kindling.spark.tensor.internal.gradients.DistributedSearchSpace;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.operations.Transfers;
import kindling.tensor.Tensor;

/**
 * One run of an {@link Optimizer} over distributed parameters, and perhaps local ones. The state of
 * a distributed parameter lies in blocks beside it, so a model may be larger than the driver. A
 * step has the bits of the local optimizer's. For one thread.
 */
public final class DistributedOptimizer {
  private final Optimizer optimizer;
  private final Map<String, DistributedTensor> parameters;
  private final Map<String, Tensor> localParameters;
  private final OptimizerState localState;
  private final Map<String, BlockState> states = new HashMap<>();
  private BlockUpdate.Pace pace = new BlockUpdate.Pace(1, null);

  private DistributedOptimizer(
      Optimizer optimizer,
      Map<String, DistributedTensor> parameters,
      Map<String, Tensor> localParameters) {
    this.optimizer = optimizer;
    this.parameters = new LinkedHashMap<>(parameters);
    this.localParameters = new LinkedHashMap<>(localParameters);
    localState = optimizer.start(localParameters, parameters.keySet());
  }

  /**
   * Begins to optimize these tensors, which each step then changes. They require gradients from now
   * on.
   */
  public static DistributedOptimizer start(
      Optimizer optimizer, Map<String, DistributedTensor> parameters) {
    return start(optimizer, parameters, Map.of());
  }

  /** The same, with some parameters on the driver. */
  public static DistributedOptimizer start(
      Optimizer optimizer,
      Map<String, DistributedTensor> parameters,
      Map<String, Tensor> localParameters) {
    for (String name : parameters.keySet()) {
      if (localParameters.containsKey(name)) {
        throw new KindlingException(
            "optimizer: \"" + name + "\" names a distributed parameter and a local one");
      }
    }
    requireLeaves(parameters.values(), localParameters.values());
    return new DistributedOptimizer(optimizer, parameters, localParameters);
  }

  /** Minimizes a one-element loss with L-BFGS, and leaves the parameters at the best point. */
  @CanIgnoreReturnValue
  public static Lbfgs.Result minimize(
      Lbfgs lbfgs,
      List<DistributedTensor> parameters,
      List<Tensor> localParameters,
      Supplier<DistributedTensor> loss) {
    requireLeaves(parameters, localParameters);
    return LbfgsSearch.minimize(
        lbfgs, new DistributedSearchSpace(parameters, localParameters, loss));
  }

  private static void requireLeaves(
      Collection<DistributedTensor> parameters, Collection<Tensor> locals) {
    if (Set.copyOf(parameters).size() < parameters.size()) {
      throw new KindlingException("optimizer: a tensor is given twice; give each parameter once");
    }
    for (DistributedTensor parameter : parameters) {
      if (!parameter.isLeaf()) {
        throw new KindlingException(
            "optimizer: "
                + parameter
                + " was computed from a tensor that requires a gradient; train its detach()");
      }
      parameter.requireGrad();
    }
    LocalSearchSpace.requireLeaves(locals);
  }

  /** Sets the rate of every group, and the momentum if the schedule has one, for the next steps. */
  public void follow(Schedule schedule, Schedule.Position at) {
    localState.follow(schedule, at);
    OptionalDouble momentum = schedule.momentum(at);
    pace =
        new BlockUpdate.Pace(
            schedule.factor(at), momentum.isPresent() ? momentum.getAsDouble() : null);
  }

  /**
   * Updates each parameter that requires a gradient and has a {@code grad()}, and then makes that
   * gradient zero.
   */
  public void step() {
    Map<String, DistributedTensor> gradients = new LinkedHashMap<>();
    Map<String, Tensor> localGradients = new LinkedHashMap<>();
    parameters.forEach(
        (name, x) ->
            gradients.compute(
                name, (key, none) -> x.requiresGrad() && x.hasGrad() ? x.grad() : null));
    localParameters.forEach(
        (name, x) ->
            localGradients.compute(
                name, (key, none) -> x.requiresGrad() && x.hasGrad() ? x.grad() : null));
    if (gradients.isEmpty() && localGradients.isEmpty()) {
      throw new KindlingException(
          "step: no parameter has a gradient; call backward() on the loss first");
    }
    step(gradients);
    localState.step(localGradients);
    zeroGrad();
  }

  /**
   * Updates the distributed parameters that have a gradient here. A step that fails changes none.
   */
  public void step(Map<String, DistributedTensor> gradients) {
    Map<String, BlockState> next = new LinkedHashMap<>();
    Map<DistributedTensor, DistributedTensor> weights = new LinkedHashMap<>();
    gradients.forEach(
        (name, gradient) -> {
          DistributedTensor weight = parameter(name, gradient);
          if (weight.numel() > 0) {
            BlockState state =
                states
                    .getOrDefault(name, BlockState.NONE)
                    .next(
                        optimizer, name, namesBut(name), pace, weight.detach(), gradient.detach());
            next.put(name, state);
            weights.put(weight, state.weights(weight));
          }
        });
    Transfers.computeTogether("step", List.of(), List.copyOf(weights.values()), Expression.count());
    weights.forEach((weight, values) -> DISTRIBUTED.assign(weight, values.lineage));
    next.keySet().forEach(name -> states.getOrDefault(name, BlockState.NONE).free());
    states.putAll(next);
  }

  private DistributedTensor parameter(String name, DistributedTensor gradient) {
    DistributedTensor weight = parameters.get(name);
    if (weight == null) {
      throw new KindlingException(
          "step: there is no distributed parameter \""
              + name
              + "\"; there are "
              + parameters.keySet());
    }
    if (!Arrays.equals(weight.shape(), gradient.shape())) {
      throw new ShapeException(
          "step: \"%s\" is %s and its gradient %s"
              .formatted(name, Arrays.toString(weight.shape()), Arrays.toString(gradient.shape())));
    }
    return weight;
  }

  private Set<String> namesBut(String name) {
    return Stream.concat(parameters.keySet().stream(), localParameters.keySet().stream())
        .filter(other -> !other.equals(name))
        .collect(Collectors.toUnmodifiableSet());
  }

  /** Makes each parameter's gradient zero, as {@link #step()} does. */
  public void zeroGrad() {
    parameters.values().forEach(DistributedTensor::zeroGrad);
    localParameters.values().forEach(Tensor::zeroGrad);
  }

  /**
   * {@linkplain DistributedTensor#checkpoint Checkpoints} the distributed parameters and their
   * state. After a lost executor, only the steps since then are computed again.
   */
  public void checkpoint() {
    parameters.values().forEach(DistributedTensor::checkpoint);
    states.values().stream()
        .map(BlockState::rows)
        .filter(Objects::nonNull)
        .forEach(DistributedTensor::checkpoint);
  }
}
