package kindling.tensor;

import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;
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

  /**
   * Whether some place is in both. With every stride made positive, and the second layout walked
   * backward, that asks for bounded coordinates whose steps add up to one distance.
   */
  static boolean between(Layout a, Layout b) {
    if (a.count() == 0 || b.count() == 0) {
      return false;
    }
    TreeMap<Long, Long> steps = new TreeMap<>();

    for (Layout layout : List.of(a, b)) {
      for (int axis = 0; axis < layout.rank(); axis++) {
        if (layout.stride(axis) != 0 && layout.size(axis) > 1) {
          steps.merge(Math.abs(layout.stride(axis)), layout.size(axis) - 1, Long::sum);
        }
      }
    }
    return reaches(steps, (b.offset() + reach(b, 1)) - (a.offset() + reach(a, -1)));
  }

  /** How far from its offset a layout goes upward, or with -1 downward. */
  private static long reach(Layout layout, int direction) {
    return IntStream.range(0, layout.rank())
        .filter(axis -> Long.signum(layout.stride(axis)) == direction)
        .mapToLong(axis -> layout.stride(axis) * (layout.size(axis) - 1))
        .sum();
  }

  /**
   * {@code steps} says how often each stride may be taken. Tries only counts of the largest that
   * the rest can make up for.
   */
  private static boolean reaches(NavigableMap<Long, Long> steps, long distance) {
    if (steps.isEmpty()) {
      return distance == 0;
    }
    if (distance < 0
        || distance % steps.keySet().stream().reduce(Overlap::gcd).orElseThrow() != 0) {
      return false;
    }
    long stride = steps.lastKey();
    NavigableMap<Long, Long> smaller = steps.headMap(stride, false);
    long rest =
        smaller.entrySet().stream().mapToLong(step -> step.getKey() * step.getValue()).sum();
    for (long count = Math.min(steps.lastEntry().getValue(), distance / stride);
        count >= 0 && distance - count * stride <= rest;
        count--) {
      if (reaches(smaller, distance - count * stride)) {
        return true;
      }
    }
    return false;
  }

  private static long gcd(long a, long b) {
    return b == 0 ? a : gcd(b, a % b);
  }
}
