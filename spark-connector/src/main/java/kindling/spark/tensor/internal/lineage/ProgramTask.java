package kindling.spark.tensor.internal.lineage;

import java.io.Serializable;
import java.util.BitSet;
import java.util.Iterator;
import kindling.spark.tensor.internal.fusion.BlockProgram;
import kindling.spark.tensor.internal.grid.BlockRuns;
import org.apache.spark.api.java.function.Function2;
import org.jspecify.annotations.Nullable;
import scala.Tuple2;

/**
 * Runs a program on each block of a partition.
 *
 * @param sources how many RDDs were zipped into the partition's elements
 * @param wanted the numbers of the blocks to compute, or null for all
 */
record ProgramTask<E, T>(
    BlockProgram program, BlockRuns runs, int sources, @Nullable BitSet wanted, Work<T> work)
    implements Function2<Integer, Iterator<E>, Iterator<T>> {
  /** What a task makes of the blocks with one number. */
  @FunctionalInterface
  interface Work<T> extends Serializable {
    T apply(BlockProgram.Run program, int number, Object[] sources);
  }

  @Override
  public Iterator<T> call(Integer partition, Iterator<E> elements) {
    BlockProgram.Run run = program.inTask();
    return new Iterator<>() {
      private int next = runs.start(partition);

      private int nextWanted() {
        return wanted == null ? next : wanted.nextSetBit(next);
      }

      @Override
      public boolean hasNext() {
        return nextWanted() >= 0 && nextWanted() < runs.end(partition);
      }

      @Override
      public T next() {
        int number = nextWanted();
        Object[] blocks = {};
        for (; next <= number; next++) {
          blocks = sources == 0 ? blocks : unzipped(elements.next());
        }
        return work.apply(run, number, blocks);
      }
    };
  }

  /** The blocks of nested pairs such as {@code ((a, b), c)}. */
  private Object[] unzipped(Object element) {
    Object[] blocks = new Object[sources];
    Object rest = element;
    for (int i = sources - 1; i > 0; i--) {
      Tuple2<?, ?> pair = (Tuple2<?, ?>) rest;
      blocks[i] = pair._2();
      rest = pair._1();
    }
    blocks[0] = rest;
    return blocks;
  }
}
