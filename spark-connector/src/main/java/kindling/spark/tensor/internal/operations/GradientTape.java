package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.DistributedAccess.DISTRIBUTED;
import static kindling.spark.tensor.internal.operations.TensorParts.lineageOf;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.IntFunction;
import java.util.function.UnaryOperator;
import kindling.DType;
import kindling.KindlingException;
import kindling.spark.tensor.DistributedTensor;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import org.apache.spark.sql.SparkSession;

/**
 * Records operations for the backward pass. An operation on single blocks takes its gradient from
 * the local tensors'. Only those that move or add elements across blocks give one here: the same
 * linear map, transposed. Such a gradient must read {@code detach()}ed tensors, since an optimizer
 * changes a parameter.
 */
public final class GradientTape {
  private GradientTape() {}

  /** Whether a result of this dtype gets a history from these inputs. */
  static boolean records(DType dtype, List<DistributedTensor> inputs) {
    return dtype.isFloatingPoint()
        && Autograd.isGradEnabled()
        && inputs.stream().anyMatch(DistributedTensor::requiresGrad);
  }

  /** The values of {@code out}, with a gradient for each input that needs one. */
  static DistributedTensor record(
      DistributedTensor out,
      List<DistributedTensor> inputs,
      IntFunction<UnaryOperator<DistributedTensor>> gradients) {
    if (!records(out.dtype(), inputs)) {
      return out;
    }
    List<GradientNode.Edge> edges = new ArrayList<>();
    for (int i = 0; i < inputs.size(); i++) {
      GradientNode input = DISTRIBUTED.node(inputs.get(i));
      if (input != null && input.active) {
        edges.add(new GradientNode.Edge(input, gradients.apply(i)));
      }
    }
    return DISTRIBUTED.tensor(
        lineageOf(out), DISTRIBUTED.mirror(out), new GradientNode(out, edges, null));
  }

  static DistributedTensor record(
      DistributedTensor out, DistributedTensor input, UnaryOperator<DistributedTensor> gradient) {
    return record(out, List.of(input), only -> gradient);
  }

  /** For a result that repeats the input's values, in other blocks or in another place. */
  static DistributedTensor recordCopy(DistributedTensor out, DistributedTensor input) {
    return record(out, input, grad -> grad);
  }

  /** For a result that no element of the inputs affects, because it or they are empty. */
  static DistributedTensor recordConstant(DistributedTensor out, List<DistributedTensor> inputs) {
    return record(out, inputs, input -> grad -> BlockTasks.zerosLike(inputs.get(input)));
  }

  /** A backward pass that reaches the result is refused, where it would otherwise lose a term. */
  public static DistributedTensor withoutGradient(
      String operation, DistributedTensor out, List<DistributedTensor> inputs) {
    return record(
        out,
        inputs,
        input ->
            grad -> {
              throw new KindlingException("backward: " + noGradient(operation));
            });
  }

  /** For an operation that gives local tensors, which cannot refuse later. */
  public static void requireDetached(String operation, DistributedTensor... inputs) {
    if (records(DType.F64, List.of(inputs))) {
      throw new KindlingException(noGradient(operation));
    }
  }

  private static String noGradient(String operation) {
    return operation + " of a distributed tensor has no gradient; detach() its input first";
  }

  /** A distributed copy of a local operand, through which the gradient returns to that tensor. */
  public static DistributedTensor operand(SparkSession spark, Tensor local) {
    DistributedTensor copy = DistributedTensor.of(spark, local);
    return TensorAccess.TENSORS.isRecorded(local)
        ? DISTRIBUTED.tensor(lineageOf(copy), null, new GradientNode(copy, List.of(), local))
        : copy;
  }

  public static GradientNode nodeOf(String operation, String role, DistributedTensor x) {
    GradientNode node = DISTRIBUTED.node(x);
    if (node == null || !node.active) {
      throw new KindlingException(
          operation
              + ": the "
              + role
              + " "
              + Arrays.toString(x.shape())
              + " has no gradient history; call requireGrad() on the inputs first, and compute outside noGrad");
    }
    return node;
  }
}
