package kindling.spark.tensor.internal.fusion;

import java.io.Serializable;
import java.util.List;
import kindling.Device;
import kindling.tensor.Tensor;

/** One step of a {@link BlockProgram}. Its inputs are the positions of earlier steps. */
public sealed interface Instruction extends Serializable {
  List<Integer> inputs();

  /** Takes the block of one of the RDDs that the task reads. */
  record Read(int source) implements Instruction {
    @Override
    public List<Integer> inputs() {
      return List.of();
    }
  }

  record Compute(KernelKind kind, BlockKernel<Tensor> kernel, Device device, List<Integer> inputs)
      implements Instruction {}

  /** Gives a {@link RecordedBlock}. */
  record ComputeRecorded(BlockKernel<Tensor> kernel, Device device, List<Integer> inputs)
      implements Instruction {}

  /**
   * The gradient by one input of a kernel. It reads the kernel's {@link RecordedBlock}, and the
   * gradient by that.
   */
  record Differentiate(
      BlockKernel<Tensor> kernel, boolean pooled, int input, Device device, List<Integer> inputs)
      implements Instruction {}
}
