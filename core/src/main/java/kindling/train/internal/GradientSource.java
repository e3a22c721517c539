package kindling.train.internal;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.List;
import java.util.Map;
import kindling.tensor.SparseRows;
import kindling.tensor.Tensor;

/** The rows of a fit, and whatever computes on them. */
public interface GradientSource extends AutoCloseable {
  Lanes lanes();

  /** Over the training and the validation rows. */
  default AlteredRows altered() {
    return AlteredRows.NONE;
  }

  /** The {@link Objective#denominators} of all shards of a batch, which is counted from zero. */
  double[] denominators(long batch);

  /** The sums over all shards of some batches, at these values of the slots. */
  Sums sums(Batches batches, List<Tensor> values, Map<Integer, Tensor> upstream, Meter meter);

  /**
   * What all shards of a batch give to a {@link WholeBatchLoss}, whose tables are then the
   * upstream.
   */
  Map<Integer, SparseRows> outputs(long batch, List<Tensor> values, Meter meter);

  /** Reads every row, so it is asked for only by a fit that has checkpoints. */
  Fingerprint fingerprint();

  /** Whether there are validation rows. The two methods below need them. */
  boolean validates();

  /** Each shard of {@link Lanes#inOrder} is measured by itself, and they are merged in order. */
  @CanIgnoreReturnValue
  Measures validate(List<Tensor> values);

  Fingerprint validationFingerprint();

  @Override
  void close();
}
