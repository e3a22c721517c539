package kindling.nn.internal.graph;

import java.util.Arrays;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import kindling.Device;
import kindling.nn.NamedTensors;

/**
 * Remembers, for each shape of input, how many rows exceeded a scoring pass's memory budget, so
 * that later calls start with fewer.
 */
final class RowLimits {
  private static final int MOST_SHAPES = 1024;

  private final Map<String, Long> tooMany = new ConcurrentHashMap<>();

  static long halved(long rows) {
    return (rows + 1) / 2;
  }

  /** {@code rows}, halved until it is not known to be too many. */
  long fitting(NamedTensors inputs, Device device, long rows) {
    if (tooMany.isEmpty()) {
      return rows;
    }
    long limit = tooMany.getOrDefault(rowShapes(inputs, device), Long.MAX_VALUE);
    long count = rows;
    while (count > 1 && count >= limit) {
      count = halved(count);
    }
    return count;
  }

  void recordTooMany(NamedTensors rows, Device device) {
    if (tooMany.size() >= MOST_SHAPES) {
      tooMany.clear();
    }
    tooMany.merge(rowShapes(rows, device), rows.rows(), Math::min);
  }

  private static String rowShapes(NamedTensors inputs, Device device) {
    StringBuilder key = new StringBuilder(device.toString());
    inputs
        .asMap()
        .forEach(
            (name, x) ->
                key.append(name)
                    .append(x.dtype())
                    .append(Arrays.toString(Arrays.copyOfRange(x.shape(), 1, x.dim()))));
    return key.toString();
  }
}
