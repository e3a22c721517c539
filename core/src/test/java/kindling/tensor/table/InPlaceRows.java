package kindling.tensor.table;

import java.util.List;

final class InPlaceRows {
  private InPlaceRows() {}

  static List<Op> all() {
    return List.of();
  }
}
