package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.DistributedAccess.DISTRIBUTED;
import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.Device;
import kindling.ShapeException;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.DistributedIndexedValues;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.fusion.BlockKernel;
import kindling.spark.tensor.internal.fusion.BlockProgram;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Fusion;
import kindling.spark.tensor.internal.lineage.Operation;
import kindling.spark.tensor.internal.lineage.WeakMemo;
import kindling.spark.tensor.internal.operations.PartialReduction.Join;
import kindling.spark.tensor.internal.operations.PartialReduction.Start;
import kindling.spark.tensor.internal.operations.ReductionGradients.History;
import kindling.tensor.IndexedValues;
import kindling.tensor.Tensor;
import kindling.tensor.internal.FloatMoments;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;
import scala.Tuple2;

/**
 * Reductions. Along axes that are not cut they are the local operation on each block. Otherwise
 * each block gives a partial result, in F64 or I64, and those are merged in the order of the
 * blocks.
 */
public final class Reducing {
  private Reducing() {}

  @FunctionalInterface
  public interface Local extends Serializable {
    Tensor apply(Tensor x, int[] dims, boolean keepDim);
  }

  @FunctionalInterface
  interface End extends Serializable {
    Tensor apply(Tensor[] merged, long count);
  }

  @FunctionalInterface
  public interface Pick extends Serializable {
    IndexedValues apply(Tensor x, int axis);
  }

  static Tensor wide(Tensor x) {
    return x.to(x.dtype().isFloatingPoint() ? DType.F64 : DType.I64);
  }

  /**
   * For a reduction that is its own merge, such as a product of products.
   *
   * @param exact whether it rounds nothing, and so needs no wider dtype
   */
  public static DistributedTensor repeated(
      String name,
      DistributedTensor x,
      int[] dims,
      boolean keepDim,
      Local local,
      boolean exact,
      History history) {
    return reduce(
        name,
        x,
        dims,
        keepDim,
        local,
        (block, axes) -> new Tensor[] {local.apply(exact ? block : wide(block), axes, true)},
        (a, b) ->
            new Tensor[] {local.apply(Tensor.stack(List.of(a[0], b[0])), new int[] {0}, false)},
        (merged, count) -> merged[0],
        history);
  }

  public static DistributedTensor sum(
      DistributedTensor x, int[] dims, boolean keepDim, boolean mean) {
    return reduce(
        mean ? "mean" : "sum",
        x,
        dims,
        keepDim,
        mean ? Tensor::mean : Tensor::sum,
        (block, axes) -> {
          FloatMoments floats = FloatMoments.of(block, axes);
          return new Tensor[] {floats == null ? wide(block).sum(axes, true) : floats.sums()};
        },
        (a, b) -> new Tensor[] {a[0].add(b[0])},
        (merged, count) -> mean ? merged[0].div(count) : merged[0],
        mean ? ReductionGradients::mean : ReductionGradients::sum);
  }

  /**
   * Counts, means and squared deviations are merged as Chan, Golub and LeVeque (1979) do. A mean is
   * held as a rounded value and its rounding error, because the gap between two rounded means is
   * wrong where the values lie far from zero.
   */
  public static DistributedTensor variance(
      DistributedTensor x, int[] dims, double correction, boolean keepDim, boolean root) {
    return reduce(
        root ? "std" : "variance",
        x,
        dims,
        keepDim,
        (block, axes, keep) ->
            root ? block.std(axes, correction, keep) : block.variance(axes, correction, keep),
        Reducing::moments,
        (a, b) -> {
          Tensor count = a[2].add(b[2]);
          Tensor gap = b[0].sub(a[0]).add(b[3].sub(a[3]));
          Tensor share = b[2].div(count);
          return new Tensor[] {
            a[0],
            a[1].add(b[1]).add(gap.square().mul(a[2].mul(share))),
            count,
            a[3].add(gap.mul(share))
          };
        },
        (merged, count) -> {
          Tensor variance = merged[1].div(Math.max(0, (double) count - correction));
          return root ? variance.sqrt() : variance;
        },
        ReductionGradients.variance(correction, root));
  }

  /** The rounded mean, the squared deviations from the mean, the count, and the mean's rest. */
  private static Tensor[] moments(Tensor block, int[] axes) {
    long count = Arrays.stream(axes).mapToLong(block::size).reduce(1, Math::multiplyExact);
    Tensor counted = Tensor.on(block.device(), DType.F64).scalar(count);
    FloatMoments floats = FloatMoments.of(block, axes);
    if (floats != null) {
      Tensor[] sums = floats.aroundFirst();
      Tensor rest = sums[1].div(count);
      return new Tensor[] {sums[0], sums[2].sub(sums[1].mul(rest)).clampMin(0L), counted, rest};
    }
    Tensor values = wide(block);
    Tensor rounded = values.mean(axes, true);
    Tensor deviations = values.sub(rounded);
    Tensor rest = deviations.mean(axes, true);
    return new Tensor[] {rounded, deviations.sub(rest).square().sum(axes, true), counted, rest};
  }

  static DistributedTensor reduce(
      String name,
      DistributedTensor x,
      int[] given,
      boolean keepDim,
      Local local,
      Start start,
      Join join,
      End end,
      History history) {
    int[] dims = given.clone();
    int[] axes =
        dims.length == 0 || x.dim() == 0
            ? IntStream.range(0, x.dim()).toArray()
            : Arrays.stream(dims).map(dim -> Reshaping.axis(name, x, dim)).toArray();
    Tensor sample = local.apply(Elementwise.sample(x), dims, true);
    DType dtype = sample.dtype();
    Grid kept = reduced(gridOf(x), axes, 1);
    Grid grid = keepDim ? kept : kept.without(axes);
    if (x.numel() == 0) {
      Tensor value = sample.numel() == 0 ? Tensor.scalar(0) : sample.reshape();
      return GradientTape.recordConstant(
          BlockTasks.constant(x.sparkSession(), dtype, x.device(), grid, value), List.of(x));
    }
    if (kept.blocks() == gridOf(x).blocks()) {
      return BlockTasks.map(
          KernelKind.COSTLY, x, grid, dtype, block -> local.apply(block, dims, keepDim));
    }
    long count = x.numel() / kept.elements();
    BlockRuns runs = BlockRuns.of(grid, x.sparkSession());
    PartialReduction parts =
        new PartialReduction(Arrays.stream(axes).boxed().toList(), start, join);
    BlockKernel<Tuple2<BlockIndex, Tensor[]>> addressed = addressed(gridOf(x), axes, kept);
    DistributedTensor out =
        Derivation.shuffled(
            List.of(x),
            grid,
            runs,
            dtype,
            built ->
                merged(
                        Fusion.reduce(built.get(0), parts, addressed),
                        runs,
                        built.get(0).expression.device,
                        join,
                        (number, merged) ->
                            new Tensor[] {
                              end.apply(merged, count)
                                  .to(dtype)
                                  .reshape(grid.shapeOf(grid.index(number)))
                            })
                    .map(blocks -> blocks[0]));
    return GradientTape.records(dtype, List.of(x)) ? history.attach(out, x, axes) : out;
  }

  static Grid reduced(Grid grid, int[] axes, long size) {
    Grid reduced = grid;
    for (int axis : axes) {
      reduced = reduced.with(axis, size, size);
    }
    return reduced;
  }

  /** Sends a block's partial result to the block of the result that it belongs to. */
  private static BlockKernel<Tuple2<BlockIndex, Tensor[]>> addressed(
      Grid from, int[] axes, Grid kept) {
    return (number, partial) -> {
      BlockIndex target = from.index(number);
      for (int axis : axes) {
        target = target.withCoordinate(axis, 0);
      }
      return Shuffle.piece(partial, kept.number(target), number);
    };
  }

  private static JavaRDD<Tensor[]> merged(
      JavaRDD<Tuple2<BlockIndex, Tensor[]>> partials,
      BlockRuns runs,
      Device requested,
      Join join,
      BlockKernel<Tensor[]> end) {
    return Shuffle.of(
        JavaPairRDD.fromJavaRDD(partials),
        runs,
        requested,
        (number, pieces, device) -> {
          Tensor[] total = BlockProgram.moved(pieces.next()._2(), device);
          while (pieces.hasNext()) {
            total = join.apply(total, BlockProgram.moved(pieces.next()._2(), device));
          }
          return end.apply(number, total);
        });
  }

  /** The {@code k} best along an axis are among the best of each block. The earlier wins a tie. */
  public static DistributedIndexedValues best(
      String name, DistributedTensor x, int dim, long k, Pick pick) {
    int axis = Reshaping.axis(name, x, dim);
    if (x.dim() == 0) {
      DistributedIndexedValues one = best(name, x.unsqueeze(0), 0, k, pick);
      return DISTRIBUTED.indexed(one.values().squeeze(0), one.indices().squeeze(0));
    }
    if (k < 0 || k > x.size(axis)) {
      throw new ShapeException(
          name
              + ": "
              + Arrays.toString(x.shape())
              + ": cannot take "
              + k
              + " of the "
              + x.size(axis)
              + " elements of dimension "
              + axis);
    }
    DType dtype = pick.apply(Elementwise.sample(x), axis).values().dtype();
    int[] axes = {axis};
    Grid grid = reduced(gridOf(x), axes, k).fitting(DType.I64);
    if (grid.blocks() == 0) {
      return DISTRIBUTED.indexed(
          GradientTape.recordConstant(
              DistributedTensor.on(x.sparkSession(), dtype).zeros(grid.shape()), List.of(x)),
          DistributedTensor.on(x.sparkSession(), DType.I64).zeros(grid.shape()));
    }
    Grid from = gridOf(x);
    BlockKernel<Tuple2<BlockIndex, Tensor[]>> addressed = addressed(from, axes, grid);
    BlockKernel<Tuple2<BlockIndex, Tensor[]>> start =
        (number, blocks) -> {
          IndexedValues found = pick.apply(blocks[0], axis);
          long origin = from.origin(from.index(number))[axis];
          return addressed.apply(
              number, new Tensor[] {found.values(), found.indices().add(origin)});
        };
    Join join =
        (a, b) -> {
          IndexedValues found = pick.apply(Tensor.cat(List.of(a[0], b[0]), axis), axis);
          return new Tensor[] {
            found.values(), Tensor.cat(List.of(a[1], b[1]), axis).gather(axis, found.indices())
          };
        };
    if (gridOf(x).along(axis) == 1) {
      return DISTRIBUTED.indexed(
          BlockTasks.map(
              KernelKind.COSTLY, x, grid, dtype, block -> pick.apply(block, axis).values()),
          BlockTasks.map(
              KernelKind.COSTLY, x, grid, DType.I64, block -> pick.apply(block, axis).indices()));
    }
    BlockRuns runs = BlockRuns.of(grid, x.sparkSession());
    // The values and the indices share one shuffle.
    WeakMemo<RDD<Tensor[]>> both = new WeakMemo<>();
    IntFunction<Operation.Builder> part =
        which ->
            built ->
                both.get(
                        () ->
                            merged(
                                    BlockTasks.apply(built, start),
                                    runs,
                                    built.get(0).expression.device,
                                    join,
                                    (n, all) -> all)
                                .rdd())
                    .toJavaRDD()
                    .map(pair -> pair[which]);
    DistributedTensor values = Derivation.shuffled(List.of(x), grid, runs, dtype, part.apply(0));
    DistributedTensor indices =
        Derivation.shuffled(List.of(x), grid, runs, DType.I64, part.apply(1));
    return DISTRIBUTED.indexed(ReductionGradients.picked(values, indices, x, axis), indices);
  }
}
