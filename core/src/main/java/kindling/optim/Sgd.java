package kindling.optim;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Collection;
import java.util.function.BiFunction;
import kindling.KindlingException;
import kindling.backend.SgdStep;
import kindling.tensor.Tensor;

/** Stochastic gradient descent; see {@link Optimizer#sgd}. */
public final class Sgd extends Optimizer {
  private static final long serialVersionUID = 1;

  private final double momentum;
  private final double dampening;
  private final boolean nesterov;
  private final double weightDecay;

  Sgd(
      double learningRate,
      double momentum,
      double dampening,
      boolean nesterov,
      double weightDecay) {
    super(learningRate);
    if (nesterov && dampening != 0) {
      throw new KindlingException("sgd: Nesterov momentum takes no dampening, not " + dampening);
    }
    this.momentum = SettingChecks.belowOne("sgd: the momentum", momentum);
    this.dampening = SettingChecks.share("sgd: the dampening", dampening);
    this.nesterov = nesterov;
    this.weightDecay = SettingChecks.atLeastZero("sgd: the weight decay", weightDecay);
  }

  /** The same settings at another rate, as for a {@linkplain #group group}. */
  @CheckReturnValue
  public Sgd learningRate(double learningRate) {
    return new Sgd(learningRate, momentum, dampening, nesterov, weightDecay);
  }

  /** How much of its velocity each step keeps. */
  @CheckReturnValue
  public Sgd momentum(double momentum) {
    return new Sgd(learningRate(), momentum, dampening, nesterov, weightDecay);
  }

  /** The share of each gradient, after the first, that the velocity leaves out. */
  @CheckReturnValue
  public Sgd dampening(double dampening) {
    return new Sgd(learningRate(), momentum, dampening, nesterov, weightDecay);
  }

  /** Whether a step looks ahead along the velocity. It needs a momentum, and no dampening. */
  @CheckReturnValue
  public Sgd nesterov(boolean nesterov) {
    return new Sgd(learningRate(), momentum, dampening, nesterov, weightDecay);
  }

  /** The multiple of each weight that is added to its gradient. */
  @CheckReturnValue
  public Sgd weightDecay(double weightDecay) {
    return new Sgd(learningRate(), momentum, dampening, nesterov, weightDecay);
  }

  @Override
  BiFunction<String, Tensor, Updater> updaters(Collection<String> names) {
    if (nesterov && momentum == 0) {
      throw new KindlingException("sgd: nesterov needs a momentum; set one, such as momentum(0.9)");
    }
    return (name, weight) -> new Descent(weight);
  }

  private final class Descent extends Updater {
    Descent(Tensor weight) {
      super(weight);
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
      double kept = pace.momentum().orElse(momentum);
      boolean undamped = step == 1 || kept == 0 || !state.containsKey(VELOCITY);
      double gain = undamped ? 1 : 1 - dampening;
      double rate = learningRate() * pace.rateFactor();
      Tensor velocity = kept == 0 ? null : part.buffer(VELOCITY);
      SgdStep numbers =
          new SgdStep(pace.gradientScale(), part.decay(weightDecay), kept, gain, nesterov, rate);
      if (fused().sgd(numbers, data(gradient), data(part.weight()), dataIfAny(velocity))) {
        return;
      }
      Tensor g = part.decayed(gradient, pace.gradientScale(), part.decay(weightDecay));
      Tensor direction = g;
      if (velocity != null) {
        velocity.copyInPlace(velocity.mul(kept).add(g.mul(gain)));
        direction = nesterov ? g.add(velocity.mul(kept)) : velocity;
      }
      part.weight().addInPlace(direction.mul(-rate));
    }
  }

  @Override
  public String toString() {
    return "sgd(%s, momentum %s, dampening %s, nesterov %s, weight decay %s)"
        .formatted(learningRate(), momentum, dampening, nesterov, weightDecay);
  }
}
