package kindling.optim;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Collection;
import java.util.function.BiFunction;
import kindling.backend.AdamStep;
import kindling.tensor.Tensor;

/**
 * Adam (Kingma and Ba, 2015) and AdamW (Loshchilov and Hutter, 2019); see {@link Optimizer#adam}
 * and {@link Optimizer#adamW}.
 */
public final class Adam extends Optimizer {
  private static final long serialVersionUID = 1;

  private final double beta1;
  private final double beta2;
  private final double epsilon;
  private final double weightDecay;
  private final boolean decoupled;

  Adam(
      double learningRate,
      double beta1,
      double beta2,
      double epsilon,
      double weightDecay,
      boolean decoupled) {
    super(learningRate);
    this.decoupled = decoupled;
    this.beta1 = SettingChecks.belowOne(rule() + ": each beta", beta1);
    this.beta2 = SettingChecks.belowOne(rule() + ": each beta", beta2);
    this.epsilon = SettingChecks.epsilon(rule(), epsilon);
    this.weightDecay = SettingChecks.atLeastZero(rule() + ": the weight decay", weightDecay);
  }

  /** The same settings at another rate, as for a {@linkplain #group group}. */
  @CheckReturnValue
  public Adam learningRate(double learningRate) {
    return new Adam(learningRate, beta1, beta2, epsilon, weightDecay, decoupled);
  }

  /** How much of the running mean of the gradient, and of its square, each step keeps. */
  @CheckReturnValue
  public Adam betas(double beta1, double beta2) {
    return new Adam(learningRate(), beta1, beta2, epsilon, weightDecay, decoupled);
  }

  /** What is added to the denominator. */
  @CheckReturnValue
  public Adam epsilon(double epsilon) {
    return new Adam(learningRate(), beta1, beta2, epsilon, weightDecay, decoupled);
  }

  /**
   * Adam adds this multiple of each weight to its gradient. AdamW takes it, times the learning
   * rate, off the weight.
   */
  @CheckReturnValue
  public Adam weightDecay(double weightDecay) {
    return new Adam(learningRate(), beta1, beta2, epsilon, weightDecay, decoupled);
  }

  @Override
  BiFunction<String, Tensor, Updater> updaters(Collection<String> names) {
    return (name, weight) -> new Moments(weight);
  }

  private final class Moments extends Updater {
    private static final String MEAN = "exp_avg";
    private static final String SQUARE = "exp_avg_sq";

    Moments(Tensor weight) {
      super(weight);
      buffer(MEAN);
      buffer(SQUARE);
    }

    @Override
    void update(Part part, Tensor gradient, Pace pace, long step) {
      Tensor mean = part.buffer(MEAN);
      Tensor square = part.buffer(SQUARE);
      double kept = pace.momentum().orElse(beta1);
      double rate = learningRate() * pace.rateFactor();
      double decay = decoupled ? 0 : part.decay(weightDecay);
      double shrink = decoupled ? 1 - rate * part.decay(weightDecay) : 1;
      double rootScale = 1 / Math.sqrt(1 - StrictMath.pow(beta2, (double) step));
      double stepSize = rate / (1 - StrictMath.pow(kept, (double) step));
      if (part.isSparse()) {
        // PyTorch's SparseAdam adds epsilon before it corrects the root.
        stepSize /= rootScale;
        rootScale = 1;
      }
      AdamStep numbers =
          new AdamStep(
              pace.gradientScale(), decay, shrink, kept, beta2, rootScale, epsilon, stepSize);
      if (fused().adam(numbers, data(gradient), data(part.weight()), data(mean), data(square))) {
        return;
      }
      Tensor g = part.decayed(gradient, pace.gradientScale(), decay);
      mean.addInPlace(g.sub(mean).mul(1 - kept));
      square.copyInPlace(square.mul(beta2).add(g.square().mul(1 - beta2)));
      Tensor change = mean.div(square.sqrt().mul(rootScale).add(epsilon)).mul(stepSize);
      part.weight().copyInPlace(part.wideWeight().mul(shrink).sub(change));
    }
  }

  private String rule() {
    return decoupled ? "adamW" : "adam";
  }

  @Override
  public String toString() {
    return "%s(%s, betas %s and %s, epsilon %s, weight decay %s)"
        .formatted(rule(), learningRate(), beta1, beta2, epsilon, weightDecay);
  }
}
