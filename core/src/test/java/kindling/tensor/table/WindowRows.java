package kindling.tensor.table;

import java.util.List;

final class WindowRows {
  private WindowRows() {}

  static List<Op> all() {
    return List.of();
  }
}
