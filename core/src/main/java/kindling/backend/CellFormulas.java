package kindling.backend;

import static kindling.backend.Binary.ADD;
import static kindling.backend.Binary.MUL;
import static kindling.backend.Binary.SIGMOID_GRADIENT;
import static kindling.backend.Binary.SUB;
import static kindling.backend.Binary.TANH_GRADIENT;

/**
 * One recurrent step and its gradient, written in element-wise operations on views of type {@code
 * T}. It needs no working space.
 */
public abstract class CellFormulas<T> {
  private final Cell cell;
  private final Cell.Step step;

  protected CellFormulas(Cell cell, Cell.Step step) {
    this.cell = cell;
    this.step = step;
  }

  /** What the operations take of one of the step's operands. */
  protected abstract T view(Strided rows);

  /** So many gates' columns, from the first on. */
  protected abstract T part(T gates, int first, int count);

  protected abstract void map(Unary function, T x, T out);

  protected abstract void map(Binary function, T a, T b, T out);

  protected abstract void copy(T x, T out);

  /** Writes zeros in the rows that are not live. */
  protected abstract void clearPadding(T x);

  /** Takes the input's share of each gate. */
  public final void forward(Strided share) {
    T input = view(share);
    switch (cell) {
      case LSTM -> lstm(input);
      case GRU -> gru(input);
      case TANH, RELU -> {
        T gates = view(step.gates());
        map(ADD, gates, input, gates);
        map(cell == Cell.TANH ? Unary.TANH : Unary.RELU, gates, view(step.nextState()));
        clearPadding(view(step.nextState()));
      }
    }
  }

  public final void backward(Cell.Slopes slopes) {
    switch (cell) {
      case LSTM -> lstmGradient(slopes);
      case GRU -> gruGradient(slopes);
      case TANH, RELU -> {
        clearPadding(view(slopes.upstream()));
        Binary slope = cell == Cell.TANH ? TANH_GRADIENT : Binary.GATE;
        map(slope, view(slopes.upstream()), view(step.nextState()), view(slopes.byGates()));
      }
    }
  }

  private void lstm(T input) {
    T gates = view(step.gates());
    T state = view(step.nextState());
    T memory = view(step.nextMemory());
    map(ADD, gates, input, gates);
    map(Unary.SIGMOID, firstTwo(gates), firstTwo(gates));
    map(Unary.TANH, part(gates, 2), part(gates, 2));
    map(Unary.SIGMOID, part(gates, 3), part(gates, 3));
    map(MUL, part(gates, 0), part(gates, 2), state);
    map(MUL, part(gates, 1), view(step.memory()), memory);
    map(ADD, memory, state, memory);
    clearPadding(memory);
    map(Unary.TANH, memory, state);
    map(MUL, state, part(gates, 3), state);
  }

  private void lstmGradient(Cell.Slopes slopes) {
    T gates = view(step.gates());
    T upstream = view(slopes.upstream());
    T byMemory = view(slopes.carry());
    T out = view(slopes.byGates());
    // Use the first gate's part of the output as scratch space until its gradient is written.
    T squashed = part(out, 0);
    map(Unary.TANH, view(step.nextMemory()), squashed);
    map(MUL, upstream, squashed, part(out, 3));
    map(MUL, upstream, part(gates, 3), upstream);
    map(TANH_GRADIENT, upstream, squashed, upstream);
    map(ADD, byMemory, upstream, byMemory);
    clearPadding(byMemory);
    map(MUL, byMemory, part(gates, 2), part(out, 0));
    map(MUL, byMemory, view(step.memory()), part(out, 1));
    map(MUL, byMemory, part(gates, 0), part(out, 2));
    map(SIGMOID_GRADIENT, firstTwo(out), firstTwo(gates), firstTwo(out));
    map(TANH_GRADIENT, part(out, 2), part(gates, 2), part(out, 2));
    map(SIGMOID_GRADIENT, part(out, 3), part(gates, 3), part(out, 3));
    map(MUL, byMemory, part(gates, 1), byMemory);
  }

  private void gru(T input) {
    T gates = view(step.gates());
    T state = view(step.nextState());
    T candidate = view(step.nextMemory());
    T both = firstTwo(gates);
    map(ADD, both, firstTwo(input), both);
    map(Unary.SIGMOID, both, both);
    map(MUL, part(gates, 0), part(gates, 2), candidate);
    map(ADD, candidate, part(input, 2), candidate);
    map(Unary.TANH, candidate, candidate);
    map(SUB, view(step.state()), candidate, state);
    map(MUL, state, part(gates, 1), state);
    map(ADD, state, candidate, state);
    clearPadding(state);
  }

  private void gruGradient(Cell.Slopes slopes) {
    T gates = view(step.gates());
    T upstream = view(slopes.upstream());
    T out = view(slopes.byInput());
    T byCandidate = part(out, 2);
    map(ADD, upstream, view(slopes.carry()), upstream);
    clearPadding(upstream);
    map(MUL, upstream, part(gates, 1), view(slopes.carry()));
    map(SUB, upstream, view(slopes.carry()), byCandidate);
    map(TANH_GRADIENT, byCandidate, view(step.nextMemory()), byCandidate);
    map(MUL, byCandidate, part(gates, 2), part(out, 0));
    map(SUB, view(step.state()), view(step.nextMemory()), part(out, 1));
    map(MUL, part(out, 1), upstream, part(out, 1));
    map(SIGMOID_GRADIENT, firstTwo(out), firstTwo(gates), firstTwo(out));
    copy(firstTwo(out), firstTwo(view(slopes.byGates())));
    map(MUL, byCandidate, part(gates, 0), part(view(slopes.byGates()), 2));
  }

  private T part(T gates, int index) {
    return part(gates, index, 1);
  }

  private T firstTwo(T gates) {
    return part(gates, 0, 2);
  }
}
