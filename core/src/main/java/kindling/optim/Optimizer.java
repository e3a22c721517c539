package kindling.optim;

import com.google.errorprone.annotations.CheckReturnValue;
import java.io.Serializable;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiFunction;
import kindling.tensor.Tensor;

/**
 * An update rule with its settings, which mean what they do in PyTorch. It holds no state; {@link
 * #start} begins a run of it. Its {@code toString} gives every setting.
 */
public abstract sealed class Optimizer implements Serializable
    permits Sgd, Adam, RmsProp, Adagrad, Grouped {
  private static final long serialVersionUID = 1;

  private final double learningRate;

  Optimizer(double learningRate) {
    this.learningRate = SettingChecks.atLeastZero("the learning rate", learningRate);
  }

  /** Stochastic gradient descent, with no momentum and no weight decay. */
  public static Sgd sgd(double learningRate) {
    return new Sgd(learningRate, 0, 0, false, 0);
  }

  /**
   * Adam with betas of 0.9 and 0.999, an epsilon of 1e-8 and no weight decay. A decay that is set
   * is added to the gradient.
   */
  public static Adam adam(double learningRate) {
    return new Adam(learningRate, 0.9, 0.999, 1e-8, 0, false);
  }

  /** Adam with a weight decay, at first 0.01, that shrinks the weights and bypasses the moments. */
  public static Adam adamW(double learningRate) {
    return new Adam(learningRate, 0.9, 0.999, 1e-8, 0.01, true);
  }

  /** RMSprop with an alpha of 0.99, an epsilon of 1e-8, no momentum and no weight decay. */
  public static RmsProp rmsProp(double learningRate) {
    return new RmsProp(learningRate, 0.99, 1e-8, 0, false, 0);
  }

  /** Adagrad with an epsilon of 1e-10 and no weight decay. It suits tables whose ids are rare. */
  public static Adagrad adagrad(double learningRate) {
    return new Adagrad(learningRate, 1e-10, 0, false);
  }

  /** The rate of the parameters that are in no group, before any schedule. */
  public final double learningRate() {
    return learningRate;
  }

  /**
   * Leaves some parameters to another optimizer, usually this one with a setting changed. A
   * parameter belongs to the first group that names it.
   *
   * @param names layers or parameters, as for {@link kindling.nn.Network#freeze}, such as {@code
   *     head} or {@code *.bias}
   */
  @CheckReturnValue
  public final Optimizer group(Optimizer settings, String... names) {
    return Grouped.of(this, settings, List.of(names));
  }

  /** Begins to optimize these tensors, which each step then changes in place. */
  public final OptimizerState start(Map<String, Tensor> parameters) {
    return start(parameters, Set.of());
  }

  /** The same where some parameters are frozen: a group may name them, and they get no state. */
  public final OptimizerState start(Map<String, Tensor> parameters, Set<String> frozen) {
    return new OptimizerState(this, parameters, frozen);
  }

  /**
   * Returns a factory for the updater of each named weight. Throws if the settings conflict with
   * each other or with these names.
   */
  abstract BiFunction<String, Tensor, Updater> updaters(Collection<String> names);
}
