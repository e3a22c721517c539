package kindling.tensor.table;

import static kindling.tensor.table.Input.normal;
import static kindling.tensor.table.Op.op;

import java.util.List;
import kindling.tensor.Tensor;

final class ShapeRows {
  private ShapeRows() {}

  static List<Op> all() {
    return List.of(
        op("permute", "a.permute(2, 0, -2)", x -> x[0].permute(2, 0, -2), normal(2, 3, 5)),
        op("permute", "a.permute(0, 0)", x -> x[0].permute(0, 0), normal(2, 3)).refused(),
        op(
            "stack",
            "torch.stack([a, b], -1)",
            x -> Tensor.stack(List.of(x), -1),
            normal(3, 5),
            normal(3, 5)));
  }
}
