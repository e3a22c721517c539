package kindling.tensor.table;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import kindling.DType;
import kindling.Device;
import kindling.tensor.Autograd;
import kindling.tensor.Tensor;
import kindling.tensor.TensorFactory;

/**
 * One row of the table: a use of an operation, and the PyTorch expression that must agree with it.
 */
final class Op {
  /** Gives a tensor, or a list of them where PyTorch gives a tuple. */
  @FunctionalInterface
  interface Call {
    Object apply(Tensor[] x);
  }

  final String name;
  final String torch;
  final List<OpInput> inputs;
  private final Call call;
  final Map<Variant, String> unlike = new EnumMap<>(Variant.class);
  private Function<Device, Object> creation;
  boolean pointwise;
  boolean smooth = true;
  boolean refused;
  boolean cpuOnly;

  private Op(String name, String torch, Call call, OpInput... inputs) {
    this.name = name;
    this.torch = torch;
    this.call = call;
    this.inputs = List.of(inputs);
    creation = device -> apply(List.of());
  }

  /**
   * @param name the public method, which must begin the message of any error
   * @param torch an expression in {@code torch}, {@code F} and the inputs {@code a, b, c, d}
   */
  static Op op(String name, String torch, Call call, OpInput... inputs) {
    return new Op(name, torch, call, inputs);
  }

  /** Each output element depends only on the inputs at its own position. */
  @CanIgnoreReturnValue
  Op pointwise() {
    pointwise = true;
    return this;
  }

  /** The inputs lie on a kink or a tie, where only PyTorch can say what the gradient is. */
  @CanIgnoreReturnValue
  Op onAKink() {
    smooth = false;
    return this;
  }

  /** A misuse, which PyTorch refuses too. */
  @CanIgnoreReturnValue
  Op refused() {
    refused = true;
    return this;
  }

  /** A GPU must refuse it, and not compute it on the host. */
  @CanIgnoreReturnValue
  Op onTheCpuOnly() {
    cpuOnly = true;
    return this;
  }

  /**
   * Variants in which a difference from PyTorch is intended. One that users can see belongs in the
   * docs.
   */
  @CanIgnoreReturnValue
  Op unlike(String reason, Variant... variants) {
    Arrays.stream(variants).forEach(variant -> unlike.put(variant, reason));
    return this;
  }

  /** For a row without inputs: the same call on a device's factory. */
  @CanIgnoreReturnValue
  Op onADevice(DType dtype, Function<TensorFactory, Object> twin) {
    creation = device -> device.isCuda() ? twin.apply(Tensor.on(device, dtype)) : apply(List.of());
    return this;
  }

  /** The result of a row without inputs. */
  Object create(Device device) {
    return creation.apply(device);
  }

  List<Tensor> apply(List<Tensor> x) {
    Object result = call.apply(x.toArray(Tensor[]::new));
    return result instanceof List<?> several
        ? several.stream().map(Tensor.class::cast).toList()
        : List.of((Tensor) result);
  }

  /** The outputs, then the gradient of a weighted sum of them by each input that requires one. */
  List<Tensor> withGradients(List<Tensor> x) {
    List<Tensor> results = new ArrayList<>(apply(x));
    List<Tensor> wanted = x.stream().filter(Tensor::requiresGrad).toList();
    Optional<Tensor> total =
        results.stream()
            .filter(Tensor::requiresGrad)
            .map(output -> output.mul(upstream(output)).sum())
            .reduce(Tensor::add);
    total.ifPresent(sum -> results.addAll(Autograd.grad(sum, wanted)));
    return results;
  }

  /** Uneven weights, which the fixture script computes in the same way. */
  private static Tensor upstream(Tensor output) {
    return Tensor.of(
            LongStream.range(0, output.numel()).mapToDouble(i -> (i * 7 % 11 - 4.5) / 4).toArray(),
            output.shape())
        .to(output.dtype())
        .to(output.device());
  }

  /** Seeds the inputs, and finds the row's fixture. */
  @Override
  public String toString() {
    return name
        + ": "
        + torch
        + " on "
        + inputs.stream()
            .map(input -> Arrays.toString(input.shape()))
            .collect(Collectors.joining(" "));
  }
}
