package kindling.optim;

import static kindling.tensor.internal.Bridge.TENSORS;

import com.google.errorprone.annotations.CheckReturnValue;
import kindling.DType;
import kindling.KindlingException;
import kindling.backend.AdamStep;
import kindling.backend.Strided;
import kindling.tensor.Tensor;

/** Adam (Kingma and Ba, 2015); see {@link Optimizer#adam}. */
public final class Adam extends Optimizer {
  private static final long serialVersionUID = 1;

  private final double beta1;
  private final double beta2;
  private final double epsilon;

  Adam(double learningRate, double beta1, double beta2, double epsilon) {
    super(learningRate);
    if (!(beta1 >= 0 && beta1 < 1 && beta2 >= 0 && beta2 < 1)) {
      throw new KindlingException(
          "adam: each beta must be from 0 up to 1, not " + beta1 + " and " + beta2);
    }
    if (!(epsilon >= Float.MIN_NORMAL)) {
      throw new KindlingException("adam: epsilon must be above zero even in F32, not " + epsilon);
    }
    this.beta1 = beta1;
    this.beta2 = beta2;
    this.epsilon = epsilon;
  }

  /** How much of the running mean of the gradient, and of its square, each step keeps. */
  @CheckReturnValue
  public Adam betas(double beta1, double beta2) {
    return new Adam(learningRate(), beta1, beta2, epsilon);
  }

  /** What is added to the denominator. */
  @CheckReturnValue
  public Adam epsilon(double epsilon) {
    return new Adam(learningRate(), beta1, beta2, epsilon);
  }

  @Override
  Updater updater(Tensor weight) {
    return new Moments(weight);
  }

  /**
   * The moments of a half-precision weight are F32: in F16, squares and epsilon would round to
   * zero.
   */
  private final class Moments implements Updater {
    private final Tensor weight;
    private final Tensor mean;
    private final Tensor square;
    private long steps;

    Moments(Tensor weight) {
      this.weight = weight;
      mean =
          Tensor.on(weight.device(), DType.promote(weight.dtype(), DType.F32))
              .zeros(weight.shape())
              .keep();
      square = Tensor.zerosLike(mean).keep();
    }

    @Override
    public void update(Tensor gradient, double scale) {
      steps++;
      double rootScale = 1 / Math.sqrt(1 - StrictMath.pow(beta2, (double) steps));
      double stepSize = learningRate() / (1 - StrictMath.pow(beta1, (double) steps));
      AdamStep step = new AdamStep(scale, beta1, beta2, rootScale, epsilon, stepSize);
      Strided data = TENSORS.data(weight);
      if (data.backend()
          .fused()
          .adam(step, TENSORS.data(gradient), data, TENSORS.data(mean), TENSORS.data(square))) {
        data.storage().markWritten();
        return;
      }
      Tensor g = gradient.to(mean.dtype()).mul(scale);
      mean.addInPlace(g.sub(mean).mul(1 - beta1));
      square.copyInPlace(square.mul(beta2).add(g.square().mul(1 - beta2)));
      weight.addInPlace(mean.div(square.sqrt().mul(rootScale).add(epsilon)).mul(-stepSize));
    }
  }

  @Override
  public String toString() {
    return "adam("
        + learningRate()
        + ", betas "
        + beta1
        + " and "
        + beta2
        + ", epsilon "
        + epsilon
        + ")";
  }
}
