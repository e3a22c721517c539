package kindling.optim;

import kindling.tensor.Tensor;

/** Stochastic gradient descent; see {@link Optimizer#sgd}. */
public final class Sgd extends Optimizer {
  private static final long serialVersionUID = 1;

  Sgd(double learningRate) {
    super(learningRate);
  }

  @Override
  Updater updater(Tensor weight) {
    return (gradient, scale) -> weight.addInPlace(gradient.mul(-learningRate() * scale));
  }

  @Override
  public String toString() {
    return "sgd(" + learningRate() + ")";
  }
}
