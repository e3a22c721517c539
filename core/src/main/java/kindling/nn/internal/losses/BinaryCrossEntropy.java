package kindling.nn.internal.losses;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import kindling.DataException;
import kindling.nn.Loss;
import kindling.nn.internal.BadLabel;
import kindling.tensor.Tensor;

/** See {@link Loss#binaryCrossEntropy}. The two limits are PyTorch's. */
public record BinaryCrossEntropy() implements Loss {
  private static final String NAME = "binaryCrossEntropy";
  private static final double LOWEST_LOG = -100;
  private static final double LEAST_VARIANCE = 1e-12;

  @Override
  public Tensor perExample(Tensor output, Tensor target) {
    return Targets.compare(
        NAME,
        output,
        target,
        (p, y) -> Targets.meanOfEachRow(losses(checked(p), Targets.probabilities(NAME, y))));
  }

  /**
   * Refuses an output outside 0..1. NaN is let through, since it means that training diverged, not
   * that the loss is the wrong one.
   */
  private static Tensor checked(Tensor output) {
    return Targets.checked(
        output,
        output.lt(0).logicalOr(output.gt(1)),
        value ->
            new DataException(
                NAME
                    + ": the output "
                    + BadLabel.text(value.real())
                    + " is outside 0..1; end the network with sigmoid(), or use binaryCrossEntropyWithLogits"));
  }

  private static Tensor losses(Tensor p, Tensor y) {
    Tensor yes = p.detach().log().clampMin(LOWEST_LOG);
    Tensor no = p.detach().neg().log1p().clampMin(LOWEST_LOG);
    Tensor losses = y.sub(1).mul(no).sub(y.mul(yes));
    if (!TENSORS.isRecorded(p)) {
      return losses;
    }
    // The clamped logarithms have a zero gradient at 0 and 1, just where a wrong output needs one
    // most. So the gradient is recorded explicitly, on a term that adds zero.
    return losses.add(
        TENSORS.record(
            NAME,
            Tensor.zerosLike(p),
            p,
            grad -> grad.mul(p.sub(y)).div(p.mul(p.affine(-1, 1)).clampMin(LEAST_VARIANCE)),
            p,
            y));
  }

  @Override
  public void checkLabel(double label, Tensor output) {
    Targets.requireProbability(NAME, label);
  }

  @Override
  public String toString() {
    return NAME + "()";
  }
}
