package kindling.spark.tensor.internal.fusion;

import java.util.Arrays;
import java.util.List;
import java.util.Objects;
import java.util.function.Supplier;
import java.util.function.UnaryOperator;
import kindling.Device;
import kindling.spark.tensor.internal.fusion.Instruction.Compute;
import kindling.spark.tensor.internal.fusion.Instruction.ComputeRecorded;
import kindling.spark.tensor.internal.fusion.Instruction.Differentiate;
import kindling.tensor.Tensor;
import kindling.tensor.internal.PooledResults;
import org.jspecify.annotations.Nullable;

/** The results of a program's instructions on one block or strip, each kept until its last use. */
final class BlockValues {
  private final PooledResults pool = new PooledResults();
  private final @Nullable Object[] values;
  private final int[] lastUse;
  private final int number;

  /** {@code lastUse} has, for each position, that of the last instruction that reads it. */
  BlockValues(int[] lastUse, int number) {
    values = new Object[lastUse.length];
    this.lastUse = lastUse;
    this.number = number;
  }

  PooledResults pool() {
    return pool;
  }

  Object get(int position) {
    return Objects.requireNonNull(values[position]);
  }

  Tensor tensor(int position) {
    return RecordedBlock.valueOf(get(position));
  }

  void set(int position, Object value) {
    values[position] = value;
  }

  Tensor[] on(Device device, List<Integer> positions) {
    return positions.stream().map(position -> tensor(position).to(device)).toArray(Tensor[]::new);
  }

  /** Runs any instruction but a read, on the device that the task has for it. */
  void run(int position, Instruction instruction, UnaryOperator<Device> devices) {
    List<Integer> inputs = instruction.inputs();
    if (instruction instanceof Compute step) {
      Tensor[] blocks = on(devices.apply(step.device()), inputs);
      if (step.kind() == KernelKind.UNPOOLED) {
        pool.disown(blocks);
        values[position] = step.kernel().apply(number, blocks).detach();
      } else {
        values[position] = pooled(() -> step.kernel().apply(number, blocks));
      }
    } else if (instruction instanceof ComputeRecorded step) {
      Tensor[] blocks = on(devices.apply(step.device()), inputs);
      pool.disown(blocks);
      values[position] = RecordedBlock.of(step.kernel(), number, blocks);
    } else {
      Differentiate step = (Differentiate) instruction;
      RecordedBlock recorded = (RecordedBlock) get(inputs.get(0));
      Tensor upstream = tensor(inputs.get(1)).to(devices.apply(step.device()));
      Supplier<Tensor> gradient =
          () -> recorded.gradient(step.kernel(), number, step.input(), upstream);
      values[position] = step.pooled() ? pooled(gradient) : unpooled(gradient, upstream);
    }
    inputs.stream()
        .filter(input -> lastUse[input] == position)
        .forEach(input -> values[input] = null);
    pool.releaseAllBut(
        Arrays.stream(values).filter(Objects::nonNull).map(RecordedBlock::valueOf).toList());
  }

  private Tensor pooled(Supplier<Tensor> work) {
    return pool.compute(() -> new Tensor[] {work.get()})[0];
  }

  private Tensor unpooled(Supplier<Tensor> work, Tensor input) {
    pool.disown(input);
    return work.get();
  }

  /** Frees all pooled memory but that of these tensors. */
  void close(Tensor... results) {
    pool.releaseAllBut(List.of(results));
  }
}
