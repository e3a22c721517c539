package kindling.tensor.table;

import java.util.List;

final class ReductionRows {
  private ReductionRows() {}

  static List<Op> all() {
    return List.of();
  }
}
