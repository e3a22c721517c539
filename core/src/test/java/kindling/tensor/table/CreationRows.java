package kindling.tensor.table;

import java.util.List;

final class CreationRows {
  private CreationRows() {}

  static List<Op> all() {
    return List.of();
  }
}
