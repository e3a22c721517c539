package kindling.nn.internal.losses;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.Arrays;
import java.util.function.BinaryOperator;
import kindling.DType;
import kindling.DTypeException;
import kindling.DataException;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.backend.Refusal;
import kindling.backend.Strided;
import kindling.nn.internal.BadLabel;
import kindling.tensor.Tensor;

/** The handling of shapes and labels that losses share. */
public final class Targets {
  private Targets() {}

  public static Tensor withoutUnitAxis(Tensor x) {
    return x.dim() > 1 && x.size(-1) == 1 ? x.squeeze(-1) : x;
  }

  public static Tensor meanOfEachRow(Tensor losses) {
    return losses.dim() == 1 ? losses : losses.flatten(1).mean(1);
  }

  public static Tensor sumOfEachRow(Tensor losses) {
    return losses.dim() == 1 ? losses : losses.flatten(1).sum(1);
  }

  /**
   * Applies a formula to an output and a target of one shape, give or take a last size of one. It
   * gets both on the output's device and in its dtype, or in F32 for a half type.
   */
  public static Tensor compare(
      String loss, Tensor output, Tensor target, BinaryOperator<Tensor> formula) {
    requireFloating(loss, output);
    Tensor actual = output.dim() > target.dim() ? withoutUnitAxis(output) : output;
    Tensor wanted = target.dim() > output.dim() ? withoutUnitAxis(target) : target;
    // Broadcasting [rows, 1] against [rows] would compare every row with every other.
    if (actual.dim() == 0 || !wanted.layout().hasShape(actual.shape())) {
      throw mismatch(loss, output, target, "they must have one shape");
    }
    DType wide = DType.promote(output.dtype(), DType.F32);
    return formula.apply(actual.to(wide), wanted.to(output.device()).to(wide)).to(output.dtype());
  }

  public static void requireFloating(String loss, Tensor output) {
    if (!output.dtype().isFloatingPoint()) {
      throw new DTypeException(loss + ": the output is " + output.dtype() + ", not floating-point");
    }
  }

  /** Whole numbers below a bound, as I64. */
  static Tensor indices(Tensor values, long bound, Refusal refusal) {
    Strided given = TENSORS.data(values.detach());
    Strided indices = given.backend().allocate(DType.I64, values.shape());
    given.backend().toIndices(given, bound, indices, refusal);
    return TENSORS.tensor(indices);
  }

  /**
   * Returns the values, and refuses any at which {@code bad} is true; a zero is never refused. On a
   * GPU it does not wait: the error is thrown when a result that depends on the returned tensor is
   * read.
   */
  public static Tensor checked(Tensor values, Tensor bad, Refusal refusal) {
    Tensor detached = values.detach();
    return values.add(indices(detached.where(bad, 0), 1, refusal).to(values.dtype()));
  }

  /** The labels, {@link #checked} to be from 0 to 1. */
  public static Tensor probabilities(String loss, Tensor labels) {
    Tensor bad = labels.detach().clamp(0.0, 1.0).ne(labels);
    return checked(labels, bad, label -> improbable(loss, label.real()));
  }

  public static void requireProbability(String loss, double label) {
    if (!(label >= 0 && label <= 1)) {
      throw improbable(loss, label);
    }
  }

  private static DataException improbable(String loss, double label) {
    return BadLabel.error(
        label, "is outside 0..1: " + loss + " takes labels that are probabilities");
  }

  /** A copy of some weights, of which there is at least one, and none negative. */
  public static double[] requireWeights(String what, double[] weights) {
    double[] copy = weights.clone();
    if (copy.length == 0 || !Arrays.stream(copy).allMatch(w -> w >= 0 && Double.isFinite(w))) {
      throw new KindlingException(
          what
              + " must be one or more finite numbers of at least zero, not "
              + Arrays.toString(copy));
    }
    return copy;
  }

  public static boolean isAbsent(Tensor target) {
    return target.dim() == 2 && target.size(1) == 0;
  }

  public static KindlingException mismatch(String loss, Tensor output, Tensor target, String rule) {
    if (isAbsent(target)) {
      return new DataException(loss + " needs labels, and the data has no column \"label\"");
    }
    return new ShapeException(
        loss
            + ": output "
            + Arrays.toString(output.shape())
            + " and labels "
            + Arrays.toString(target.shape())
            + ": "
            + rule);
  }
}
