package kindling.standin;

import java.util.ArrayList;
import java.util.List;
import kindling.Device;
import kindling.nn.Network;
import kindling.tensor.Tensor;
import kindling.train.Trainer;

/** Counts what a step of a local fit asks of the stand-in's first device. */
public final class StepCalls {
  private static final int STEPS = 5;

  private StepCalls() {}

  /** The calls of the fifth step, by when everything is loaded and any graph has been recorded. */
  public static Calls of(
      boolean graphs, Trainer trainer, Network network, Tensor features, Tensor labels) {
    List<Calls> totals = new ArrayList<>();
    Trainer counting =
        trainer.device(Device.cuda(0)).maxSteps(STEPS).onStep(step -> totals.add(Calls.here(0)));
    Graphs.allowed(graphs, () -> counting.fit(network.copy(), features, labels));
    return totals.get(STEPS - 1).since(totals.get(STEPS - 2));
  }
}
