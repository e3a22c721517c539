package kindling.spark.tensor.internal.fusion;

import java.io.Serializable;
import java.util.Arrays;
import java.util.BitSet;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import kindling.DType;
import kindling.Device;
import kindling.spark.tensor.internal.TaskDevice;
import kindling.spark.tensor.internal.TaskThreads;
import kindling.spark.tensor.internal.fusion.Instruction.Compute;
import kindling.spark.tensor.internal.fusion.Instruction.Read;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import org.apache.spark.TaskContext;

/**
 * The operations that a task runs on the blocks with one number. A value that is used twice is
 * computed once. The element-wise operations at the end, the <i>chain</i>, run together on one
 * {@linkplain Strips strip} after another, so their intermediate results stay in the cache.
 */
public final class BlockProgram implements Serializable {
  private static final long serialVersionUID = 1;

  private final List<Instruction> instructions;
  private final List<Integer> outputs;
  private final Grid grid;
  private final DType dtype;
  private final BitSet chain = new BitSet();
  private final BitSet chainInputs = new BitSet();
  private final int[] lastUse;

  /**
   * @param aligned the instructions that give blocks of the first output's shape
   * @param grid the first output's
   * @param dtype the first output's
   */
  public BlockProgram(
      List<Instruction> instructions,
      List<Integer> outputs,
      BitSet aligned,
      Grid grid,
      DType dtype) {
    this.instructions = List.copyOf(instructions);
    this.outputs = List.copyOf(outputs);
    this.grid = grid;
    this.dtype = dtype;
    int end = instructions.size();
    lastUse = new int[end];
    outputs.forEach(output -> lastUse[output] = end);
    BitSet neededWhole = new BitSet();
    for (int at = end - 1; at >= 0; at--) {
      chain.set(
          at,
          outputs.size() == 1
              && aligned.get(at)
              && !neededWhole.get(at)
              && instructions.get(at) instanceof Compute step
              && step.kind() == KernelKind.ELEMENTWISE
              && !step.device().isCuda());
      for (int input : instructions.get(at).inputs()) {
        (chain.get(at) ? chainInputs : neededWhole).set(input);
        lastUse[input] = Math.max(lastUse[input], at);
      }
    }
    chainInputs.andNot(chain);
    chainInputs.stream().forEach(input -> lastUse[input] = end);
  }

  public static Tensor[] moved(Tensor[] blocks, Device device) {
    return Arrays.stream(blocks).map(block -> block.to(device)).toArray(Tensor[]::new);
  }

  /** The program as the calling task runs it. */
  public Run inTask() {
    return new Run();
  }

  /** Each method takes the number of a block, and that block of each RDD that the task reads. */
  public final class Run {
    private final Map<Device, Device> devices = new HashMap<>();

    /** Strips may run on threads that are not the task's. */
    private final TaskContext task = TaskContext.get();

    private Run() {
      TaskThreads.limit();
    }

    public synchronized Device device(Device requested) {
      return devices.computeIfAbsent(requested, absent -> TaskDevice.of(requested, task));
    }

    /** The outputs: tensors, or {@link RecordedBlock}s where the program records them. */
    public List<Object> outputs(int number, Object[] sources) {
      BlockValues values = all(number, sources);
      values.close(outputs.stream().map(values::tensor).toArray(Tensor[]::new));
      return outputs.stream().map(values::get).toList();
    }

    /** Reduces the one output on a device. */
    public Tensor[] reduce(
        int number, Object[] sources, Device requested, StripReduction reduction) {
      BlockValues values = upToChain(number, sources);
      Device device = device(requested);
      Strips strips = Strips.of(grid.shapeOf(grid.index(number)), device, reduction::reduces);
      Tensor[][] partials = new Tensor[strips.count()][];
      TaskThreads.forEach(
          strips.count(),
          strip -> {
            BlockValues part = chainOn(strips, strip, number, values);
            partials[strip] =
                part.pool().compute(() -> reduction.partial(part.on(device, outputs)[0]));
            part.close(partials[strip]);
          });
      Tensor[] merged =
          values.pool().compute(() -> reduction.merge(List.of(partials), strips.axis()));
      values.close(merged);
      return merged;
    }

    /** Gives the outputs to a kernel that keeps nothing but what it returns. */
    public Tensor[] pooled(
        int number, Object[] sources, Device requested, BlockKernel<Tensor[]> kernel) {
      BlockValues values = all(number, sources);
      Tensor[] results =
          values.pool().compute(() -> kernel.apply(number, values.on(device(requested), outputs)));
      values.close(results);
      return results;
    }

    private BlockValues all(int number, Object[] sources) {
      BlockValues values = upToChain(number, sources);
      if (!chain.isEmpty()) {
        values.set(outputs.get(0), chainResult(number, values));
      }
      return values;
    }

    private BlockValues upToChain(int number, Object[] sources) {
      BlockValues values = new BlockValues(lastUse, number);
      for (int at = chain.nextClearBit(0);
          at < instructions.size();
          at = chain.nextClearBit(at + 1)) {
        if (instructions.get(at) instanceof Read read) {
          values.set(at, sources[read.source()]);
        } else {
          values.run(at, instructions.get(at), this::device);
        }
      }
      return values;
    }

    private Tensor chainResult(int number, BlockValues values) {
      int output = outputs.get(0);
      Device device = device(((Compute) instructions.get(output)).device());
      long[] shape = grid.shapeOf(grid.index(number));
      Strips strips = Strips.of(shape, device, axis -> false);
      if (strips.count() == 1 || chain.cardinality() == 1) {
        chain.stream().forEach(at -> values.run(at, instructions.get(at), this::device));
        return values.tensor(output);
      }
      Tensor whole =
          values.pool()
              .compute(() -> new Tensor[] {TensorMemory.allocate(device, dtype, shape)})[0];
      TaskThreads.forEach(
          strips.count(),
          strip -> {
            BlockValues part = chainOn(strips, strip, number, values);
            strips.cut(whole, strip).copyInPlace(part.tensor(output));
            part.close();
          });
      return whole;
    }

    private BlockValues chainOn(Strips strips, int strip, int number, BlockValues values) {
      BlockValues part = new BlockValues(lastUse, number);
      (chain.isEmpty() ? IntStream.of(outputs.get(0)) : chainInputs.stream())
          .forEach(at -> part.set(at, strips.cut(values.tensor(at), strip)));
      chain.stream().forEach(at -> part.run(at, instructions.get(at), this::device));
      return part;
    }
  }
}
