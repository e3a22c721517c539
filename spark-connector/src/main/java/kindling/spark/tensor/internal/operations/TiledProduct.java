package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.Device;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.tensor.MemoryScope;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaPairRDD;
import scala.Tuple2;

/**
 * A product of two large tensors. Each block goes to every tile of the result that needs it, and
 * there they arrive in the order of the inner dimension, so a task holds its tile and a few blocks.
 *
 * @param grid the result's tiles, after a first axis that counts the parts of the inner dimension
 * @param innerRun the inner blocks to a part
 */
record TiledProduct(Grid grid, long innerRun, DType dtype) implements Serializable {
  /** A tile of two blocks each way halves the shuffle, if there are still this many tiles. */
  private static final int FEWEST_TILES = 4;

  /** Both have the result's rank. The inner dimension is cut into {@code maxParts} at most. */
  static DistributedTensor of(
      DistributedTensor a,
      DistributedTensor b,
      long[] shape,
      DType dtype,
      long maxParts,
      int tasks) {
    int rank = shape.length;
    DType wide = Products.accumulated(dtype);
    long[] block = new long[rank];
    Arrays.setAll(
        block,
        axis -> gridOf((axis == rank - 1 || a.size(axis) != shape[axis] ? b : a)).blockSize(axis));
    long room = Transfers.SMALL_BYTES / wide.bytes();
    Grid blocks = new Grid(shape, block).within(room);
    Grid doubled =
        blocks
            .with(rank - 2, shape[rank - 2], 2 * blocks.blockSize(-2))
            .with(rank - 1, shape[rank - 1], 2 * blocks.blockSize(-1));
    Grid tiles =
        doubled.blockElements() <= room && doubled.blocks() >= FEWEST_TILES ? doubled : blocks;

    long innerBlock =
        Math.min(
            gridOf(a).blockSize(-1),
            Math.max(
                gridOf(b).blockSize(-2), room * blocks.blockSize(-2) / blocks.blockElements()));
    DistributedTensor left = Placement.into(a, cutAs(a, blocks, rank - 1, innerBlock));
    DistributedTensor right = Placement.into(b, cutAs(b, blocks, rank - 2, innerBlock));
    long inner = gridOf(left).along(-1);
    long run = -Math.floorDiv(-inner, Math.max(1, Math.min(maxParts, tasks / tiles.blocks())));
    long parts = -Math.floorDiv(-inner, run);
    Grid grid = new Grid(prefixed(parts, shape), prefixed(1, tiles.blockShape()));
    TiledProduct product = new TiledProduct(grid, run, wide);
    DistributedTensor sums =
        Shuffle.into(
            List.of(left, right),
            grid,
            wide,
            built -> product.sent(built.get(0), 0).union(product.sent(built.get(1), 1)),
            product::multiply);
    return (parts == 1 ? sums.squeeze(0) : sums.sum(0)).to(dtype);
  }

  private static long[] prefixed(long first, long[] rest) {
    return LongStream.concat(LongStream.of(first), Arrays.stream(rest)).toArray();
  }

  private static Grid cutAs(DistributedTensor x, Grid blocks, int innerAxis, long innerBlock) {
    long[] block = blocks.blockShape();
    block[innerAxis] = innerBlock;
    return new Grid(x.shape(), block);
  }

  /** {@code side} is 0 for the left operand and 1 for the right. */
  private JavaPairRDD<BlockIndex, Tensor[]> sent(Lineage x, int side) {
    Grid from = x.expression.grid;
    int innerAxis = from.dim() - 1 - side;
    int ownAxis = from.dim() - 2 + side;
    return Shuffle.pieces(
        x,
        (number, blocks) -> {
          BlockIndex index = from.index(number);
          long[] origin = from.origin(index);
          long k = index.get(innerAxis);
          LongStream targets = LongStream.of(k / innerRun);
          for (int axis = 0; axis < from.dim(); axis++) {
            long along = grid.along(axis + 1);
            long own = origin[axis] / grid.blockSize(axis + 1);
            boolean toAll = axis == innerAxis || from.size(axis) != grid.size(axis + 1);
            targets =
                targets.flatMap(
                    t ->
                        toAll
                            ? LongStream.range(t * along, (t + 1) * along)
                            : LongStream.of(t * along + own));
          }
          long offset = origin[ownAxis] % grid.blockSize(ownAxis + 1);
          return targets
              .mapToObj(target -> Shuffle.piece(blocks, target, k, side, offset))
              .toList();
        });
  }

  private Tensor[] multiply(
      int number, Iterator<Tuple2<BlockIndex, Tensor[]>> pieces, Device device) {
    Tensor tile = Tensor.on(device, dtype).zeros(grid.shapeOf(grid.index(number)));
    Map<Long, Tensor> lefts = new TreeMap<>();
    while (pieces.hasNext()) {
      Tuple2<BlockIndex, Tensor[]> piece = pieces.next();
      long offset = piece._1().get(3);
      Tensor block = piece._2()[0].to(device).to(dtype);
      if (piece._1().get(2) == 0) {
        lefts.put(offset, block);
        continue;
      }
      lefts.forEach(
          (row, left) -> {
            try (MemoryScope ignored = MemoryScope.open()) {
              tile.narrow(-2, row, left.size(-2))
                  .narrow(-1, offset, block.size(-1))
                  .addInPlace(left.matmul(block));
            }
          });
    }
    return new Tensor[] {tile};
  }
}
