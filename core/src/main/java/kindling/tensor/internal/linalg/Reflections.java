package kindling.tensor.internal.linalg;

import java.util.ArrayList;
import java.util.List;

/** An orthogonal matrix as a product of panels. Each panel acts on as many last rows as it has. */
record Reflections(List<ReflectionPanel> panels) {
  /** Reflection j has its vector in column j, from the diagonal down and with zeros above. */
  static Reflections of(MatrixView vectors, double[] weights) {
    List<ReflectionPanel> panels = new ArrayList<>();
    for (int j = 0; j < weights.length; j += ReflectionPanel.WIDTH) {
      int width = Math.min(ReflectionPanel.WIDTH, weights.length - j);
      panels.add(ReflectionPanel.of(vectors.from(j, j).firstColumns(width), weights, j));
    }
    return new Reflections(panels);
  }

  /** Multiplies {@code x} from the left, in place. */
  void apply(MatrixView x, boolean transposed) {
    for (int i = 0; i < panels.size(); i++) {
      ReflectionPanel panel = panels.get(transposed ? i : panels.size() - 1 - i);
      panel.apply(x.from(x.rows - panel.v().rows, 0), transposed);
    }
  }

  /** A new product of this matrix, which has {@code rows} rows, and {@code x} with zeros below. */
  MatrixView times(MatrixView x, int rows) {
    MatrixView product = x.zeros(rows, x.columns);
    product.firstRows(x.rows).assign(x);
    apply(product, false);
    return product;
  }

  /** As {@link #apply}, in half the work, for an {@code x} that is zero off its diagonal. */
  void applyToDiagonal(MatrixView x) {
    for (int i = panels.size() - 1; i >= 0; i--) {
      MatrixView v = panels.get(i).v();
      int width = v.columns;
      MatrixView corner = x.from(x.rows - v.rows, x.rows - v.rows);
      MatrixView overlaps = x.zeros(width, corner.columns);
      overlaps.addProduct(v.firstRows(width).t(), corner.firstRows(width));
      overlaps.from(0, width).addProduct(v.from(width, 0).t(), corner.from(width, width));
      corner.addProduct(v, panels.get(i).t().times(overlaps));
    }
  }
}
