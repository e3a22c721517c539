package kindling.optim;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Collection;
import java.util.function.BiFunction;
import kindling.backend.RmsPropStep;
import kindling.tensor.Tensor;

/** RMSprop (Tieleman and Hinton, 2012); see {@link Optimizer#rmsProp}. */
public final class RmsProp extends Optimizer {
  private static final long serialVersionUID = 1;

  private final double alpha;
  private final double epsilon;
  private final double momentum;
  private final boolean centered;
  private final double weightDecay;

  RmsProp(
      double learningRate,
      double alpha,
      double epsilon,
      double momentum,
      boolean centered,
      double weightDecay) {
    super(learningRate);
    this.alpha = SettingChecks.belowOne("rmsProp: alpha", alpha);
    this.epsilon = SettingChecks.epsilon("rmsProp", epsilon);
    this.momentum = SettingChecks.belowOne("rmsProp: the momentum", momentum);
    this.centered = centered;
    this.weightDecay = SettingChecks.atLeastZero("rmsProp: the weight decay", weightDecay);
  }

  /** The same settings at another rate, as for a {@linkplain #group group}. */
  @CheckReturnValue
  public RmsProp learningRate(double learningRate) {
    return new RmsProp(learningRate, alpha, epsilon, momentum, centered, weightDecay);
  }

  /** How much of the running mean of the squared gradient each step keeps. */
  @CheckReturnValue
  public RmsProp alpha(double alpha) {
    return new RmsProp(learningRate(), alpha, epsilon, momentum, centered, weightDecay);
  }

  /** What is added to the denominator. */
  @CheckReturnValue
  public RmsProp epsilon(double epsilon) {
    return new RmsProp(learningRate(), alpha, epsilon, momentum, centered, weightDecay);
  }

  /** How much of its velocity each step keeps. */
  @CheckReturnValue
  public RmsProp momentum(double momentum) {
    return new RmsProp(learningRate(), alpha, epsilon, momentum, centered, weightDecay);
  }

  /** Whether to divide by the gradient's standard deviation, not by its root mean square. */
  @CheckReturnValue
  public RmsProp centered(boolean centered) {
    return new RmsProp(learningRate(), alpha, epsilon, momentum, centered, weightDecay);
  }

  /** The multiple of each weight that is added to its gradient. */
  @CheckReturnValue
  public RmsProp weightDecay(double weightDecay) {
    return new RmsProp(learningRate(), alpha, epsilon, momentum, centered, weightDecay);
  }

  @Override
  BiFunction<String, Tensor, Updater> updaters(Collection<String> names) {
    return (name, weight) -> new Averages(weight);
  }

  private final class Averages extends Updater {
    private static final String SQUARE = "square_avg";
    private static final String MEAN = "grad_avg";

    Averages(Tensor weight) {
      super(weight);
      buffer(SQUARE);
      if (centered) {
        buffer(MEAN);
      }
      if (momentum != 0) {
        buffer(VELOCITY);
      }
    }

    @Override
    boolean velocityIsOptional() {
      return momentum == 0;
    }

    @Override
    void update(Part part, Tensor gradient, Pace pace, long step) {
      Tensor square = part.buffer(SQUARE);
      Tensor mean = centered ? part.buffer(MEAN) : null;
      double kept = pace.momentum().orElse(momentum);
      double rate = learningRate() * pace.rateFactor();
      Tensor velocity = kept == 0 ? null : part.buffer(VELOCITY);
      RmsPropStep numbers =
          new RmsPropStep(
              pace.gradientScale(), part.decay(weightDecay), alpha, epsilon, kept, rate);
      if (fused()
          .rmsProp(
              numbers,
              data(gradient),
              data(part.weight()),
              data(square),
              dataIfAny(mean),
              dataIfAny(velocity))) {
        return;
      }
      Tensor g = part.decayed(gradient, pace.gradientScale(), part.decay(weightDecay));
      square.copyInPlace(square.mul(alpha).add(g.square().mul(1 - alpha)));
      Tensor variance = square;
      if (mean != null) {
        mean.copyInPlace(mean.mul(alpha).add(g.mul(1 - alpha)));
        // Under a steady gradient, rounding can take the difference below zero.
        variance = square.sub(mean.square()).relu();
      }
      Tensor direction = g.div(variance.sqrt().add(epsilon));
      if (velocity != null) {
        direction = velocity.copyInPlace(velocity.mul(kept).add(direction));
      }
      part.weight().addInPlace(direction.mul(-rate));
    }
  }

  @Override
  public String toString() {
    return "rmsProp(%s, alpha %s, epsilon %s, momentum %s, centered %s, weight decay %s)"
        .formatted(learningRate(), alpha, epsilon, momentum, centered, weightDecay);
  }
}
