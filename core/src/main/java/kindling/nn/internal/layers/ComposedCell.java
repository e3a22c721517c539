package kindling.nn.internal.layers;

import kindling.backend.Backend;
import kindling.backend.Binary;
import kindling.backend.Cell;
import kindling.backend.CellFormulas;
import kindling.backend.Strided;
import kindling.backend.Unary;

/** A cell that is composed of element-wise kernels over all rows, where there is no fused one. */
final class ComposedCell extends CellFormulas<Strided> {
  private final Backend kernels;
  private final Cell.Step step;

  ComposedCell(Backend kernels, Cell cell, Cell.Step step) {
    super(cell, step);
    this.kernels = kernels;
    this.step = step;
  }

  @Override
  protected Strided view(Strided rows) {
    return rows;
  }

  @Override
  protected Strided part(Strided gates, int first, int count) {
    long hidden = step.state().size(1);
    return gates.slice(1, first * hidden, count * hidden, 1);
  }

  @Override
  protected void map(Unary function, Strided x, Strided out) {
    kernels.map(function, x, out);
  }

  @Override
  protected void map(Binary function, Strided a, Strided b, Strided out) {
    kernels.map(function, a, b, out);
  }

  @Override
  protected void copy(Strided x, Strided out) {
    kernels.copy(x, out);
  }

  @Override
  protected void clearPadding(Strided rows) {
    Strided live = step.live();
    if (live != null) {
      kernels.map(Binary.GATE, rows, live.expand(rows.layout().shape()), rows);
    }
  }
}
