package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Arrays;
import kindling.nn.internal.losses.Targets;
import kindling.tensor.Tensor;

/** A yes or a no for each output; see {@link Loss#binaryCrossEntropyWithLogits}. */
public final class BinaryCrossEntropyWithLogits implements Loss {
  private static final long serialVersionUID = 1;
  private static final String NAME = "binaryCrossEntropyWithLogits";

  /** From here on, softplus is the identity even in F64. */
  private static final double STRAIGHT = 40;

  private final double[] positive;

  BinaryCrossEntropyWithLogits(double[] positive) {
    this.positive = Targets.requireWeights(NAME + ": the positive weights", positive);
  }

  /**
   * What multiplies the loss of a yes, and stays out of the denominator: one number, or one for
   * each output along the last dimension.
   */
  @CheckReturnValue
  public BinaryCrossEntropyWithLogits positiveWeight(double... weights) {
    return new BinaryCrossEntropyWithLogits(weights);
  }

  @Override
  public Tensor perExample(Tensor output, Tensor target) {
    if (positive.length > 1 && (output.dim() < 2 || output.size(-1) != positive.length)) {
      throw Targets.mismatch(
          NAME, output, target, positive.length + " positive weights need as many outputs");
    }
    return Targets.compare(
        NAME,
        output,
        target,
        (x, given) -> {
          Tensor y = Targets.probabilities(NAME, given);
          Tensor yes =
              positive.length == 1
                  ? y.mul(positive[0])
                  : y.mul(Tensor.on(x.device(), x.dtype()).of(positive));
          return Targets.meanOfEachRow(
              yes.mul(x.neg().softplus(1, STRAIGHT))
                  .add(y.affine(-1, 1).mul(x.softplus(1, STRAIGHT))));
        });
  }

  @Override
  public void checkLabel(double label, Tensor output) {
    Targets.requireProbability(NAME, label);
  }

  @Override
  public String toString() {
    return NAME + "(positive weight " + Arrays.toString(positive) + ")";
  }
}
