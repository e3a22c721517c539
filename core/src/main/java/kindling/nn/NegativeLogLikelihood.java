package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import kindling.nn.internal.losses.ClassLabels;
import kindling.tensor.Tensor;

/** Minus the log-probability that the output gives the label; see {@link Loss#nll}. */
public final class NegativeLogLikelihood implements Loss {
  private static final long serialVersionUID = 1;
  private static final String NAME = "nll";

  private final ClassLabels labels;

  NegativeLogLikelihood(ClassLabels labels) {
    this.labels = labels;
  }

  /**
   * One weight for each class. The mean divides by the sum of the labels' weights, as in PyTorch.
   */
  @CheckReturnValue
  public NegativeLogLikelihood classWeights(double... weights) {
    return new NegativeLogLikelihood(labels.weighted(NAME, weights));
  }

  /** The label that adds nothing to the loss, its gradient or the denominator, such as padding. */
  @CheckReturnValue
  public NegativeLogLikelihood ignoreIndex(long label) {
    return new NegativeLogLikelihood(labels.ignoring(label));
  }

  /** The label that is ignored: -100, unless set. */
  public long ignoreIndex() {
    return labels.ignored();
  }

  @Override
  public Tensor perExample(Tensor output, Tensor target) {
    return labels.sum(
        NAME,
        output,
        target,
        (scores, indices) ->
            labels.byLabel(scores.gather(1, indices.unsqueeze(1)).squeeze(1).neg(), indices));
  }

  @Override
  public Tensor weights(Tensor target) {
    return labels.denominators(target);
  }

  @Override
  public void checkLabel(double label, Tensor output) {
    labels.check(label, output.size(-1));
  }

  @Override
  public String toString() {
    return NAME + "(" + labels + ")";
  }
}
