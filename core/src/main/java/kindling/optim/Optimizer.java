package kindling.optim;

import java.io.Serializable;
import java.util.Map;
import kindling.KindlingException;
import kindling.tensor.Tensor;

/** An update rule with its settings. It holds no state; {@link #start} begins a run of it. */
public abstract sealed class Optimizer implements Serializable permits Sgd, Adam {
  private static final long serialVersionUID = 1;

  private final double learningRate;

  Optimizer(double learningRate) {
    if (!(learningRate >= 0) || Double.isInfinite(learningRate)) {
      throw new KindlingException(
          "the learning rate must be finite and at least zero, not " + learningRate);
    }
    this.learningRate = learningRate;
  }

  /** Stochastic gradient descent. */
  public static Sgd sgd(double learningRate) {
    return new Sgd(learningRate);
  }

  /** Adam with PyTorch's defaults: betas of 0.9 and 0.999, and an epsilon of 1e-8. */
  public static Adam adam(double learningRate) {
    return new Adam(learningRate, 0.9, 0.999, 1e-8);
  }

  public final double learningRate() {
    return learningRate;
  }

  /** Begins to optimize these tensors, which each step then changes in place. */
  public final OptimizerState start(Map<String, Tensor> parameters) {
    return new OptimizerState(this, parameters);
  }

  /** The state that this rule keeps for one weight. */
  abstract Updater updater(Tensor weight);

  /** Changes one weight. */
  @FunctionalInterface
  interface Updater {
    void update(Tensor gradient, double gradientScale);
  }
}
