package kindling.tensor;

import java.util.Comparator;
import java.util.List;
import java.util.stream.IntStream;
import kindling.Layout;

/** Whether layouts reach one place in storage more than once. */
final class Overlap {
  private Overlap() {}

  /** True for an expanded view: each stride must step over all that the smaller ones reach. */
  static boolean withItself(Layout layout) {
    if (layout.isContiguous()) {
      return false;
    }
    List<Integer> axes =
        IntStream.range(0, layout.rank())
            .filter(axis -> layout.size(axis) > 1)
            .boxed()
            .sorted(Comparator.comparingLong(axis -> Math.abs(layout.stride(axis))))
            .toList();
    long reach = 0;
    for (int axis : axes) {
      long stride = Math.abs(layout.stride(axis));
      if (stride <= reach) {
        return true;
      }
      reach += stride * (layout.size(axis) - 1);
    }
    return false;
  }
}
