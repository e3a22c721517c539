package kindling.nn.internal.layers;

import static kindling.backend.Binary.ADD;
import static kindling.backend.Binary.MUL;
import static kindling.backend.Binary.SIGMOID_GRADIENT;
import static kindling.backend.Binary.SUB;
import static kindling.backend.Binary.TANH_GRADIENT;

import kindling.backend.Backend;
import kindling.backend.Binary;
import kindling.backend.Cell;
import kindling.backend.Strided;
import kindling.backend.Unary;

/**
 * One recurrent step and its gradient, composed of element-wise kernels, for a backend that has no
 * fused cell. It allocates nothing.
 */
record ComposedCell(Backend kernels, Cell cell, Cell.Step step) {
  /** {@code input} is the input's share of each gate. */
  void forward(Strided input) {
    switch (cell) {
      case LSTM -> lstm(input);
      case GRU -> gru(input);
      case TANH, RELU -> {
        kernels.map(ADD, step.gates(), input, step.gates());
        kernels.map(cell == Cell.TANH ? Unary.TANH : Unary.RELU, step.gates(), step.nextState());
        clearPadding(step.nextState());
      }
    }
  }

  void backward(Cell.Slopes slopes) {
    switch (cell) {
      case LSTM -> lstmGradient(slopes);
      case GRU -> gruGradient(slopes);
      case TANH, RELU -> {
        clearPadding(slopes.upstream());
        Binary slope = cell == Cell.TANH ? TANH_GRADIENT : Binary.GATE;
        kernels.map(slope, slopes.upstream(), step.nextState(), slopes.byGates());
      }
    }
  }

  private void lstm(Strided input) {
    Strided state = step.nextState();
    Strided memory = step.nextMemory();
    kernels.map(ADD, step.gates(), input, step.gates());
    kernels.map(Unary.SIGMOID, firstTwo(step.gates()), firstTwo(step.gates()));
    kernels.map(Unary.TANH, gate(2), gate(2));
    kernels.map(Unary.SIGMOID, gate(3), gate(3));
    kernels.map(MUL, gate(0), gate(2), state);
    kernels.map(MUL, gate(1), step.memory(), memory);
    kernels.map(ADD, memory, state, memory);
    clearPadding(memory);
    kernels.map(Unary.TANH, memory, state);
    kernels.map(MUL, state, gate(3), state);
  }

  private void lstmGradient(Cell.Slopes slopes) {
    Strided upstream = slopes.upstream();
    Strided byMemory = slopes.carry();
    Strided out = slopes.byGates();
    // Use the first gate's part of the output as scratch space until its gradient is written.
    Strided squashed = part(out, 0);
    kernels.map(Unary.TANH, step.nextMemory(), squashed);
    kernels.map(MUL, upstream, squashed, part(out, 3));
    kernels.map(MUL, upstream, gate(3), upstream);
    kernels.map(TANH_GRADIENT, upstream, squashed, upstream);
    kernels.map(ADD, byMemory, upstream, byMemory);
    clearPadding(byMemory);
    kernels.map(MUL, byMemory, gate(2), part(out, 0));
    kernels.map(MUL, byMemory, step.memory(), part(out, 1));
    kernels.map(MUL, byMemory, gate(0), part(out, 2));
    kernels.map(SIGMOID_GRADIENT, firstTwo(out), firstTwo(step.gates()), firstTwo(out));
    kernels.map(TANH_GRADIENT, part(out, 2), gate(2), part(out, 2));
    kernels.map(SIGMOID_GRADIENT, part(out, 3), gate(3), part(out, 3));
    kernels.map(MUL, byMemory, gate(1), byMemory);
  }

  private void gru(Strided input) {
    Strided state = step.nextState();
    Strided candidate = step.nextMemory();
    Strided both = firstTwo(step.gates());
    kernels.map(ADD, both, firstTwo(input), both);
    kernels.map(Unary.SIGMOID, both, both);
    kernels.map(MUL, gate(0), gate(2), candidate);
    kernels.map(ADD, candidate, part(input, 2), candidate);
    kernels.map(Unary.TANH, candidate, candidate);
    kernels.map(SUB, step.state(), candidate, state);
    kernels.map(MUL, state, gate(1), state);
    kernels.map(ADD, state, candidate, state);
    clearPadding(state);
  }

  private void gruGradient(Cell.Slopes slopes) {
    Strided upstream = slopes.upstream();
    Strided out = slopes.byInput();
    Strided byCandidate = part(out, 2);
    kernels.map(ADD, upstream, slopes.carry(), upstream);
    clearPadding(upstream);
    kernels.map(MUL, upstream, gate(1), slopes.carry());
    kernels.map(SUB, upstream, slopes.carry(), byCandidate);
    kernels.map(TANH_GRADIENT, byCandidate, step.nextMemory(), byCandidate);
    kernels.map(MUL, byCandidate, gate(2), part(out, 0));
    kernels.map(SUB, step.state(), step.nextMemory(), part(out, 1));
    kernels.map(MUL, part(out, 1), upstream, part(out, 1));
    kernels.map(SIGMOID_GRADIENT, firstTwo(out), firstTwo(step.gates()), firstTwo(out));
    kernels.copy(firstTwo(out), firstTwo(slopes.byGates()));
    kernels.map(MUL, byCandidate, gate(0), part(slopes.byGates(), 2));
  }

  private void clearPadding(Strided rows) {
    Strided live = step.live();
    if (live != null) {
      kernels.map(Binary.GATE, rows, live.expand(rows.layout().shape()), rows);
    }
  }

  private Strided gate(int index) {
    return part(step.gates(), index);
  }

  private Strided part(Strided gates, int index) {
    long hidden = step.state().size(1);
    return gates.slice(1, index * hidden, hidden, 1);
  }

  private Strided firstTwo(Strided gates) {
    return gates.slice(1, 0, 2 * step.state().size(1), 1);
  }
}
