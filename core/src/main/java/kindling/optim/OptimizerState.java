package kindling.optim;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.Arrays;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.OptionalDouble;
import java.util.Set;
import java.util.function.BiFunction;
import kindling.DTypeException;
import kindling.DeviceException;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.backend.Scope;
import kindling.backend.Strided;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;

/** One run of an {@link Optimizer} over a set of named weights. For one thread. */
public final class OptimizerState {
  private final Optimizer optimizer;
  private final Set<String> frozen;
  private final Map<String, Updater> updaters = new LinkedHashMap<>();
  private double rateFactor = 1;
  private OptionalDouble momentum = OptionalDouble.empty();

  OptimizerState(Optimizer optimizer, Map<String, Tensor> parameters, Set<String> frozen) {
    this.optimizer = optimizer;
    this.frozen = Set.copyOf(frozen);
    Set<String> names = new LinkedHashSet<>(parameters.keySet());
    names.addAll(frozen);
    BiFunction<String, Tensor, Updater> rules = optimizer.updaters(names);
    parameters.forEach(
        (name, weight) -> {
          if (!frozen.contains(name)) {
            requireTrainable(name, weight);
            updaters.put(name, rules.apply(name, weight.detach()));
          }
        });
  }

  private static void requireTrainable(String name, Tensor weight) {
    if (!weight.dtype().isFloatingPoint()) {
      throw new DTypeException(
          "optimizer: \"" + name + "\" is " + weight.dtype() + ", not floating-point");
    }
    for (int axis = 0; axis < weight.dim() && weight.numel() > 0; axis++) {
      if (weight.size(axis) > 1 && weight.layout().stride(axis) == 0) {
        throw new ShapeException(
            "optimizer: \""
                + name
                + "\" is an expanded view, whose elements share memory; train a copy()");
      }
    }
  }

  /** Sets the rate of every group, and the momentum if the schedule has one, for the next steps. */
  public void follow(Schedule schedule, Schedule.Position at) {
    double factor = schedule.factor(at);
    OptionalDouble scheduled = schedule.momentum(at);
    SettingChecks.atLeastZero("the schedule's factor at step " + at.step(), factor);
    SettingChecks.belowOne("the schedule's momentum at step " + at.step(), scheduled.orElse(0));
    rateFactor = factor;
    momentum = scheduled;
  }

  /** The rate of the next step, for the parameters that are in no group. */
  public double learningRate() {
    return optimizer.learningRate() * rateFactor;
  }

  /**
   * Updates each weight that has a gradient here, and leaves the others alone. A step that is
   * refused changes nothing.
   */
  public void step(Map<String, Tensor> gradients) {
    step(gradients, 1);
  }

  /** As if each gradient were first multiplied by {@code scale}, but without a pass of its own. */
  public void step(Map<String, Tensor> gradients, double scale) {
    step(gradients, Map.of(), scale);
  }

  /**
   * The same, with gradients for some rows of other matrices. Their other rows, and the state of
   * those, stay as they are, and they get no weight decay.
   */
  public void step(Map<String, Tensor> gradients, Map<String, SparseRows> sparse, double scale) {
    // All are checked first, so that a refused step changes nothing.
    if (!Double.isFinite(scale)) {
      throw new KindlingException("step: the scale must be finite, not " + scale);
    }
    gradients.forEach(this::updater);
    gradients.values().forEach(OptimizerState::requireReadable);
    sparse.forEach(this::requireRows);
    Updater.Pace pace = new Updater.Pace(scale, rateFactor, momentum);
    Runnable steps =
        () ->
            gradients.forEach(
                (name, gradient) -> {
                  try (Scope ignored = Scope.open()) {
                    updater(name, gradient).step(gradient.detach(), pace);
                  }
                });
    gradients.values().stream()
        .findFirst()
        .ifPresent(first -> Updater.data(first).backend().together(steps));
    sparse.forEach(
        (name, rows) -> {
          try (Scope ignored = Scope.open()) {
            updater(name).step(rows, pace);
          }
        });
  }

  private void requireRows(String name, SparseRows gradient) {
    Tensor weight = updater(name).weight;
    long[] ids = gradient.ids();
    long end = ids.length == 0 ? 0 : ids[ids.length - 1] + 1;
    if (weight.dim() != 2 || gradient.values().size(1) != weight.size(1) || end > weight.size(0)) {
      throw new ShapeException(
          "step: \"%s\" is %s and its gradient has %s, with ids below %d"
              .formatted(name, shape(weight), gradient, end));
    }
    requireDevice(name, weight, gradient.values());
    requireReadable(gradient.values());
  }

  /**
   * Throws any error that a GPU has deferred for this tensor, such as a bad label, before the
   * gradient can corrupt its weight.
   */
  private static void requireReadable(Tensor tensor) {
    Strided data = Updater.data(tensor);
    data.backend().requireReadable(data);
  }

  private Updater updater(String name) {
    Updater updater = updaters.get(name);
    if (updater == null) {
      throw new KindlingException(
          frozen.contains(name)
              ? "step: \"" + name + "\" is frozen, and takes no gradient"
              : "step: there is no parameter \"" + name + "\"; there are " + updaters.keySet());
    }
    return updater;
  }

  @CanIgnoreReturnValue
  private Updater updater(String name, Tensor gradient) {
    Updater updater = updater(name);
    Tensor weight = updater.weight;
    if (!gradient.layout().hasShape(weight.shape())) {
      throw new ShapeException(
          "step: \"%s\" is %s and its gradient %s".formatted(name, shape(weight), shape(gradient)));
    }
    requireDevice(name, weight, gradient);
    return updater;
  }

  private static void requireDevice(String name, Tensor weight, Tensor gradient) {
    if (!gradient.device().equals(weight.device())) {
      throw new DeviceException(
          "step: \"%s\" is on %s and its gradient on %s"
              .formatted(name, weight.device(), gradient.device()));
    }
  }

  /**
   * All that the run remembers, by parameter and PyTorch's word: {@code 0.weight/step}, {@code
   * 0.weight/exp_avg}. These are the tensors themselves, which later steps change. Step counts are
   * on the CPU, and the rest is on its weight's device.
   */
  public Map<String, Tensor> tensors() {
    Map<String, Tensor> all = new LinkedHashMap<>();
    updaters.forEach(
        (name, updater) -> updater.state.forEach((what, kept) -> all.put(key(name, what), kept)));
    return Collections.unmodifiableMap(all);
  }

  /**
   * Copies in the {@link #tensors} of another run, from any device, and passes over those of frozen
   * parameters. A tensor that is missing, extra or misshapen is named, and nothing changes.
   */
  public void restore(Map<String, Tensor> tensors) {
    Set<String> extra = new LinkedHashSet<>(tensors.keySet());
    updaters.forEach(
        (name, updater) -> {
          for (String what : expected(name, updater, tensors)) {
            requireFit(
                key(name, what),
                tensors,
                what.equals(Updater.STEP),
                updater.state.getOrDefault(what, updater.weight).shape());
            extra.remove(key(name, what));
          }
        });
    for (String key : extra) {
      if (!frozen.contains(key.substring(0, Math.max(0, key.lastIndexOf('/'))))) {
        throw new KindlingException(
            "restore: the state has \""
                + key
                + "\", for which "
                + optimizer
                + " has no place here");
      }
    }
    updaters.forEach(
        (name, updater) -> {
          Set<String> expected = expected(name, updater, tensors);
          updater.state.keySet().retainAll(expected);
          for (String what : expected) {
            try (Scope ignored = Scope.open()) {
              Tensor own = updater.buffer(what);
              own.copyInPlace(given(key(name, what), tensors).detach().to(own.device()));
            }
          }
        });
  }

  private static Set<String> expected(String name, Updater updater, Map<String, Tensor> tensors) {
    Set<String> expected = new LinkedHashSet<>(updater.state.keySet());
    if (updater.velocityIsOptional()) {
      expected.remove(Updater.VELOCITY);
      if (tensors.containsKey(key(name, Updater.VELOCITY))) {
        expected.add(Updater.VELOCITY);
      }
    }
    return expected;
  }

  private void requireFit(String key, Map<String, Tensor> tensors, boolean count, long[] shape) {
    Tensor given = given(key, tensors);
    if (!given.layout().hasShape(shape)) {
      throw new ShapeException(
          "restore: \"%s\" is %s, and must be %s"
              .formatted(key, shape(given), Arrays.toString(shape)));
    }
    requireReadable(given);
    if (count) {
      SettingChecks.atLeastZero("restore: \"" + key + "\"", given.item());
    }
  }

  private Tensor given(String key, Map<String, Tensor> tensors) {
    Tensor given = tensors.get(key);
    if (given == null) {
      throw new KindlingException(
          "restore: the state lacks \""
              + key
              + "\", which "
              + optimizer
              + " needs; it is from another optimizer or network");
    }
    return given;
  }

  private static String key(String parameter, String what) {
    return parameter + "/" + what;
  }

  private static String shape(Tensor tensor) {
    return Arrays.toString(tensor.shape());
  }
}
