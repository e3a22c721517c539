package kindling.train;

import java.util.ArrayList;
import java.util.Collection;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import kindling.DTypeException;
import kindling.Device;
import kindling.FormatException;
import kindling.KindlingException;
import kindling.backend.Scope;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.optim.OptimizerState;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import kindling.train.internal.CarriedSquares;
import kindling.train.internal.Descent;
import kindling.train.internal.Finite;
import kindling.train.internal.StepSums;
import org.jspecify.annotations.Nullable;

/**
 * The tensors that a fit changes: the network's, the optimizer's, their moving average, and the
 * best weights so far.
 */
final class Weights implements AutoCloseable {
  final Device device;
  private final List<Tensor> values;

  /** The optimizer's {@link CarriedSquares}, by name. */
  private final Map<String, Tensor> carried = new LinkedHashMap<>();

  /**
   * What the shards are given: the network's tensors, and then those that are carried. Closing
   * empties it.
   */
  final List<Tensor> given = new ArrayList<>();

  final OptimizerState optimizer;
  private final List<Plan.Slot> slots;
  private final Descent descent;
  private final DevicePlacement placement;
  private final BestWeights best;
  private @Nullable MovingAverage average;

  /**
   * Starts from the tensors in {@code first}, if given. If they do not match the network, it throws
   * and the network is unchanged.
   */
  Weights(Network network, Device device, Options options, Checkpoint.@Nullable Tensors first) {
    this.device = device;
    Plan plan = NetworkAccess.NETWORKS.plan(network);
    slots = plan.slots();
    List<Plan.Slot> all = options.trained(plan).slots();
    // Local steps are clipped where they are taken.
    boolean inRounds = options.localSteps > 1;
    descent =
        inRounds
            ? new Descent(all, Double.NaN, Double.POSITIVE_INFINITY)
            : new Descent(slots, options.clipNorm.orElse(Double.NaN), options.clipValue);
    placement = new DevicePlacement(network, device);
    values = placement.values;
    best = new BestWeights(values);
    try {
      for (Plan.Slot slot : all.subList(slots.size(), all.size())) {
        carried.put(slot.name(), Tensor.on(device, plan.dtype()).zeros(slot.sizes()).keep());
      }
      given.addAll(values);
      given.addAll(carried.values());
      optimizer = descent.start(inRounds ? options.outerOptimizer : options.optimizer, given);
      if (first != null) {
        load(first);
      }
      if (options.movingAverage.isPresent()) {
        List<Tensor> from =
            first == null || first.average().isEmpty()
                ? values
                : first.inOrder(first.average(), slots);
        average = new MovingAverage(options.movingAverage.getAsDouble(), slots, values, from);
      }
    } catch (RuntimeException | Error e) {
      try (placement) {
        throw e;
      }
    }
  }

  static void requireTrainable(Plan plan) {
    if (plan.slots().stream().allMatch(Plan.Slot::statistic)) {
      throw new KindlingException("the network has no parameters to train");
    }
    if (plan.slots().stream().allMatch(slot -> slot.statistic() || slot.frozen())) {
      throw new KindlingException("every parameter of the network is frozen; unfreeze some");
    }
    if (plan.dtype().bytes() < Float.BYTES) {
      throw new DTypeException(
          "a network in "
              + plan.dtype()
              + " would lose small updates; train it in F32, and convert it afterwards");
    }
  }

  private Map<String, Tensor> named(List<Tensor> tensors, Predicate<Plan.Slot> wanted) {
    return Descent.named(slots, tensors, wanted);
  }

  private void load(Checkpoint.Tensors saved) {
    List<Tensor> current = saved.inOrder(saved.weights(), slots);
    List<Tensor> earlier = saved.best().isEmpty() ? List.of() : saved.inOrder(saved.best(), slots);
    if (saved.optimizer() != null) {
      if (saved.optimizer().keySet().stream().anyMatch(CarriedSquares::isCarried)
          == carried.isEmpty()) {
        throw new KindlingException(
            saved.file()
                + " and this fit differ in whether they take localSteps, so the optimizer's state does not carry over; leave out withOptimizerState()");
      }
      try {
        Map<String, Tensor> state = new LinkedHashMap<>(saved.optimizer());
        carried.forEach(
            (name, own) -> {
              Tensor stored = state.remove(name);
              if (stored != null) {
                copy(List.of(stored), List.of(own));
              }
            });
        optimizer.restore(forTrained(state));
      } catch (KindlingException e) {
        throw new FormatException(
            saved.file() + " does not fit the optimizer: " + e.getMessage(), e);
      }
    }
    best.restore(earlier.stream().map(tensor -> tensor.to(device).keep()).toList());
    copy(current, values);
  }

  /**
   * Adapts a saved optimizer state to what is trained now: a parameter that has since been unfrozen
   * gets a fresh state, and one that has been frozen gets none.
   */
  private Map<String, Tensor> forTrained(Map<String, Tensor> state) {
    Set<String> frozen = named(values, Plan.Slot::frozen).keySet();
    Map<String, Tensor> merged = new LinkedHashMap<>(state);
    merged.keySet().removeIf(key -> frozen.contains(owner(key)));
    Set<String> known = merged.keySet().stream().map(Weights::owner).collect(Collectors.toSet());
    optimizer
        .tensors()
        .forEach(
            (key, fresh) -> {
              if (!state.isEmpty() && !known.contains(owner(key))) {
                merged.put(key, fresh.copy());
              }
            });
    return merged;
  }

  private static String owner(String stateKey) {
    return stateKey.substring(0, Math.max(0, stateKey.lastIndexOf('/')));
  }

  private void copy(List<Tensor> from, List<Tensor> to) {
    for (int slot = 0; slot < from.size(); slot++) {
      try (Scope ignored = Scope.open()) {
        if (!to.get(slot).equals(from.get(slot))) {
          to.get(slot).copyInPlace(from.get(slot).to(device));
        }
      }
    }
  }

  /** The live tensors, not copies. */
  Checkpoint.Tensors tensors(String file) {
    Map<String, Tensor> state = new LinkedHashMap<>(optimizer.tensors());
    state.putAll(carried);
    return new Checkpoint.Tensors(
        file,
        named(values, slot -> true),
        state,
        named(best.tensors(), slot -> true),
        named(average == null ? List.of() : average.tensors(), slot -> true));
  }

  /**
   * The one place where the network changes: with every shard in, and every value checked. Returns
   * the gradients' norm, or NaN where nothing asks for it.
   */
  double update(StepSums step, long number) {
    double norm =
        best.during(
            step.sums().rows(),
            () -> descent.take(step, given, optimizer, () -> "at step " + number));
    MovingAverage kept = average;
    if (kept != null) {
      TensorAccess.TENSORS.data(values.get(0)).backend().together(() -> kept.update(number));
    }
    return norm;
  }

  /** Runs work while the network holds the weights that a fit would end with now. */
  void asResult(Runnable work) {
    if (average == null) {
      work.run();
    } else {
      average.lend(work);
    }
  }

  /**
   * Throws if a weight is not finite. The next step's loss would show that, but a checkpoint or the
   * end of the fit may come first.
   */
  void requireFinite(long number) {
    if (Finite.firstFailing(values).isPresent()) {
      throw Descent.diverged("the weights overflowed", "at step " + number);
    }
  }

  boolean holdsBest() {
    return !best.tensors().isEmpty();
  }

  void markBest() {
    best.mark(slots);
  }

  /**
   * Gives the network the best weights if any are held, and else the average if one is kept. It
   * also frees GPU memory at once, since the garbage collector does not notice when a GPU is short
   * of it.
   */
  @Override
  public void close() {
    given.clear();
    try (placement) {
      List<Tensor> averaged = average == null ? List.of() : average.tensors();
      copy(holdsBest() ? best.tensors() : averaged, values);
      if (device.isCuda()) {
        Stream.of(best.tensors(), averaged, optimizer.tensors().values(), carried.values())
            .flatMap(Collection::stream)
            .filter(tensor -> !values.contains(tensor))
            .forEach(tensor -> TensorAccess.TENSORS.data(tensor).storage().release());
      }
    }
  }
}
