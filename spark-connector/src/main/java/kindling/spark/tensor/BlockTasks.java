package kindling.spark.tensor;

import java.io.Serializable;
import java.util.Arrays;
import java.util.Iterator;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.Device;
import kindling.spark.tensor.internal.TaskDevice;
import kindling.spark.tensor.internal.TaskThreads;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.tensor.Tensor;
import org.apache.spark.TaskContext;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.sql.SparkSession;
import scala.Tuple2;

/** What every operation is made of: making blocks, and working on those with the same number. */
final class BlockTasks {
  private BlockTasks() {}

  /** Computes from the inputs' blocks, which are on the task's device and must not be changed. */
  @FunctionalInterface
  interface Kernel<T> extends Serializable {
    T apply(int number, Tensor[] blocks);
  }

  @FunctionalInterface
  interface Maker extends Serializable {
    Tensor make(BlockIndex index, Device device);
  }

  /**
   * Limits the calling task to its share of the threads, and gives the device that it computes on.
   */
  static Device enterTask(Device requested) {
    TaskThreads.limit();
    return TaskDevice.of(requested, TaskContext.get());
  }

  static <T> Iterator<T> each(BlockRuns runs, int partition, IntFunction<T> function) {
    return IntStream.range(runs.start(partition), runs.end(partition))
        .mapToObj(function)
        .iterator();
  }

  /** One partition for each run, which holds only its own number. */
  static JavaRDD<Integer> partitions(SparkSession spark, BlockRuns runs) {
    return JavaSparkContext.fromSparkContext(spark.sparkContext())
        .parallelize(IntStream.range(0, runs.partitions()).boxed().toList(), runs.partitions());
  }

  static DistributedTensor generate(
      SparkSession spark, Grid grid, DType dtype, Device device, Maker maker) {
    BlockRuns runs = BlockRuns.of(grid.fitting(dtype), spark);
    return DistributedTensor.source(
        spark,
        grid,
        runs,
        dtype,
        device,
        null,
        () -> {
          Transfers.requireClasses(spark, "a function on blocks", maker);
          return partitions(spark, runs)
              .flatMap(
                  partition ->
                      each(
                          runs,
                          partition,
                          number -> maker.make(grid.index(number), enterTask(device))));
        });
  }

  /**
   * The tensor's blocks, partitioned into these runs. Its own runs differ only if the cluster grew
   * or shrank between two calls.
   */
  static JavaRDD<Tensor> inRuns(Lineage x, BlockRuns runs) {
    if (x.expression.runs.equals(runs)) {
      return x.rdd();
    }
    return Shuffle.of(
            Shuffle.pieces(x, (number, blocks) -> List.of(Shuffle.piece(blocks, number))),
            runs,
            Device.CPU,
            (number, pieces, device) -> pieces.next()._2())
        .map(blocks -> blocks[0]);
  }

  static Tensor[] moved(Tensor[] blocks, Device device) {
    return Arrays.stream(blocks).map(block -> block.to(device)).toArray(Tensor[]::new);
  }

  /** Runs a kernel on the first input's device. */
  static <T> JavaRDD<T> apply(List<Lineage> inputs, Kernel<T> kernel) {
    return apply(inputs, inputs.get(0).expression.device, kernel);
  }

  /** Runs a kernel on the blocks with each number, of inputs that have as many blocks. */
  static <T> JavaRDD<T> apply(List<Lineage> inputs, Device requested, Kernel<T> kernel) {
    Expression first = inputs.get(0).expression;
    Transfers.requireClasses(first.spark, "a function on blocks", kernel);
    BlockRuns runs = first.runs;
    JavaRDD<?> zipped = inputs.get(0).rdd();
    for (Lineage next : inputs.subList(1, inputs.size())) {
      zipped = zipped.zip(inRuns(next, runs)).rdd().toJavaRDD();
    }
    int count = inputs.size();
    return zipped.mapPartitionsWithIndex(
        (partition, elements) -> {
          Device device = enterTask(requested);
          return new Iterator<T>() {
            private int number = runs.start(partition);

            @Override
            public boolean hasNext() {
              return elements.hasNext();
            }

            @Override
            public T next() {
              return kernel.apply(number++, moved(unzipped(elements.next(), count), device));
            }
          };
        },
        false);
  }

  /** The blocks of nested pairs such as {@code ((a, b), c)}. */
  private static Tensor[] unzipped(Object element, int count) {
    Tensor[] blocks = new Tensor[count];
    Object rest = element;
    for (int i = count - 1; i > 0; i--) {
      Tuple2<?, ?> pair = (Tuple2<?, ?>) rest;
      blocks[i] = (Tensor) pair._2();
      rest = pair._1();
    }
    blocks[0] = (Tensor) rest;
    return blocks;
  }

  /**
   * Block n of the result is made from block n of each input. The kernel is made when needed, by a
   * supplier that refers to no {@link DistributedTensor}.
   */
  static DistributedTensor zip(
      List<DistributedTensor> inputs, Grid grid, DType dtype, Supplier<Kernel<Tensor>> kernel) {
    return DistributedTensor.pipelined(inputs, grid, dtype, built -> apply(built, kernel.get()));
  }

  static DistributedTensor map(
      DistributedTensor x, Grid grid, DType dtype, BlockFunction function) {
    return zip(List.of(x), grid, dtype, () -> (number, blocks) -> function.apply(blocks[0]));
  }

  /** The same elements in the same blocks, under the shapes of another grid. */
  static DistributedTensor regrid(DistributedTensor x, Grid grid) {
    return zip(
        List.of(x),
        grid,
        x.dtype(),
        () -> (number, blocks) -> blocks[0].reshape(grid.shapeOf(grid.index(number))));
  }
}
