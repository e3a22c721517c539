package kindling.spark.tensor;

import java.util.Arrays;
import java.util.List;
import java.util.Map;
import kindling.Device;
import kindling.ShapeException;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.spark.tensor.internal.BroadcastNetwork;
import kindling.spark.tensor.internal.BroadcastNetwork.GpuCopy;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.gradients.BlockGradients;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Fusion;
import kindling.spark.tensor.internal.operations.BlockTasks;
import kindling.spark.tensor.internal.operations.GradientTape;
import kindling.spark.tensor.internal.operations.Placement;
import kindling.spark.tensor.internal.operations.Transfers;
import kindling.tensor.Tensor;
import kindling.tensor.ValueAndGrad;
import org.apache.spark.sql.SparkSession;

/** Fitting and scoring over blocks. */
public sealed interface DistributedModelOps permits DistributedTensor {
  private DistributedTensor self() {
    return (DistributedTensor) this;
  }

  /**
   * The sum of a loss over all blocks, and its gradient by each parameter, as tensors on the
   * driver's CPU. It runs a job, so cache this tensor before a loop. The sum's order is fixed.
   */
  default ValueAndGrad<Map<String, Tensor>> valueAndGrad(
      Map<String, Tensor> parameters, BlockLoss loss) {
    return BlockGradients.of(
        List.of(self()), parameters, (values, blocks) -> loss.apply(values, blocks[0]));
  }

  /** The same over blocks of whole rows, each with the same rows of {@code other}. */
  default ValueAndGrad<Map<String, Tensor>> valueAndGrad(
      Map<String, Tensor> parameters, DistributedTensor other, BlockPairLoss loss) {
    DistributedTensor x = self();
    if (x.dim() == 0 || other.dim() == 0 || x.size(0) != other.size(0)) {
      throw new ShapeException(
          "valueAndGrad: "
              + Arrays.toString(x.shape())
              + " and "
              + Arrays.toString(other.shape())
              + " differ in their number of rows");
    }
    DistributedTensor rows = x.inWholeRows();
    return BlockGradients.of(
        List.of(rows, Placement.into(other, other.grid.wholeRows(rows.grid.blockSize(0)))),
        parameters,
        (values, blocks) -> loss.apply(values, blocks[0], blocks[1]));
  }

  /** A network's output for each row, with the weights that it has now. */
  default DistributedTensor predict(Network network) {
    if (self().dim() == 0) {
      throw new ShapeException("predict: the first dimension must count the rows, and [] has none");
    }
    Network copy = network.to(Device.CPU);
    Tensor sample =
        copy.predict(
            Tensor.on(Device.CPU, self().dtype()).zeros(self().grid.with(0, 1, 1).shape()));
    DistributedTensor whole = self().inWholeRows();
    long fitting = Math.max(1, 4 * Transfers.SMALL_BYTES / Math.max(1, sample.nbytes()));
    DistributedTensor rows =
        Placement.into(whole, whole.grid.wholeRows(Math.min(fitting, whole.grid.blockSize(0))));
    Grid grid =
        new Grid(sample.shape(), sample.shape()).with(0, rows.size(0), rows.grid.blockSize(0));
    SparkSession spark = rows.spark;
    Device device = rows.device();
    DistributedTensor outputs =
        BlockTasks.zip(
            KernelKind.UNPOOLED,
            List.of(rows.detach()),
            grid,
            sample.dtype(),
            () -> {
              Fusion.requireClasses(spark, "a layer", NetworkAccess.NETWORKS.plan(copy));
              BroadcastNetwork shared =
                  new BroadcastNetwork(spark.sparkContext(), copy, device, GpuCopy.PER_TASK);
              return (number, blocks) -> shared.predict(blocks[0]);
            });
    return GradientTape.withoutGradient("predict", outputs, List.of(rows));
  }
}
