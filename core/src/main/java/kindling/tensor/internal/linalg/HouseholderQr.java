package kindling.tensor.internal.linalg;

import java.util.ArrayList;
import java.util.List;

/**
 * The reduced QR factorization, with Q kept as reflections. It goes from left to right a panel at a
 * time, and halves each panel until a few columns are left.
 */
public final class HouseholderQr {
  /** So few columns are not worth packing for a matrix product. */
  private static final int NARROW = 8;

  private final MatrixView work;

  /** The triangular factor that goes with {@link #reflections}. Its diagonal has any signs. */
  final MatrixView triangle;

  final Reflections reflections;

  /** Factors a copy of {@code a}. */
  public HouseholderQr(MatrixView a) {
    work = a.copy();
    int count = Math.min(a.rows, a.columns);
    triangle = a.zeros(count, a.columns);
    List<ReflectionPanel> panels = new ArrayList<>();
    for (int j = 0; j < count; j += ReflectionPanel.WIDTH) {
      int width = Math.min(ReflectionPanel.WIDTH, count - j);
      ReflectionPanel panel = factor(j, a.zeros(width, width));
      reflectColumns(panel, j, a.columns - j - width);
      panels.add(panel);
    }
    reflections = new Reflections(panels);
  }

  /** Turns as many columns as {@code t} has into a panel, from the diagonal element {@code at}. */
  private ReflectionPanel factor(int at, MatrixView t) {
    MatrixView v = work.from(at, at).firstColumns(t.columns);
    if (t.columns <= NARROW) {
      factorByColumns(at, v, t);
    } else {
      int half = t.columns / 2;
      ReflectionPanel left = factor(at, t.part(0, 0, half, half));
      reflectColumns(left, at, t.columns - half);
      ReflectionPanel right = factor(at + half, t.from(half, half));
      MatrixView overlaps = Overlaps.of(left.v().from(half, 0), right.v());
      t.from(0, half).firstRows(half).addProduct(left.t().times(overlaps), right.t());
    }
    return new ReflectionPanel(v, t);
  }

  private void factorByColumns(int at, MatrixView v, MatrixView t) {
    for (int j = 0; j < v.columns; j++) {
      MatrixView rest = v.from(j, 0);
      MatrixView vector = rest.column(j);
      Reflection reflection = Reflection.of(vector);
      triangle.set(at + j, at + j, reflection.image());
      for (int i = 0; i < j; i++) {
        t.column(j).addScaled(reflection.weight() * vector.dot(rest.column(i)), t.column(i));
      }
      t.set(j, j, reflection.weight());
      for (int i = j + 1; i < v.columns; i++) {
        MatrixView column = rest.column(i);
        column.addScaled(reflection.weight() * vector.dot(column), vector);
        triangle.set(at + j, at + i, column.get(0, 0));
        column.set(0, 0, 0);
      }
    }
  }

  /** Reflects the columns that follow a panel, and moves their finished rows to the triangle. */
  private void reflectColumns(ReflectionPanel panel, int at, int count) {
    int width = panel.v().columns;
    MatrixView columns = work.from(at, at + width).firstColumns(count);
    panel.apply(columns, true);
    triangle.part(at, at + width, width, count).assign(columns.firstRows(width));
    columns.firstRows(width).clear();
  }

  /** Writes R, with a diagonal that is not negative. */
  public void writeR(MatrixView out) {
    out.clear();
    for (int i = 0; i < out.rows; i++) {
      double sign = sign(i);
      for (int j = i; j < out.columns; j++) {
        // Adding zero turns a negative zero into a plain one.
        out.set(i, j, sign * triangle.get(i, j) + 0.0);
      }
    }
  }

  /** Writes the Q that goes with {@link #writeR}. */
  public void writeQ(MatrixView out) {
    out.clear();
    for (int i = 0; i < out.columns; i++) {
      out.set(i, i, sign(i));
    }
    reflections.applyToDiagonal(out);
  }

  private double sign(int i) {
    return triangle.get(i, i) < 0 ? -1 : 1;
  }
}
