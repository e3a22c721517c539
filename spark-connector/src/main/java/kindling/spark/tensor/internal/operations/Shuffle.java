package kindling.spark.tensor.internal.operations;

import java.io.Serializable;
import java.util.Arrays;
import java.util.BitSet;
import java.util.Iterator;
import java.util.List;
import java.util.NoSuchElementException;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.Device;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.fusion.BlockKernel;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Fusion;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.tensor.Tensor;
import org.apache.spark.Partitioner;
import org.apache.spark.api.java.JavaPairRDD;
import org.apache.spark.api.java.JavaRDD;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * The one way in which blocks change partitions. Pieces are sent to the block that they belong to,
 * and sorted there, so they are merged in a fixed order and Spark spills what does not fit.
 */
final class Shuffle {
  private Shuffle() {}

  /** Makes a block from its pieces, of which there may be none. They are still on the CPU. */
  @FunctionalInterface
  interface Merger extends Serializable {
    Tensor[] merge(int number, Iterator<Tuple2<BlockIndex, Tensor[]>> pieces, Device device);
  }

  /** The key is the number of the block that it goes to, and then its place among the pieces. */
  static Tuple2<BlockIndex, Tensor[]> piece(Tensor[] tensors, long number, long... order) {
    return new Tuple2<>(
        BlockIndex.of(LongStream.concat(LongStream.of(number), Arrays.stream(order)).toArray()),
        tensors);
  }

  static JavaPairRDD<BlockIndex, Tensor[]> pieces(
      Lineage x, BlockKernel<List<Tuple2<BlockIndex, Tensor[]>>> cutter) {
    return BlockTasks.apply(List.of(x), cutter).flatMapToPair(List::iterator);
  }

  /** The same where only some blocks have pieces to give. The others are not computed. */
  static JavaPairRDD<BlockIndex, Tensor[]> pieces(
      Lineage x, BitSet sources, BlockKernel<List<Tuple2<BlockIndex, Tensor[]>>> cutter) {
    return Fusion.map(List.of(x), x.expression.device, sources, cutter)
        .flatMapToPair(List::iterator);
  }

  static JavaRDD<Tensor[]> of(
      JavaPairRDD<BlockIndex, Tensor[]> pieces, BlockRuns runs, Device device, Merger merger) {
    return pieces
        .repartitionAndSortWithinPartitions(new ByNumber(runs))
        .mapPartitionsWithIndex(
            (partition, sorted) -> {
              Groups groups = new Groups(sorted);
              return BlockTasks.each(
                  runs,
                  partition,
                  number -> merger.merge(number, groups.of(number), BlockTasks.enterTask(device)));
            },
            false);
  }

  /** A tensor on the first input's device, whose blocks are the first tensors of the merger. */
  static DistributedTensor into(
      List<DistributedTensor> inputs,
      Grid grid,
      DType dtype,
      Function<List<Lineage>, JavaPairRDD<BlockIndex, Tensor[]>> pieces,
      Merger merger) {
    BlockRuns runs = BlockRuns.of(grid.fitting(dtype), inputs.get(0).sparkSession());
    Device device = inputs.get(0).device();
    return Derivation.shuffled(
        inputs,
        grid,
        runs,
        dtype,
        built -> of(pieces.apply(built), runs, device, merger).map(blocks -> blocks[0]));
  }

  private static final class ByNumber extends Partitioner {
    private static final long serialVersionUID = 1;

    private final BlockRuns runs;

    ByNumber(BlockRuns runs) {
      this.runs = runs;
    }

    @Override
    public int numPartitions() {
      return runs.partitions();
    }

    @Override
    public int getPartition(Object key) {
      return (int) (((BlockIndex) key).get(0) / runs.run());
    }
  }

  /** A sorted partition, seen as the pieces of one block after another. */
  private static final class Groups implements Iterator<Tuple2<BlockIndex, Tensor[]>> {
    private final Iterator<Tuple2<BlockIndex, Tensor[]>> sorted;
    private @Nullable Tuple2<BlockIndex, Tensor[]> ahead;
    private int number;

    Groups(Iterator<Tuple2<BlockIndex, Tensor[]>> sorted) {
      this.sorted = sorted;
    }

    Groups of(int block) {
      number = block;
      return this;
    }

    @Override
    public boolean hasNext() {
      if (ahead == null && sorted.hasNext()) {
        ahead = sorted.next();
      }
      return ahead != null && ahead._1().get(0) == number;
    }

    @Override
    public Tuple2<BlockIndex, Tensor[]> next() {
      if (!hasNext()) {
        throw new NoSuchElementException();
      }
      Tuple2<BlockIndex, Tensor[]> piece = Objects.requireNonNull(ahead);
      ahead = null;
      return piece;
    }
  }
}
