package kindling.spark.train.internal.data;

import java.util.stream.IntStream;

/** The ranges of shards that the layout caches together, and that a step gives to one worker. */
public final class ShardRanges {
  private ShardRanges() {}

  /** One of {@code parts} ranges, whose lengths differ by one at most. */
  public static IntStream of(int part, int parts, int shards) {
    return IntStream.range(
        (int) ((long) part * shards / parts), (int) ((part + 1L) * shards / parts));
  }
}
