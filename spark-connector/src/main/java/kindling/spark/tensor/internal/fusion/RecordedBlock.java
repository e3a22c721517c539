package kindling.spark.tensor.internal.fusion;

import java.io.Serializable;
import java.util.Arrays;
import java.util.List;
import kindling.Device;
import kindling.tensor.Autograd;
import kindling.tensor.GradOptions;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import org.jspecify.annotations.Nullable;

/**
 * A block with the local gradient graph that made it. The graph does not travel: a copy that was
 * serialized runs the kernel again when it is asked for a gradient.
 */
public final class RecordedBlock implements Serializable {
  private static final long serialVersionUID = 1;

  private final Tensor[] inputs;
  private final Tensor value;
  private final transient @Nullable Graph graph;

  private record Graph(List<Tensor> leaves, Tensor output) {}

  private RecordedBlock(Tensor[] inputs, Tensor value, @Nullable Graph graph) {
    this.inputs = inputs;
    this.value = value;
    this.graph = graph;
  }

  public static RecordedBlock of(BlockKernel<Tensor> kernel, int number, Tensor[] inputs) {
    Graph graph = graph(kernel, number, inputs);
    return new RecordedBlock(inputs, graph.output().detach(), graph);
  }

  private static Graph graph(BlockKernel<Tensor> kernel, int number, Tensor[] inputs) {
    List<Tensor> leaves =
        Arrays.stream(inputs)
            .map(input -> input.detach().requireGrad(input.dtype().isFloatingPoint()))
            .toList();
    return new Graph(
        leaves,
        TensorAccess.TENSORS.recording(() -> kernel.apply(number, leaves.toArray(Tensor[]::new))));
  }

  /** The block that a value of a program stands for: a tensor, or one of these. */
  public static Tensor valueOf(Object block) {
    return block instanceof RecordedBlock recorded ? recorded.value : (Tensor) block;
  }

  /** For Spark's storage, which must hold nothing on a GPU. */
  public RecordedBlock onHost() {
    return value.device().isCuda()
        ? new RecordedBlock(BlockProgram.moved(inputs, Device.CPU), value.to(Device.CPU), null)
        : this;
  }

  /** The gradient by one input, given that by the block. Tasks may share a stored block. */
  public synchronized Tensor gradient(
      BlockKernel<Tensor> kernel, int number, int input, Tensor upstream) {
    Graph own =
        graph == null
            ? graph(kernel, number, BlockProgram.moved(inputs, upstream.device()))
            : graph;
    Tensor leaf = own.leaves().get(input);
    if (!own.output().requiresGrad()) {
      return Tensor.zerosLike(leaf);
    }
    GradOptions options = GradOptions.defaults().retainGraph(true);
    return Autograd.grad(own.output(), List.of(leaf), upstream, options).get(0);
  }
}
