package kindling.onnx.internal.graph;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import kindling.DTypeException;
import kindling.DataException;
import kindling.FormatException;
import kindling.ShapeException;
import kindling.backend.Scope;
import kindling.backend.Storage;
import kindling.onnx.internal.ops.Environment;
import kindling.onnx.internal.ops.Lacking;
import kindling.onnx.internal.ops.NodeKernel;
import kindling.onnx.internal.ops.Operands;
import kindling.onnx.internal.proto.NodeProto;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorAccess;
import org.jspecify.annotations.Nullable;

/**
 * A compiled graph: kernels in order, which read and write numbered values. It is safe from many
 * threads.
 */
public final class Program {
  /** Stands for an input or output that a node leaves out. */
  static final int NONE = -1;

  /**
   * One node.
   *
   * @param reads its inputs, and then what its subgraphs capture
   * @param frees the values that no later step reads
   */
  @SuppressWarnings("ArrayRecordComponent") // Never changed or compared.
  record Instruction(NodeProto node, NodeKernel kernel, int[] reads, int[] writes, int[] frees) {}

  /** The constants, with gaps for all other values. The inputs come first. */
  private final @Nullable Tensor[] constants;

  private final List<Instruction> instructions;
  private final int[] outputs;

  Program(@Nullable Tensor[] constants, List<Instruction> instructions, int[] outputs) {
    this.constants = constants;
    this.instructions = instructions;
    this.outputs = outputs;
  }

  /** The operator of each node that is left to run. */
  public List<String> operators() {
    return instructions.stream().map(instruction -> instruction.node.operator()).toList();
  }

  public List<Tensor> run(List<Tensor> inputs, Environment environment) {
    @Nullable Tensor[] values = constants.clone();
    for (int i = 0; i < inputs.size(); i++) {
      values[i] = inputs.get(i);
    }
    Scope scope = environment.onlyScores() ? Scope.current() : null;
    int mark = scope == null ? 0 : scope.mark();
    // How many live results lie in each storage, since a view shares that of its source.
    Map<Storage, Integer> uses = new HashMap<>();
    for (Instruction instruction : instructions) {
      @Nullable Tensor[] operands = new Tensor[instruction.reads.length];
      for (int i = 0; i < operands.length; i++) {
        operands[i] = instruction.reads[i] == NONE ? null : values[instruction.reads[i]];
      }
      List<? extends @Nullable Tensor> results =
          call(instruction.node, instruction.kernel, operands, environment);
      for (int i = 0; i < instruction.writes.length; i++) {
        if (instruction.writes[i] != NONE) {
          values[instruction.writes[i]] = results.get(i);
          count(scope == null ? null : results.get(i), 1, uses);
        }
      }
      for (int free : instruction.frees) {
        count(scope == null ? null : values[free], -1, uses);
        values[free] = null;
      }
      if (scope != null && instruction.frees.length > 0) {
        scope.releaseSince(mark, uses::containsKey);
      }
    }
    return Arrays.stream(outputs).mapToObj(output -> requireNonNull(values[output])).toList();
  }

  private static void count(@Nullable Tensor value, int change, Map<Storage, Integer> uses) {
    if (value != null) {
      Storage storage = TensorAccess.TENSORS.data(value).storage();
      if (uses.merge(storage, change, Integer::sum) <= 0) {
        uses.remove(storage);
      }
    }
  }

  /** Runs a kernel, whose errors then name the node. */
  static List<? extends @Nullable Tensor> call(
      NodeProto node, NodeKernel kernel, @Nullable Tensor[] operands, Environment environment) {
    try {
      List<? extends @Nullable Tensor> results =
          kernel.run(new Operands(operands, node.inputs().size(), environment));
      for (int i = results.size(); i < node.outputs().size(); i++) {
        if (!node.output(i).isEmpty()) {
          throw new FormatException("it gives no output " + i);
        }
      }
      return results;
    } catch (ShapeException e) {
      throw new ShapeException(node + ": " + e.getMessage(), e);
    } catch (DTypeException e) {
      throw new DTypeException(node + ": " + e.getMessage(), e);
    } catch (DataException e) {
      throw new DataException(node + ": " + e.getMessage(), e);
    } catch (FormatException e) {
      throw new FormatException(node + ": " + e.getMessage(), e);
    } catch (Lacking e) {
      throw new FormatException(node + ": Kindling lacks " + e.getMessage(), e);
    } catch (IndexOutOfBoundsException
        | ArithmeticException
        | IllegalArgumentException
        | NegativeArraySizeException e) {
      String shapes =
          Arrays.stream(operands)
              .map(x -> x == null ? "none" : Arrays.toString(x.shape()))
              .collect(Collectors.joining(", "));
      throw new FormatException(
          node + ": its attributes do not suit inputs of the shapes " + shapes, e);
    }
  }
}
