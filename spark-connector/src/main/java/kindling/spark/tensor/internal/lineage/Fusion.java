package kindling.spark.tensor.internal.lineage;

import java.io.Serializable;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import kindling.Device;
import kindling.spark.internal.JobErrors;
import kindling.spark.tensor.internal.ExecutorClasses;
import kindling.spark.tensor.internal.fusion.BlockKernel;
import kindling.spark.tensor.internal.fusion.BlockProgram;
import kindling.spark.tensor.internal.fusion.Instruction;
import kindling.spark.tensor.internal.fusion.KernelKind;
import kindling.spark.tensor.internal.fusion.RecordedBlock;
import kindling.spark.tensor.internal.fusion.StripReduction;
import kindling.spark.tensor.internal.grid.BlockRuns;
import kindling.spark.tensor.internal.lineage.Operation.Alias;
import kindling.spark.tensor.internal.lineage.Operation.Blockwise;
import kindling.spark.tensor.internal.lineage.Operation.Gradient;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaRDD;
import org.apache.spark.rdd.PartitionPruningRDD;
import org.apache.spark.sql.SparkSession;
import org.jspecify.annotations.Nullable;

/**
 * Joins the operations that work block by block into one {@link BlockProgram}, back to the blocks
 * that are stored or come through a shuffle, and makes the RDD that runs it.
 */
public final class Fusion {
  private interface PartitionTest extends scala.Function1<Object, Object>, Serializable {}

  private final Expression first;
  private final Map<Lineage, Integer> positions = new HashMap<>();
  private final List<Instruction> instructions = new ArrayList<>();
  private final List<JavaRDD<?>> sources = new ArrayList<>();
  private final BitSet aligned = new BitSet();
  private final List<Integer> outputs = new ArrayList<>();

  private Fusion(Expression first) {
    this.first = first;
  }

  private static Fusion of(List<Lineage> inputs) {
    Fusion fusion = new Fusion(inputs.get(0).expression);
    inputs.forEach(input -> fusion.outputs.add(fusion.position(input)));
    return fusion;
  }

  /**
   * Runs a kernel on the blocks of inputs that have as many. Blocks that are not wanted are
   * skipped, and so are partitions that have none that is.
   */
  public static <T> JavaRDD<T> map(
      List<Lineage> inputs, Device device, @Nullable BitSet wanted, BlockKernel<T> kernel) {
    requireClasses(inputs.get(0).expression.spark, "a function on blocks", kernel);
    return of(inputs)
        .rdd(
            wanted,
            (program, number, sources) ->
                kernel.apply(
                    number,
                    program.outputs(number, sources).stream()
                        .map(block -> RecordedBlock.valueOf(block).to(program.device(device)))
                        .toArray(Tensor[]::new)));
  }

  /** For a kernel that keeps no tensor, so that all but its results goes back to the pool. */
  public static JavaRDD<Tensor[]> mapPooled(List<Lineage> inputs, BlockKernel<Tensor[]> kernel) {
    Device device = inputs.get(0).expression.device;
    return of(inputs)
        .rdd(null, (program, number, sources) -> program.pooled(number, sources, device, kernel));
  }

  /** Reduces each block, and gives the result to {@code then}. */
  public static <T> JavaRDD<T> reduce(Lineage x, StripReduction reduction, BlockKernel<T> then) {
    Device device = x.expression.device;
    return of(List.of(x))
        .rdd(
            null,
            (program, number, sources) ->
                then.apply(number, program.reduce(number, sources, device, reduction)));
  }

  /** A lineage's own blocks, as tensors or else as {@link RecordedBlock}s. */
  static JavaRDD<Object> blocks(Lineage x, boolean recorded) {
    Fusion fusion = new Fusion(x.expression);
    fusion.outputs.add(fusion.computed(x));
    if (recorded) {
      fusion.record(fusion.outputs.get(0));
    }
    return fusion.rdd(null, (program, number, sources) -> program.outputs(number, sources).get(0));
  }

  /** Refuses code of the user's that the executors cannot load. */
  public static void requireClasses(SparkSession spark, String what, Object code) {
    JobErrors.during(
        "checking the executors",
        () -> {
          ExecutorClasses.require(spark.sparkContext(), what, code);
          return code;
        });
  }

  private int position(Lineage x) {
    Integer position = positions.get(x);
    if (position == null) {
      boolean samePartitions = x.expression.runs.equals(first.runs);
      if (samePartitions && x.isFusible()) {
        position = computed(x);
      } else {
        sources.add(samePartitions ? x.source() : Repartitioning.inRuns(x, first.runs));
        position = add(x, new Instruction.Read(sources.size() - 1));
      }
      positions.put(x, position);
    }
    return position;
  }

  private int computed(Lineage x) {
    Operation operation = x.operation();
    List<Lineage> inputs = x.inputs();
    Device device = x.expression.device;
    if (operation instanceof Alias) {
      return position(inputs.get(0));
    }
    if (operation instanceof Blockwise step) {
      return add(
          x,
          new Instruction.Compute(
              step.kind(), x.kernel(), device, positions(inputs.subList(0, step.zipped()))));
    }
    Lineage forward = inputs.get(0);
    List<Integer> read = positions(inputs);
    record(read.get(0));
    boolean pooled = ((Blockwise) forward.operation()).kind() != KernelKind.UNPOOLED;
    return add(
        x,
        new Instruction.Differentiate(
            forward.kernel(), pooled, ((Gradient) operation).input(), device, read));
  }

  private List<Integer> positions(List<Lineage> inputs) {
    List<Integer> found = new ArrayList<>();
    for (Lineage input : inputs) {
      found.add(position(input));
    }
    return found;
  }

  private int add(Lineage x, Instruction instruction) {
    aligned.set(instructions.size(), x.expression.grid.equals(first.grid));
    instructions.add(instruction);
    return instructions.size() - 1;
  }

  /** A recorded operation that is read from storage has its graph already. */
  private void record(int position) {
    if (instructions.get(position) instanceof Instruction.Compute step) {
      instructions.set(
          position, new Instruction.ComputeRecorded(step.kernel(), step.device(), step.inputs()));
    }
  }

  private <T> JavaRDD<T> rdd(@Nullable BitSet wanted, ProgramTask.Work<T> work) {
    BlockProgram program =
        new BlockProgram(instructions, outputs, aligned, first.grid, first.dtype);
    BlockRuns runs = first.runs;
    int count = sources.size();
    JavaRDD<?> zipped = count == 0 ? runs.numberedPartitions(first.spark) : sources.get(0);
    for (int i = 1; i < count; i++) {
      zipped = zipped.zip(sources.get(i)).rdd().toJavaRDD();
    }
    JavaRDD<T> results =
        zipped.mapPartitionsWithIndex(new ProgramTask<>(program, runs, count, wanted, work), false);
    if (wanted == null) {
      return results;
    }
    PartitionTest hasWork =
        part -> !wanted.get(runs.start((int) part), runs.end((int) part)).isEmpty();
    return PartitionPruningRDD.create(results.rdd(), hasWork).toJavaRDD();
  }
}
