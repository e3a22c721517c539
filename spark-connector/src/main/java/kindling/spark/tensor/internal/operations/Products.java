package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.DistributedAccess.DISTRIBUTED;
import static kindling.spark.tensor.internal.operations.TensorParts.expressionOf;
import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import kindling.DType;
import kindling.Device;
import kindling.Layout;
import kindling.ShapeException;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.fusion.BlockKernel;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.Fusion;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.spark.tensor.internal.lineage.Operation;
import kindling.tensor.Tensor;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;

/** Matrix products. The plan follows from the shapes and blocks alone, never from the cluster. */
public final class Products {
  /** The largest result of a tall product that is added up on the driver. */
  private static final long GRAM_BYTES = 64L << 20;

  /** A block of the result that is larger than this is not made from one block and a small side. */
  private static final long WIDE_BYTES = 128L << 20;

  /**
   * An inner dimension is split until there are this many tasks, each with several of its blocks.
   */
  private static final int TASKS = 64;

  private static final int INNER_RUN = 8;

  private Products() {}

  public static DistributedTensor matmul(DistributedTensor a, DistributedTensor b) {
    String call = "matmul: " + Arrays.toString(a.shape()) + " x " + Arrays.toString(b.shape());
    if (a.dim() == 0 || b.dim() == 0) {
      throw new ShapeException(call + ": both need at least one dimension");
    }
    long inner = b.size(b.dim() == 1 ? 0 : -2);
    if (a.size(-1) != inner) {
      throw new ShapeException(call + ": inner sizes " + a.size(-1) + " and " + inner + " differ");
    }
    if (b.dim() == 1) {
      return matmul(a, b.unsqueeze(1)).squeeze(-1);
    }
    if (a.dim() == 1) {
      return matmul(a.unsqueeze(0), b).squeeze(-2);
    }
    long[] batch =
        Elementwise.broadcast(
            "matmul",
            Stream.of(a, b).map(x -> Arrays.copyOf(x.shape(), x.dim() - 2)).toList(),
            List.of(a, b));
    long[] shape =
        LongStream.concat(Arrays.stream(batch), LongStream.of(a.size(-2), b.size(-1))).toArray();
    DType dtype = Elementwise.sample(a).matmul(Elementwise.sample(b)).dtype();
    Device device = a.device().isCuda() ? a.device() : b.device();
    if (a.numel() == 0 || b.numel() == 0) {
      return GradientTape.recordConstant(
          DistributedTensor.on(a.sparkSession(), dtype).device(device).zeros(shape), List.of(a, b));
    }
    DistributedTensor left = Reshaping.raised(a.detach(), shape.length).to(device);
    DistributedTensor right = Reshaping.raised(b.detach(), shape.length).to(device);
    return GradientTape.record(
        planned(left, right, shape, dtype),
        List.of(a, b),
        side ->
            grad ->
                side == 0
                    ? grad.matmul(right.transpose(-1, -2))
                    : left.transpose(-1, -2).matmul(grad));
  }

  private static DistributedTensor planned(
      DistributedTensor a, DistributedTensor b, long[] shape, DType dtype) {
    long inner = gridOf(a).along(-1);
    boolean tall =
        inner > 1 && gridOf(a).blocks() == inner && gridOf(b).blocks() == gridOf(b).along(-2);
    long room = Math.min(GRAM_BYTES, Transfers.resultLimit(a.sparkSession()) / 2);
    if (tall && Layout.of(shape).count() <= room / accumulated(dtype).bytes()) {
      return summed(a, b, shape, dtype);
    }
    if (takesWhole(a, b, shape, dtype)) {
      return withSmallSide(a, b, shape, dtype);
    }
    DistributedTensor left = b.transpose(-1, -2);
    DistributedTensor right = a.transpose(-1, -2);
    long[] turned = shape.clone();
    turned[shape.length - 1] = shape[shape.length - 2];
    turned[shape.length - 2] = shape[shape.length - 1];
    if (takesWhole(left, right, turned, dtype)) {
      return withSmallSide(left, right, turned, dtype).transpose(-1, -2);
    }
    return TiledProduct.of(a, b, shape, dtype, Math.max(1, inner / INNER_RUN), TASKS);
  }

  /** The dtype in which products are added: F32 for the half-precision types. */
  public static DType accumulated(DType dtype) {
    return dtype.isFloatingPoint() ? DType.promote(dtype, DType.F32) : dtype;
  }

  /** A sum of one product for each block of the inner dimension, such as a Gram matrix. */
  private static DistributedTensor summed(
      DistributedTensor a, DistributedTensor b, long[] shape, DType dtype) {
    DistributedTensor right =
        Placement.into(b, gridOf(b).with(b.dim() - 2, b.size(-2), gridOf(a).blockSize(-1)));
    DType wide = accumulated(dtype);
    Grid grid = Grid.ofRows(shape, dtype);
    BlockRuns runs = BlockRuns.of(grid, a.sparkSession());
    // A tensor and its own transpose are computed once.
    boolean mirrored =
        Objects.equals(DISTRIBUTED.mirror(a), expressionOf(b)) && gridOf(right).equals(gridOf(b));
    SparkSession spark = a.sparkSession();
    return Derivation.shuffled(
        mirrored ? List.of(b) : List.of(a, right),
        grid,
        runs,
        dtype,
        built -> {
          Tensor[] sum =
              Transfers.total(
                  built.get(0).expression,
                  grid.elements() * wide.bytes(),
                  Fusion.mapPooled(
                      built,
                      (number, blocks) -> {
                        Tensor last = blocks[blocks.length - 1].to(wide);
                        return new Tensor[] {
                          (mirrored ? last.transpose(-1, -2) : blocks[0].to(wide)).matmul(last)
                        };
                      }));
          return Transfers.scatter(spark, sum[0].to(dtype), grid, runs);
        });
  }

  private static Grid beside(DistributedTensor a, long[] shape) {
    return gridOf(a).with(a.dim() - 1, shape[shape.length - 1], shape[shape.length - 1]);
  }

  /** Whether each block of {@code a} times all of {@code b} is a block of the result. */
  private static boolean takesWhole(
      DistributedTensor a, DistributedTensor b, long[] shape, DType dtype) {
    Grid grid = beside(a, shape);
    return Transfers.isSmall(b)
        && gridOf(a).along(-1) == 1
        && Arrays.equals(grid.shape(), shape)
        && grid.blockElements() <= WIDE_BYTES / dtype.bytes();
  }

  private static DistributedTensor withSmallSide(
      DistributedTensor a, DistributedTensor b, long[] shape, DType dtype) {
    Grid grid = beside(a, shape);
    Expression small = expressionOf(b);
    Function<List<Lineage>, BlockKernel<Tensor>> kernel =
        built -> {
          Broadcast<Tensor> whole =
              small.local == null ? Transfers.share(built.get(1)) : Transfers.shareLocal(small);
          return (number, blocks) -> {
            Tensor right = whole.value();
            long[] origin = grid.origin(grid.index(number));
            for (int axis = 0; axis < right.dim() - 2; axis++) {
              right =
                  right.size(axis) == 1
                      ? right
                      : right.narrow(axis, origin[axis], blocks[0].size(axis));
            }
            return blocks[0].matmul(right.to(blocks[0].device()));
          };
        };
    return Derivation.fused(
        small.local == null ? List.of(a, b) : List.of(a),
        grid,
        dtype,
        new Operation.Blockwise(KernelKind.COSTLY, 1, false, kernel));
  }
}
