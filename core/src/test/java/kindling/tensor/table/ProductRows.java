package kindling.tensor.table;

import java.util.List;

final class ProductRows {
  private ProductRows() {}

  static List<Op> all() {
    return List.of();
  }
}
