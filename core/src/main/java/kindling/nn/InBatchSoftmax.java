package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Arrays;
import java.util.List;
import kindling.DType;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.nn.internal.losses.Targets;
import kindling.tensor.Tensor;

/** Cross-entropy with the other rows as negatives; see {@link Loss#inBatchSoftmax}. */
public final class InBatchSoftmax implements Loss {
  private static final long serialVersionUID = 1;
  private static final String NAME = "inBatchSoftmax";

  /** As in PyTorch's {@code normalize}. */
  private static final double LEAST_NORM = 1e-12;

  private final double temperature;
  private final boolean normalize;

  InBatchSoftmax(double temperature, boolean normalize) {
    if (!(temperature > 0 && Double.isFinite(temperature))) {
      throw new KindlingException(
          NAME + ": the temperature must be finite and above zero, not " + temperature);
    }
    this.temperature = temperature;
    this.normalize = normalize;
  }

  /** What the dot products are divided by; at first one. */
  @CheckReturnValue
  public InBatchSoftmax temperature(double temperature) {
    return new InBatchSoftmax(temperature, normalize);
  }

  /** Whether each embedding is scaled to length one, which makes the dot products cosines. */
  @CheckReturnValue
  public InBatchSoftmax normalize(boolean normalize) {
    return new InBatchSoftmax(temperature, normalize);
  }

  @Override
  public boolean couplesRows() {
    return true;
  }

  /** The loss of a batch without ids, as a scalar with a gradient. */
  public Tensor mean(Tensor output) {
    return mean(output, Tensor.on(output.device(), DType.F32).zeros(output.size(0), 0));
  }

  @Override
  public Tensor perExample(Tensor output, Tensor target) {
    Tensor logits = logits(output, target);
    long rows = output.size(0);
    if (rows == 0) {
      return output.sum(1);
    }
    Tensor own = Tensor.on(output.device(), DType.I64).arange(rows);
    return CrossEntropy.rows(logits, own).to(output.dtype());
  }

  /**
   * Each row's score for each row's item, as {@code [rows, rows]}. Another row with the same item
   * scores minus infinity.
   */
  public Tensor logits(Tensor output, Tensor target) {
    Targets.requireFloating(NAME, output);
    if (output.dim() != 2 || output.size(1) == 0 || output.size(1) % 2 != 0) {
      throw new ShapeException(
          NAME
              + ": output "
              + Arrays.toString(output.shape())
              + ": it must be [rows, 2 * width], two embeddings of one width side by side");
    }
    long rows = output.size(0);
    Tensor ids = Targets.withoutUnitAxis(target).detach().to(output.device());
    if (!Targets.isAbsent(target) && !ids.layout().hasShape(rows)) {
      throw Targets.mismatch(NAME, output, target, "labels must be one item id for each row");
    }
    if (rows == 0) {
      return output.narrow(1, 0, 0);
    }
    List<Tensor> towers = output.to(DType.promote(output.dtype(), DType.F32)).chunk(2, 1);
    Tensor logits = scaled(towers.get(0)).div(temperature).matmul(scaled(towers.get(1)).t());
    if (Targets.isAbsent(target)) {
      return logits;
    }
    Tensor own = Tensor.on(output.device(), DType.I64).arange(rows);
    // Labels that are all 1 mark clicks. As ids they would leave no negatives, and a loss of zero.
    Tensor areIds = ids.ne(1).any();
    Tensor duplicates = ids.unsqueeze(1).eq(ids).logicalAnd(own.unsqueeze(1).ne(own));
    return logits.maskedFill(duplicates.logicalAnd(areIds), Double.NEGATIVE_INFINITY);
  }

  private Tensor scaled(Tensor embeddings) {
    return normalize
        ? embeddings.div(embeddings.norm(2, new int[] {1}, true).clampMin(LEAST_NORM))
        : embeddings;
  }

  @Override
  public String toString() {
    return NAME + "(temperature " + temperature + ", normalize " + normalize + ")";
  }
}
