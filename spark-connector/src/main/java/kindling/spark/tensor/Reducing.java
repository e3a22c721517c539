package kindling.spark.tensor;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.ShapeException;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.spark.tensor.internal.lineage.WeakMemo;
import kindling.tensor.IndexedValues;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.RDD;

/**
 * Reductions. Along axes that are not cut they are the local operation on each block. Otherwise
 * each block gives a partial result, in F64 or I64, and those are merged in the order of the
 * blocks.
 */
final class Reducing {
  private Reducing() {}

  @FunctionalInterface
  interface Local extends Serializable {
    Tensor apply(Tensor x, int[] dims, boolean keepDim);
  }

  @FunctionalInterface
  interface Start extends Serializable {
    /** The reduced axes stay, and {@code origin} is where the block lies. */
    Tensor[] apply(Tensor block, int[] axes, long[] origin);
  }

  @FunctionalInterface
  interface Join extends Serializable {
    Tensor[] apply(Tensor[] earlier, Tensor[] later);
  }

  @FunctionalInterface
  interface End extends Serializable {
    Tensor apply(Tensor[] merged, long count);
  }

  @FunctionalInterface
  interface Pick extends Serializable {
    IndexedValues apply(Tensor x, int axis);
  }

  static Tensor wide(Tensor x) {
    return x.to(x.dtype().isFloatingPoint() ? DType.F64 : DType.I64);
  }

  /** For a reduction that is its own merge, such as a sum of sums. */
  static DistributedTensor repeated(
      String name, DistributedTensor x, int[] dims, boolean keepDim, Local local) {
    return reduce(
        name,
        x,
        dims,
        keepDim,
        local,
        (block, axes, origin) -> new Tensor[] {local.apply(wide(block), axes, true)},
        (a, b) ->
            new Tensor[] {local.apply(Tensor.stack(List.of(a[0], b[0])), new int[] {0}, false)},
        (merged, count) -> merged[0]);
  }

  static DistributedTensor mean(DistributedTensor x, int[] dims, boolean keepDim) {
    return reduce(
        "mean",
        x,
        dims,
        keepDim,
        Tensor::mean,
        (block, axes, origin) -> new Tensor[] {wide(block).sum(axes, true)},
        (a, b) -> new Tensor[] {a[0].add(b[0])},
        (merged, count) -> merged[0].div(count));
  }

  /**
   * Counts, means and squared deviations are merged as Chan, Golub and LeVeque (1979) do. A mean is
   * held as a rounded value and its rounding error, because the gap between two rounded means is
   * wrong where the values lie far from zero.
   */
  static DistributedTensor variance(
      DistributedTensor x, int[] dims, double correction, boolean keepDim, boolean root) {
    return reduce(
        root ? "std" : "variance",
        x,
        dims,
        keepDim,
        (block, axes, keep) ->
            root ? block.std(axes, correction, keep) : block.variance(axes, correction, keep),
        (block, axes, origin) -> {
          Tensor values = wide(block);
          Tensor rounded = values.mean(axes, true);
          Tensor deviations = values.sub(rounded);
          Tensor rest = deviations.mean(axes, true);
          return new Tensor[] {
            rounded,
            deviations.sub(rest).square().sum(axes, true),
            Tensor.on(rest.device(), DType.F64).scalar(block.numel() / rest.numel()),
            rest
          };
        },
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
        });
  }

  static DistributedTensor reduce(
      String name,
      DistributedTensor x,
      int[] given,
      boolean keepDim,
      Local local,
      Start start,
      Join join,
      End end) {
    int[] dims = given.clone();
    int[] axes =
        dims.length == 0 || x.dim() == 0
            ? IntStream.range(0, x.dim()).toArray()
            : Arrays.stream(dims).map(dim -> Reshaping.axis(name, x, dim)).toArray();
    Tensor sample = local.apply(Elementwise.sample(x), dims, true);
    DType dtype = sample.dtype();
    Grid kept = reduced(x.grid, axes, 1);
    Grid grid = keepDim ? kept : kept.without(axes);
    if (x.numel() == 0) {
      Tensor value = sample.numel() == 0 ? Tensor.scalar(0) : sample.reshape();
      return DistributedTensor.on(x.spark, dtype).device(x.device).constant(grid, value);
    }
    if (kept.blocks() == x.grid.blocks()) {
      return BlockTasks.map(x, grid, dtype, block -> local.apply(block, dims, keepDim));
    }
    long count = x.numel() / kept.elements();
    BlockRuns runs = BlockRuns.of(grid, x.spark);
    return DistributedTensor.shuffled(
        List.of(x),
        grid,
        runs,
        dtype,
        built ->
            merged(
                    built.get(0),
                    axes,
                    kept,
                    runs,
                    start,
                    join,
                    (number, merged) ->
                        new Tensor[] {
                          end.apply(merged, count)
                              .to(dtype)
                              .reshape(grid.shapeOf(grid.index(number)))
                        })
                .map(blocks -> blocks[0]));
  }

  private static Grid reduced(Grid grid, int[] axes, long size) {
    Grid reduced = grid;
    for (int axis : axes) {
      reduced = reduced.with(axis, size, size);
    }
    return reduced;
  }

  private static JavaRDD<Tensor[]> merged(
      Lineage x,
      int[] axes,
      Grid kept,
      BlockRuns runs,
      Start start,
      Join join,
      BlockTasks.Kernel<Tensor[]> end) {
    Grid from = x.expression.grid;
    JavaPairRDD<BlockIndex, Tensor[]> partials =
        Shuffle.pieces(
            x,
            (number, blocks) -> {
              BlockIndex index = from.index(number);
              BlockIndex target = index;
              for (int axis : axes) {
                target = target.with(axis, 0);
              }
              return List.of(
                  Shuffle.piece(
                      start.apply(blocks[0], axes, from.origin(index)),
                      kept.number(target),
                      number));
            });
    return Shuffle.of(
        partials,
        runs,
        x.expression.device,
        (number, pieces, device) -> {
          Tensor[] total = BlockTasks.moved(pieces.next()._2(), device);
          while (pieces.hasNext()) {
            total = join.apply(total, BlockTasks.moved(pieces.next()._2(), device));
          }
          return end.apply(number, total);
        });
  }

  /** The {@code k} best along an axis are among the best of each block. The earlier wins a tie. */
  static DistributedIndexedValues best(
      String name, DistributedTensor x, int dim, long k, Pick pick) {
    int axis = Reshaping.axis(name, x, dim);
    if (x.dim() == 0) {
      DistributedIndexedValues one = best(name, x.unsqueeze(0), 0, k, pick);
      return new DistributedIndexedValues(one.values().squeeze(0), one.indices().squeeze(0));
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
    Grid grid = reduced(x.grid, axes, k).fitting(DType.I64);
    if (grid.blocks() == 0) {
      return new DistributedIndexedValues(
          DistributedTensor.on(x.spark, dtype).zeros(grid.shape()),
          DistributedTensor.on(x.spark, DType.I64).zeros(grid.shape()));
    }
    Start start =
        (block, unused, origin) -> {
          IndexedValues found = pick.apply(block, axis);
          return new Tensor[] {found.values(), found.indices().add(origin[axis])};
        };
    Join join =
        (a, b) -> {
          IndexedValues found = pick.apply(Tensor.cat(List.of(a[0], b[0]), axis), axis);
          return new Tensor[] {
            found.values(), Tensor.cat(List.of(a[1], b[1]), axis).gather(axis, found.indices())
          };
        };
    if (x.grid.along(axis) == 1) {
      return new DistributedIndexedValues(
          BlockTasks.map(x, grid, dtype, block -> pick.apply(block, axis).values()),
          BlockTasks.map(x, grid, DType.I64, block -> pick.apply(block, axis).indices()));
    }
    BlockRuns runs = BlockRuns.of(grid, x.spark);
    // The values and the indices share one shuffle.
    WeakMemo<RDD<Tensor[]>> both = new WeakMemo<>();
    IntFunction<Expression.Builder> part =
        which ->
            built ->
                both.get(
                        () ->
                            merged(built.get(0), axes, grid, runs, start, join, (n, all) -> all)
                                .rdd())
                    .toJavaRDD()
                    .map(pair -> pair[which]);
    return new DistributedIndexedValues(
        DistributedTensor.shuffled(List.of(x), grid, runs, dtype, part.apply(0)),
        DistributedTensor.shuffled(List.of(x), grid, runs, DType.I64, part.apply(1)));
  }

  /** Each block's own running sum, plus the total of the blocks before it. */
  static DistributedTensor cumsum(DistributedTensor x, int dim) {
    int axis = Reshaping.axis("cumsum", x, dim);
    Tensor sample = Elementwise.sample(x);
    DType dtype = sample.cumsum(dim).dtype();
    if (x.dim() == 0 || x.grid.along(axis) <= 1) {
      return BlockTasks.map(x, x.grid, dtype, block -> block.cumsum(dim));
    }
    long parts = x.grid.along(axis);
    Grid each = x.grid.with(axis, parts, 1);
    DType wide = wide(sample).dtype();
    DistributedTensor totals = BlockTasks.map(x, each, wide, block -> wide(block).sum(axis, true));
    DistributedTensor lines =
        Placement.into(
            totals, each.with(axis, parts, parts).within(Transfers.SMALL_BYTES / Long.BYTES, axis));
    DistributedTensor before =
        BlockTasks.map(
            lines,
            lines.grid,
            wide,
            line ->
                Tensor.cat(
                        List.of(
                            Tensor.zerosLike(line.narrow(axis, 0, 1)),
                            line.narrow(axis, 0, parts - 1)),
                        axis)
                    .cumsum(axis));
    return BlockTasks.zip(
        List.of(x, Placement.into(before, each)),
        x.grid,
        dtype,
        () -> (number, blocks) -> wide(blocks[0]).cumsum(axis).add(blocks[1]).to(dtype));
  }

  static DistributedTensor softmax(DistributedTensor x, int dim, boolean log) {
    int axis = Reshaping.axis(log ? "logSoftmax" : "softmax", x, dim);
    BlockFunction local = block -> log ? block.logSoftmax(dim) : block.softmax(dim);
    DType dtype = local.apply(Elementwise.sample(x)).dtype();
    if (x.dim() == 0 || x.grid.along(axis) <= 1) {
      return BlockTasks.map(x, x.grid, dtype, local);
    }
    // Subtract the maximum first: added to a huge maximum, the log of the sum would round away.
    DistributedTensor shifted = x.to(DType.F64).sub(x.amax(axis, true));
    DistributedTensor logs = shifted.sub(shifted.exp().sum(axis, true).log());
    return (log ? logs : logs.exp()).to(dtype);
  }
}
