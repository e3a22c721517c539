package kindling.backend.cpu;

import static kindling.backend.cpu.Domains.FLOAT;

import java.util.Arrays;
import java.util.function.Consumer;
import kindling.backend.Binary;
import kindling.backend.Cell;
import kindling.backend.CellFormulas;
import kindling.backend.Strided;
import kindling.backend.Unary;
import kindling.backend.cpu.threads.Threads;
import kindling.internal.OutOfLine;

/** An f32 recurrent cell and its gradient, a row at a time while it is in the first-level cache. */
final class CellKernels extends CellFormulas<CellKernels.Run> {
  /** About how many times more a hidden unit costs than an addition. */
  private static final long COST = 32;

  /** Some neighbouring elements of a row. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record Run(float[] values, int at, int length) {}

  private final Cell.Step step;
  private final int hidden;
  private long row;

  private CellKernels(Cell cell, Cell.Step step) {
    super(cell, step);
    this.step = step;
    hidden = (int) step.state().size(1);
  }

  static void forEachRow(Cell cell, Cell.Step step, Consumer<CellKernels> work) {
    Threads.forRanges(
        step.state().size(0),
        ReduceKernels.rowGrain(COST * step.state().size(1)),
        (start, end) -> {
          CellKernels kernels = new CellKernels(cell, step);
          for (kernels.row = start; kernels.row < end; kernels.row++) {
            OutOfLine.run(() -> work.accept(kernels));
          }
        });
  }

  @Override
  protected Run view(Strided rows) {
    int at = (int) (rows.layout().offset() + row * rows.layout().stride(0));
    return new Run((float[]) CpuStorage.array(rows), at, (int) rows.size(1));
  }

  @Override
  protected Run part(Run gates, int first, int count) {
    return new Run(gates.values, gates.at + first * hidden, count * hidden);
  }

  @Override
  protected void map(Unary function, Run x, Run out) {
    FLOAT.map(function, x.values, x.at, out.values, out.at, out.length);
  }

  @Override
  protected void map(Binary function, Run a, Run b, Run out) {
    FLOAT.map(function, a.values, a.at, b.values, b.at, out.values, out.at, out.length);
  }

  @Override
  protected void copy(Run x, Run out) {
    System.arraycopy(x.values, x.at, out.values, out.at, out.length);
  }

  @Override
  protected void clearPadding(Run x) {
    Strided flags = step.live();
    Run live = flags == null ? null : view(flags);
    if (live != null && live.values[live.at] == 0) {
      Arrays.fill(x.values, x.at, x.at + x.length, 0);
    }
  }
}
