package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.TensorParts.lineageOf;
import static kindling.spark.tensor.internal.operations.TensorParts.localOf;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import kindling.Device;
import kindling.ShapeException;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.TaskThreads;
import kindling.spark.tensor.internal.fusion.BlockKernel;
import kindling.spark.tensor.internal.fusion.BlockProgram;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.spark.tensor.internal.lineage.Replay;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import kindling.train.internal.TreeSum;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.api.java.JavaSparkContext;
import org.apache.spark.broadcast.Broadcast;
import org.apache.spark.sql.SparkSession;

/** Moves tensors between the driver and the executors. */
public final class Transfers {
  private static final String RESULT_LIMIT = "spark.driver.maxResultSize";

  /** A tensor up to this size is sent whole to every executor that needs a part of it. */
  public static final long SMALL_BYTES = 32L << 20;

  /** The driver takes about this much of a sum's terms at a time. */
  private static final long WAVE_BYTES = 128L << 20;

  /** Limits a local tensor's blocks, since the driver makes an object for each. */
  private static final long MAX_LOCAL_BLOCKS = 1_000_000;

  private Transfers() {}

  /** Nobody may change {@code whole} afterwards. */
  public static DistributedTensor distribute(
      SparkSession spark, Tensor whole, Grid grid, Device device) {
    BlockRuns runs = BlockRuns.of(grid.fitting(whole.dtype()), spark);
    return Derivation.source(
        spark, grid, runs, whole.dtype(), device, whole, () -> scatter(spark, whole, grid, runs));
  }

  /**
   * With a broadcast for each partition: {@code parallelize} would put the blocks in the tasks,
   * whose size Spark limits.
   */
  static JavaRDD<Tensor> scatter(SparkSession spark, Tensor whole, Grid grid, BlockRuns runs) {
    List<Broadcast<Tensor[]>> parts = new ArrayList<>();
    for (int partition = 0; partition < runs.partitions(); partition++) {
      parts.add(
          broadcast(
              spark,
              IntStream.range(runs.start(partition), runs.end(partition))
                  .mapToObj(number -> grid.region(whole, grid.index(number)))
                  .toArray(Tensor[]::new)));
    }
    // Tasks share a broadcast's value, so one that writes to its block must not reach it.
    return runs.numberedPartitions(spark)
        .flatMap(
            partition -> {
              TaskThreads.limit();
              return Arrays.stream(parts.get(partition).value()).map(Tensor::copy).iterator();
            });
  }

  /** A small tensor that the driver has, for every executor. */
  static Broadcast<Tensor> shareLocal(Expression x) {
    return x.shared.get(() -> broadcast(x.spark, Objects.requireNonNull(x.local)));
  }

  /** A small tensor for every executor, by way of the driver. */
  static Broadcast<Tensor> share(Lineage x) {
    return x.expression.shared.get(() -> broadcast(x.expression.spark, collect(x)));
  }

  public static void requireFewBlocks(Grid grid) {
    if (grid.blocks() > MAX_LOCAL_BLOCKS) {
      throw new ShapeException(
          "of: "
              + grid
              + " makes "
              + grid.blocks()
              + " blocks, and the limit is "
              + MAX_LOCAL_BLOCKS
              + "; give a larger block shape");
    }
  }

  public static <T> Broadcast<T> broadcast(SparkSession spark, T value) {
    return JavaSparkContext.fromSparkContext(spark.sparkContext()).broadcast(value);
  }

  public static boolean isSmall(DistributedTensor x) {
    long limit =
        localOf(x) == null ? Math.min(SMALL_BYTES, resultLimit(x.sparkSession()) / 2) : SMALL_BYTES;
    return x.numel() <= limit / x.dtype().bytes();
  }

  /** Spark takes a limit of zero to mean none. */
  static long resultLimit(SparkSession spark) {
    long limit = spark.sparkContext().getConf().getSizeAsBytes(RESULT_LIMIT, "1g");
    return limit == 0 ? Long.MAX_VALUE : limit;
  }

  public static Tensor collect(DistributedTensor x) {
    requireRoom(x);
    return Replay.run("collect", List.of(lineageOf(x)), built -> collect(built.get(0)));
  }

  /**
   * Collects some tensors and fills the snapshots of others, and computes what they share once.
   *
   * @param firstTemporary as for {@link Replay#runSharing}
   */
  @CanIgnoreReturnValue
  public static List<Tensor> computeTogether(
      String operation,
      List<DistributedTensor> collected,
      List<DistributedTensor> snapshots,
      long firstTemporary) {
    collected.forEach(Transfers::requireRoom);
    return Replay.runSharing(
        operation,
        Stream.concat(collected.stream(), snapshots.stream()).map(x -> lineageOf(x)).toList(),
        firstTemporary,
        snapshots.stream().map(x -> lineageOf(x)).toList(),
        built -> built.stream().limit(collected.size()).map(Transfers::collect).toList());
  }

  private static Tensor collect(Lineage lineage) {
    Expression x = lineage.expression;
    return BlockCollector.collect(lineage.rdd(), x.grid, x.runs, x.dtype);
  }

  private static void requireRoom(DistributedTensor x) {
    String subject = "collect: " + x.dtype() + " " + Arrays.toString(x.shape());
    if (x.numel() > TensorMemory.MAX_ELEMENTS) {
      throw new ShapeException(
          subject
              + " has "
              + x.numel()
              + " elements, and a local tensor holds at most "
              + TensorMemory.MAX_ELEMENTS
              + "; work on blocks()");
    }
    long bytes = x.numel() * x.dtype().bytes();
    if (bytes >= resultLimit(x.sparkSession())) {
      throw new ShapeException(
          subject
              + " takes "
              + bytes
              + " bytes, and "
              + RESULT_LIMIT
              + " is "
              + resultLimit(x.sparkSession())
              + "; raise it, or work on blocks()");
    }
    long heap = Runtime.getRuntime().maxMemory();
    if (bytes > heap / 2) {
      throw new ShapeException(
          subject
              + " takes "
              + bytes
              + " bytes, twice over while it is put together, and the driver's heap is "
              + heap
              + "; raise spark.driver.memory, or work on blocks()");
    }
  }

  /**
   * The sum over all blocks of what the kernel gives, which takes {@code bytes}. It follows one
   * pairwise tree, so its bits do not depend on the partitions. There is at least one block.
   */
  public static Tensor[] total(List<Lineage> inputs, long bytes, BlockKernel<Tensor[]> kernel) {
    return total(inputs.get(0).expression, bytes, BlockTasks.apply(inputs, kernel));
  }

  /** The same for an RDD that has a term for each block of {@code first}. */
  public static Tensor[] total(Expression first, long bytes, JavaRDD<Tensor[]> each) {
    BlockRuns runs = first.runs;
    JavaRDD<Tensor[]> sums =
        each.mapPartitionsWithIndex(
            (partition, terms) -> {
              TreeSum<Tensor[]> tree =
                  new TreeSum<>(runs.end(partition), Transfers::add, term -> term);
              for (int number = runs.start(partition); terms.hasNext(); number++) {
                tree.add(number, number + 1, terms.next());
              }
              // Spark serializes a result after its task has ended, and left its GPU.
              return List.<Tensor[]>of(BlockProgram.moved(tree.total(), Device.CPU)).iterator();
            },
            false);
    TreeSum<Tensor[]> tree = new TreeSum<>(runs.count(), Transfers::add, term -> term);
    long room = Math.min(WAVE_BYTES, resultLimit(first.spark) / 2);
    int wave = (int) Math.max(1, Math.min(runs.partitions(), room / Math.max(1, bytes)));
    for (int start = 0; start < runs.partitions(); start += wave) {
      int[] partitions =
          IntStream.range(start, Math.min(runs.partitions(), start + wave)).toArray();
      List<Tensor[]>[] arrived = sums.collectPartitions(partitions);
      for (int i = 0; i < partitions.length; i++) {
        tree.add(runs.start(partitions[i]), runs.end(partitions[i]), arrived[i].get(0));
      }
    }
    return tree.total();
  }

  private static Tensor[] add(Tensor[] a, Tensor[] b) {
    return IntStream.range(0, a.length).mapToObj(i -> a[i].add(b[i])).toArray(Tensor[]::new);
  }
}
