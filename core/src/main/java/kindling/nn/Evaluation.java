package kindling.nn;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import kindling.Device;
import kindling.KindlingException;
import kindling.Layout;
import kindling.ShapeException;
import kindling.backend.Draw;
import kindling.internal.Seeds;
import kindling.nn.internal.Plan;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import org.jspecify.annotations.Nullable;

/** What all layers share during one forward pass over some rows. */
final class Evaluation {
  private final Blueprint blueprint;
  private final List<Tensor> values;
  private final NamedTensors inputs;
  private final Plan.Mode mode;
  private final Device device;
  private final Map<Integer, Tensor> proposals = new HashMap<>();

  /** The proposals of calls that have ended. A layer that runs again goes on from them. */
  private final Map<Integer, Tensor> updated = new HashMap<>();

  private final Map<String, Integer> draws = new HashMap<>();
  private final @Nullable BiConsumer<Site, Tensor> observer;
  private @Nullable ShapeException blamed;

  Evaluation(
      Blueprint blueprint,
      List<Tensor> values,
      NamedTensors inputs,
      Plan.Mode mode,
      Device device,
      @Nullable BiConsumer<Site, Tensor> observer) {
    this.observer = observer;
    this.device = device;
    this.blueprint = blueprint;
    this.values = values;
    this.inputs = inputs;
    this.mode = mode;
  }

  Device device() {
    return device;
  }

  Plan.Mode mode() {
    return mode;
  }

  NamedTensors inputs() {
    return inputs;
  }

  Map<Integer, Tensor> proposals() {
    return proposals;
  }

  Tensor value(int slot) {
    return updated.isEmpty() ? values.get(slot) : updated.getOrDefault(slot, values.get(slot));
  }

  void endCall(Site site) {
    if (mode.training() && !proposals.isEmpty()) {
      for (int slot : site.ownSlots()) {
        Tensor proposal = proposals.get(slot);
        if (proposal != null) {
          updated.put(slot, proposal);
        }
      }
    }
  }

  boolean isFrozen(int slot) {
    return blueprint.slots().get(slot).frozen();
  }

  void observe(Site site, Tensor output) {
    if (observer != null) {
      observer.accept(site, output);
    }
  }

  boolean isObserved() {
    return observer != null;
  }

  /** The innermost layer names itself, and the layers round it pass that on. */
  @SuppressWarnings("ReferenceEquality")
  ShapeException blame(Site site, ShapeException e) {
    if (e != blamed) {
      blamed = new ShapeException(site + ": " + e.getMessage(), e);
    }
    return blamed;
  }

  Tensor random(Site site, Draw.Distribution distribution, long[] shape) {
    long rows = Math.max(1, inputs.rows());
    if (shape.length == 0 || shape[0] % rows != 0) {
      throw new ShapeException(
          "rand: "
              + Arrays.toString(shape)
              + ": the first size must be a multiple of the "
              + rows
              + " rows");
    }
    Layout dense = Layout.of(shape);
    long seed = Seeds.derive(mode.seed(), site.path);
    long start = mode.firstLane() * (dense.count() / rows);
    Draw draw =
        new Draw(
            distribution,
            seed,
            draws.merge(site.path, 1, Integer::sum),
            Layout.strided(shape, dense.strides(), start));
    return TensorAccess.TENSORS.random(device, blueprint.dtype(), draw);
  }

  void propose(int slot, Tensor value) {
    Plan.Slot declared = blueprint.slots().get(slot);
    if (!declared.statistic()) {
      throw new KindlingException(
          "updateStatistic: \""
              + declared.name()
              + "\" is trained; declare it with Parameter.statistic");
    }
    if (!value.layout().hasShape(values.get(slot).shape())) {
      throw new ShapeException(
          "updateStatistic: \""
              + declared.name()
              + "\" is "
              + declared.shape()
              + ", not "
              + Arrays.toString(value.shape()));
    }
    if (!declared.frozen()) {
      proposals.put(slot, value.detach().to(blueprint.dtype()));
    }
  }
}
