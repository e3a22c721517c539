package kindling.nn.internal.layers;

import static kindling.tensor.internal.TensorAccess.TENSORS;

import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.LongConsumer;
import java.util.function.UnaryOperator;
import kindling.DType;
import kindling.backend.Backend;
import kindling.backend.Cell;
import kindling.backend.RepeatedFactor;
import kindling.backend.Scalar;
import kindling.backend.Strided;
import kindling.internal.OutOfLine;
import kindling.tensor.Tensor;
import kindling.tensor.internal.SharedGradient;
import org.jspecify.annotations.Nullable;

/**
 * One direction of one recurrent layer, as a single operation in F32 or F64. A step is one product
 * and the cell, in either pass; the weight's gradient is one product over all steps.
 */
public final class RecurrentOp {
  private final String name;
  private final Cell cell;
  private final Tensor inputs;
  private final Tensor weight;
  private final @Nullable Tensor bias;
  private final @Nullable Tensor live;
  private final boolean reverse;

  private final Backend backend;
  private final long steps;
  private final Strided gates;

  /**
   * The states and the memories have one extra step, which holds the initial zeros. It comes first,
   * or last in reverse.
   */
  private final Strided states;

  private final Strided memories;

  /**
   * From the latest backward pass: the gradient with respect to the state's contribution to the
   * gates.
   */
  private @Nullable Strided byGates;

  /**
   * Allocates what the steps write.
   *
   * @param name the layer's type, for error messages
   * @param inputs {@code [steps, rows, gates * hidden]}: the inputs' share of each gate
   * @param live {@code [steps, rows, 1]}: zero for padding and otherwise one
   */
  public RecurrentOp(
      String name,
      Cell cell,
      Tensor inputs,
      Tensor weight,
      @Nullable Tensor bias,
      @Nullable Tensor live,
      boolean reverse) {
    this.name = name;
    this.cell = cell;
    this.inputs = inputs.contiguous();
    this.weight = weight;
    this.bias = bias;
    this.live = live;
    this.reverse = reverse;
    backend = TENSORS.data(inputs).backend();
    steps = inputs.size(0);
    gates = backend.allocate(inputs.dtype(), inputs.shape());
    long[] shape = {steps + 1, inputs.size(1), weight.size(1)};
    states = backend.allocate(inputs.dtype(), shape);
    memories = cell.gates() == 1 ? states : backend.allocate(inputs.dtype(), shape);
  }

  /** The states {@code [steps, rows, hidden]}. */
  public Tensor run() {
    backend.fill(Scalar.of(0), states.select(0, reverse ? steps : 0));
    backend.fill(Scalar.of(0), memories.select(0, reverse ? steps : 0));
    long[] row = {gates.size(1), gates.size(2)};
    Strided shift = bias == null ? null : TENSORS.data(bias).expand(row);
    try (RepeatedFactor transposed = RepeatedFactor.of(TENSORS.data(weight).permute(1, 0))) {
      forEachStep(reverse, time -> forward(time, transposed, shift));
    }
    Tensor out = TENSORS.tensor(states.slice(0, reverse ? 0 : 1, steps, 1));
    SharedGradient<Tensor> byInputs = new SharedGradient<>(this::backward);
    Tensor before = TENSORS.tensor(states.slice(0, reverse ? 1 : 0, steps, 1)).flatten(0, 1);
    List<Tensor> operands = new ArrayList<>(List.of(inputs, weight));
    List<UnaryOperator<Tensor>> gradients = new ArrayList<>();
    gradients.add(byInputs::apply);
    gradients.add(grad -> byGates(byInputs, grad).t().matmul(before));
    if (bias != null) {
      operands.add(bias);
      gradients.add(grad -> byGates(byInputs, grad).sum(0));
    }
    return TENSORS.record(name, out, operands, gradients, out, weight);
  }

  /** The loop stands apart, or its count would make the JIT compile the long methods around it. */
  private void forEachStep(boolean fromEnd, LongConsumer work) {
    for (long i = 0; i < steps; i++) {
      long time = fromEnd ? steps - 1 - i : i;
      OutOfLine.run(() -> work.accept(time));
    }
  }

  private void forward(long time, RepeatedFactor transposed, @Nullable Strided shift) {
    Cell.Step step = step(time);
    Strided input = TENSORS.data(inputs).select(0, time);
    Strided addend = shift;
    Strided rest = input;
    // On the CPU the product adds the inputs, which hides their cache misses, and the cell adds
    // the bias. A GRU must keep the two shares apart.
    if (shift != null && cell != Cell.GRU && backend.gpuKernels() == null) {
      addend = input;
      rest = shift;
    }
    transposed.multiply(step.state(), addend, step.gates());
    if (!backend.fused().cell(cell, rest, step)) {
      new ComposedCell(backend, cell, step).forward(rest);
    }
  }

  private Cell.Step step(long time) {
    long from = reverse ? time + 1 : time;
    long to = reverse ? time : time + 1;
    return new Cell.Step(
        gates.select(0, time),
        states.select(0, from),
        memories.select(0, from),
        states.select(0, to),
        memories.select(0, to),
        live == null ? null : TENSORS.data(live).select(0, time));
  }

  /** As {@code [steps * rows, gates * hidden]}. */
  private Tensor byGates(SharedGradient<Tensor> byInputs, Tensor grad) {
    Tensor unused = byInputs.apply(grad);
    return TENSORS.tensor(Objects.requireNonNull(byGates)).flatten(0, 1);
  }

  private Tensor backward(Tensor grad) {
    SharedGradient.refuseSecondDerivative(name);
    DType dtype = inputs.dtype();
    Strided byInputs = backend.allocate(dtype, inputs.shape());
    Strided byShares = cell == Cell.GRU ? backend.allocate(dtype, inputs.shape()) : byInputs;
    long[] row = {states.size(1), states.size(2)};
    Strided upstream = backend.allocate(dtype, row);
    Strided carry = backend.allocate(dtype, row);
    backend.fill(Scalar.of(0), carry);
    try (RepeatedFactor factor = RepeatedFactor.of(TENSORS.data(weight))) {
      forEachStep(
          !reverse,
          time -> {
            long later = reverse ? time - 1 : time + 1;
            Strided direct = TENSORS.data(grad).select(0, time);
            if (later < 0 || later == steps) {
              backend.copy(direct, upstream);
            } else {
              factor.multiply(byShares.select(0, later), direct, upstream);
            }
            Cell.Step step = step(time);
            Cell.Slopes slopes =
                new Cell.Slopes(
                    upstream, carry, byInputs.select(0, time), byShares.select(0, time));
            if (!backend.fused().cellGradient(cell, step, slopes)) {
              new ComposedCell(backend, cell, step).backward(slopes);
            }
          });
    }
    byGates = byShares;
    return TENSORS.tensor(byInputs);
  }
}
