package kindling.nn;

import com.google.errorprone.annotations.CheckReturnValue;
import java.util.Arrays;
import java.util.List;
import kindling.DType;
import kindling.DataException;
import kindling.KindlingException;
import kindling.ShapeException;
import kindling.internal.Numbers;
import kindling.nn.internal.layers.Stateless;
import kindling.nn.internal.losses.Targets;
import kindling.tensor.Tensor;

/** Cross-entropy with the other rows as negatives; see {@link Loss#inBatchSoftmax}. */
public final class InBatchSoftmax implements Loss {
  private static final long serialVersionUID = 1;
  private static final String NAME = "inBatchSoftmax";

  private final double temperature;
  private final boolean normalize;
  private final boolean logQ;

  InBatchSoftmax(double temperature, boolean normalize, boolean logQ) {
    if (!(temperature > 0 && Double.isFinite(temperature))) {
      throw new KindlingException(
          NAME + ": the temperature must be finite and above zero, not " + temperature);
    }
    this.temperature = temperature;
    this.normalize = normalize;
    this.logQ = logQ;
  }

  /** What the dot products are divided by; at first one. */
  @CheckReturnValue
  public InBatchSoftmax temperature(double temperature) {
    return new InBatchSoftmax(temperature, normalize, logQ);
  }

  /** Whether each embedding is scaled to length one, which makes the dot products cosines. */
  @CheckReturnValue
  public InBatchSoftmax normalize(boolean normalize) {
    return new InBatchSoftmax(temperature, normalize, logQ);
  }

  /**
   * Whether to correct for popular items, which are negatives more often than others (Yi and
   * others, 2019). The output then has one more column, its last: how often the row's item occurs
   * in the data, as a count or a share. Its logarithm is taken from each score for that item.
   */
  @CheckReturnValue
  public InBatchSoftmax logQ(boolean logQ) {
    return new InBatchSoftmax(temperature, normalize, logQ);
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
    if (output.dim() != 2 || output.size(1) < 2 || output.size(1) % 2 != (logQ ? 1 : 0)) {
      throw new ShapeException(
          NAME
              + ": output "
              + Arrays.toString(output.shape())
              + (logQ
                  ? ": with logQ it must be [rows, 2 * width + 1], two embeddings of one width and then the item's count"
                  : ": it must be [rows, 2 * width], two embeddings of one width side by side"));
    }
    long rows = output.size(0);
    Tensor ids = Targets.withoutUnitAxis(target).detach().to(output.device());
    if (!Targets.isAbsent(target) && !ids.layout().hasShape(rows)) {
      throw Targets.mismatch(NAME, output, target, "labels must be one item id for each row");
    }
    if (rows == 0) {
      return output.narrow(1, 0, 0);
    }
    Tensor wide = output.to(DType.promote(output.dtype(), DType.F32));
    List<Tensor> towers = (logQ ? wide.slice(1, 0, -1) : wide).chunk(2, 1);
    Tensor logits = scaled(towers.get(0)).div(temperature).matmul(scaled(towers.get(1)).t());
    if (logQ) {
      logits = logits.sub(logCounts(wide.select(1, -1).detach()));
    }
    if (Targets.isAbsent(target)) {
      return logits;
    }
    Tensor own = Tensor.on(output.device(), DType.I64).arange(rows);
    // Labels that are all 1 mark clicks. As ids they would leave no negatives, and a loss of zero.
    Tensor areIds = ids.ne(1).any();
    Tensor duplicates = ids.unsqueeze(1).eq(ids).logicalAnd(own.unsqueeze(1).ne(own));
    return logits.maskedFill(duplicates.logicalAnd(areIds), Double.NEGATIVE_INFINITY);
  }

  private static Tensor logCounts(Tensor counts) {
    // Reading a GPU's values would stall its step. There the loss is not finite, which ends the
    // fit.
    if (!counts.device().isCuda() && counts.le(0).any().item() != 0) {
      throw new DataException(
          NAME
              + ": with logQ the output's last column is the item's count, which must be above zero, not "
              + Numbers.text(counts.min().item()));
    }
    return counts.log();
  }

  private Tensor scaled(Tensor embeddings) {
    return normalize ? Stateless.unitLength(embeddings) : embeddings;
  }

  @Override
  public String toString() {
    return NAME
        + "(temperature "
        + temperature
        + ", normalize "
        + normalize
        + (logQ ? ", logQ true)" : ")");
  }
}
