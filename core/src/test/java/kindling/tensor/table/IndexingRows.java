package kindling.tensor.table;

import java.util.List;

final class IndexingRows {
  private IndexingRows() {}

  static List<Op> all() {
    return List.of();
  }
}
