package kindling.backend.cpu;

import static kindling.backend.Binary.ADD;
import static kindling.backend.Binary.MUL;
import static kindling.backend.Binary.SIGMOID_GRADIENT;
import static kindling.backend.Binary.TANH_GRADIENT;
import static kindling.backend.cpu.Domains.FLOAT;

import java.util.Arrays;
import kindling.backend.Cell;
import kindling.backend.Strided;
import kindling.backend.Unary;
import kindling.backend.cpu.threads.Threads;

/** An f32 LSTM cell and its gradient, a row at a time while it is in the first-level cache. */
final class LstmKernels {
  /** About how many times more a hidden unit costs than an addition. */
  private static final long COST = 32;

  private LstmKernels() {}

  static void step(Strided input, Cell.Step step) {
    int n = (int) step.state().size(1);
    Dense<float[]> x = Dense.of(input);
    Dense<float[]> gates = Dense.of(step.gates());
    Dense<float[]> before = Dense.of(step.memory());
    Dense<float[]> memory = Dense.of(step.nextMemory());
    Dense<float[]> state = Dense.of(step.nextState());
    float[] g = gates.values;
    float[] c = memory.values;
    float[] h = state.values;
    Threads.forRanges(
        input.size(0),
        ReduceKernels.rowGrain(COST * n),
        (start, end) -> {
          for (int row = (int) start; row < end; row++) {
            int at = gates.at + 4 * n * row;
            int cAt = memory.at + n * row;
            int hAt = state.at + n * row;
            FLOAT.map(ADD, g, at, x.values, x.at + 4 * n * row, g, at, 4 * n);
            FLOAT.map(Unary.SIGMOID, g, at, g, at, 2 * n);
            FLOAT.map(Unary.TANH, g, at + 2 * n, g, at + 2 * n, n);
            FLOAT.map(Unary.SIGMOID, g, at + 3 * n, g, at + 3 * n, n);
            FLOAT.map(MUL, g, at, g, at + 2 * n, h, hAt, n);
            FLOAT.map(MUL, g, at + n, before.values, before.at + n * row, c, cAt, n);
            FLOAT.map(ADD, c, cAt, h, hAt, c, cAt, n);
            clearPadding(step, row, c, cAt, n);
            FLOAT.map(Unary.TANH, c, cAt, h, hAt, n);
            FLOAT.map(MUL, h, hAt, g, at + 3 * n, h, hAt, n);
          }
        });
  }

  static void gradient(Cell.Step step, Cell.Slopes slopes) {
    int n = (int) step.state().size(1);
    Dense<float[]> gates = Dense.of(step.gates());
    Dense<float[]> before = Dense.of(step.memory());
    Dense<float[]> memory = Dense.of(step.nextMemory());
    Dense<float[]> upstream = Dense.of(slopes.upstream());
    Dense<float[]> carry = Dense.of(slopes.carry());
    Dense<float[]> byGates = Dense.of(slopes.byGates());
    float[] g = gates.values;
    float[] u = upstream.values;
    float[] c = carry.values;
    float[] out = byGates.values;
    Threads.forRanges(
        step.state().size(0),
        ReduceKernels.rowGrain(COST * n),
        (start, end) -> {
          for (int row = (int) start; row < end; row++) {
            int gAt = gates.at + 4 * n * row;
            int uAt = upstream.at + n * row;
            int cAt = carry.at + n * row;
            int at = byGates.at + 4 * n * row;
            // The first gate's place holds the memory's tanh until its own gradient is written.
            FLOAT.map(Unary.TANH, memory.values, memory.at + n * row, out, at, n);
            FLOAT.map(MUL, u, uAt, out, at, out, at + 3 * n, n);
            FLOAT.map(MUL, u, uAt, g, gAt + 3 * n, u, uAt, n);
            FLOAT.map(TANH_GRADIENT, u, uAt, out, at, u, uAt, n);
            FLOAT.map(ADD, c, cAt, u, uAt, c, cAt, n);
            clearPadding(step, row, c, cAt, n);
            FLOAT.map(MUL, c, cAt, g, gAt + 2 * n, out, at, n);
            FLOAT.map(MUL, c, cAt, before.values, before.at + n * row, out, at + n, n);
            FLOAT.map(MUL, c, cAt, g, gAt, out, at + 2 * n, n);
            FLOAT.map(SIGMOID_GRADIENT, out, at, g, gAt, out, at, 2 * n);
            FLOAT.map(TANH_GRADIENT, out, at + 2 * n, g, gAt + 2 * n, out, at + 2 * n, n);
            FLOAT.map(SIGMOID_GRADIENT, out, at + 3 * n, g, gAt + 3 * n, out, at + 3 * n, n);
            FLOAT.map(MUL, c, cAt, g, gAt + n, c, cAt, n);
          }
        });
  }

  private static void clearPadding(Cell.Step step, int row, float[] x, int at, int n) {
    Strided live = step.live();
    if (live != null
        && ((float[]) CpuStorage.array(live))
                [(int) (live.layout().offset() + row * live.layout().stride(0))]
            == 0) {
      Arrays.fill(x, at, at + n, 0);
    }
  }
}
