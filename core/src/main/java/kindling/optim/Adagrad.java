package kindling.optim;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Collection;
import java.util.function.BiFunction;
import kindling.tensor.Tensor;

/** Adagrad (Duchi, Hazan and Singer, 2011); see {@link Optimizer#adagrad}. */
public final class Adagrad extends Optimizer {
  private static final long serialVersionUID = 1;
  private static final String SUM = "sum";

  private final double epsilon;
  private final double weightDecay;
  private final boolean rowWise;

  Adagrad(double learningRate, double epsilon, double weightDecay, boolean rowWise) {
    super(learningRate);
    this.epsilon = SettingChecks.epsilon("adagrad", epsilon);
    this.weightDecay = SettingChecks.atLeastZero("adagrad: the weight decay", weightDecay);
    this.rowWise = rowWise;
  }

  /** The same settings at another rate, as for a {@linkplain #group group}. */
  @CheckReturnValue
  public Adagrad learningRate(double learningRate) {
    return new Adagrad(learningRate, epsilon, weightDecay, rowWise);
  }

  /** What is added to the denominator. */
  @CheckReturnValue
  public Adagrad epsilon(double epsilon) {
    return new Adagrad(learningRate(), epsilon, weightDecay, rowWise);
  }

  /** The multiple of each weight that is added to its gradient. */
  @CheckReturnValue
  public Adagrad weightDecay(double weightDecay) {
    return new Adagrad(learningRate(), epsilon, weightDecay, rowWise);
  }

  /**
   * Whether each row of a matrix has one sum, of the mean of its squared gradients. The state of a
   * large table is then a small part of its size.
   */
  @CheckReturnValue
  public Adagrad rowWise(boolean rowWise) {
    return new Adagrad(learningRate(), epsilon, weightDecay, rowWise);
  }

  @Override
  BiFunction<String, Tensor, Updater> updaters(Collection<String> names) {
    return (name, weight) -> new Squares(weight);
  }

  private final class Squares extends Updater {
    private final boolean byRow;

    Squares(Tensor weight) {
      super(weight);
      byRow = rowWise && weight.dim() == 2;
      buffer(SUM, byRow ? new long[] {weight.size(0)} : weight.shape());
    }

    @Override
    void update(Part part, Tensor gradient, Pace pace, long step) {
      Tensor g = part.decayed(gradient, pace.gradientScale(), part.decay(weightDecay));
      Tensor root =
          part.buffer(SUM).addInPlace(byRow ? g.square().mean(1) : g.square()).sqrt().add(epsilon);
      part.weight()
          .addInPlace(
              g.div(byRow ? root.unsqueeze(1) : root).mul(-learningRate() * pace.rateFactor()));
    }
  }

  @Override
  public String toString() {
    return "adagrad(%s, epsilon %s, weight decay %s, row-wise %s)"
        .formatted(learningRate(), epsilon, weightDecay, rowWise);
  }
}
