package kindling.tensor.table;

import static kindling.tensor.table.Input.normal;
import static kindling.tensor.table.Op.op;

import java.util.List;

final class ElementwiseRows {
  private ElementwiseRows() {}

  static List<Op> all() {
    return List.of(
        op("mul", "a * b", x -> x[0].mul(x[1]), normal(3, 5), normal(5)).pointwise(),
        op("tanh", "a.tanh()", x -> x[0].tanh(), normal(3, 5)).pointwise());
  }
}
