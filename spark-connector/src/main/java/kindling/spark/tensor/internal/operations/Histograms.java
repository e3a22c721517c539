package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.TensorParts.lineageOf;

import java.util.List;
import kindling.DType;
import kindling.Device;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.lineage.Replay;
import kindling.tensor.Histogram;
import kindling.tensor.Tensor;
import kindling.tensor.internal.EqualBins;

/** A histogram as the sum of the blocks' counts. */
public final class Histograms {
  private Histograms() {}

  /** The least and the greatest value, in one pass. */
  public static double[] range(DistributedTensor x) {
    if (x.numel() == 0) {
      return EqualBins.range(Tensor.zeros(0));
    }
    return Replay.run(
        "histogram",
        List.of(lineageOf(x)),
        built ->
            BlockTasks.apply(built, (number, blocks) -> EqualBins.range(blocks[0]))
                .reduce((a, b) -> new double[] {Math.min(a[0], b[0]), Math.max(a[1], b[1])}));
  }

  public static Histogram count(DistributedTensor x, int bins, double min, double max) {
    EqualBins equal = EqualBins.of(x.dtype(), x.shape(), bins, min, max);
    if (x.numel() == 0) {
      return new Histogram(Tensor.on(Device.CPU, DType.I64).zeros(bins), equal.edges());
    }
    Tensor[] total =
        Replay.run(
            "histogram",
            List.of(lineageOf(x)),
            built ->
                Transfers.total(
                    built,
                    (long) bins * Long.BYTES,
                    (number, blocks) -> new Tensor[] {equal.count(blocks[0])}));
    return new Histogram(total[0], equal.edges());
  }
}
