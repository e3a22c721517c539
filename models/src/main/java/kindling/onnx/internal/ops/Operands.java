package kindling.onnx.internal.ops;

import static java.util.Objects.requireNonNull;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import kindling.FormatException;
import kindling.ShapeException;
import kindling.onnx.internal.proto.ModelReader;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/**
 * The values that one call of a node reads. Shapes and small constants stay on the host, and move
 * to a GPU only when they meet a value that is there.
 */
public final class Operands {
  private final @Nullable Tensor[] values;
  private final int count;
  private final Environment environment;
  private final boolean onGpu;

  /** After the node's own {@code count} inputs come the values that its subgraphs capture. */
  public Operands(@Nullable Tensor[] values, int count, Environment environment) {
    this.values = values;
    this.count = count;
    this.environment = environment;
    onGpu =
        environment.device().isCuda()
            && Arrays.stream(values).anyMatch(value -> value != null && value.device().isCuda());
  }

  public Environment environment() {
    return environment;
  }

  public Tensor captured(int index) {
    return requireNonNull(values[count + index]);
  }

  /** The operands of a fused node's later part: what came before it, and some of the inputs. */
  Operands after(Tensor result, int first, int end) {
    @Nullable Tensor[] own = Arrays.copyOfRange(values, first - 1, end);
    own[0] = result;
    return new Operands(own, own.length, environment);
  }

  int count() {
    return count;
  }

  boolean has(int index) {
    return index < count && values[index] != null;
  }

  /** An operand where it lies, to read its shape or its values on the host. */
  Tensor peek(int index) {
    Tensor value = index < count ? values[index] : null;
    if (value == null) {
      throw new FormatException("input " + index + " is missing");
    }
    return value;
  }

  Tensor get(int index) {
    return onGpu ? peek(index).to(environment.device()) : peek(index);
  }

  @Nullable Tensor optional(int index) {
    return has(index) ? get(index) : null;
  }

  List<Tensor> from(int first) {
    return IntStream.range(first, count).mapToObj(this::get).toList();
  }

  /** Whether an operand is one real number on the host, with no axes and no gradient. */
  boolean isNumber(int index) {
    Tensor value = peek(index);
    return value.dim() == 0
        && !value.device().isCuda()
        && !value.requiresGrad()
        && value.dtype().isFloatingPoint();
  }

  /** Sizes, axes or the like. */
  long[] wholes(int index) {
    if (peek(index).numel() > ModelReader.MAX_NODES) {
      throw new ShapeException(
          "input "
              + index
              + " should list sizes or axes, and is "
              + Arrays.toString(peek(index).shape()));
    }
    return peek(index).toLongArray();
  }

  long whole(int index) {
    return peek(index).reshape().toLongArray()[0];
  }

  double number(int index) {
    return peek(index).detach().item();
  }

  /** Axes of a tensor of this rank, from zero. All of them where the operand is left out. */
  int[] axes(int index, int rank) {
    return has(index) ? Dims.of(wholes(index), rank) : IntStream.range(0, rank).toArray();
  }
}
