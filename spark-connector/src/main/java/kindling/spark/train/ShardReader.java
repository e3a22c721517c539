package kindling.spark.train;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.Supplier;
import kindling.nn.NamedTensors;
import kindling.tensor.Tensor;
import kindling.train.internal.Lanes;

/** Streams one shard, a window of rows at a time, and assembles its batches. */
final class ShardReader {
  private final Lanes lanes;
  private final int shard;
  private final List<RowFormat> formats;
  private final Supplier<Iterator<byte[]>> open;
  private final int windowRows;
  private final List<byte[]> records = new ArrayList<>();
  private Iterator<byte[]> stream = Collections.emptyIterator();
  private long window = Long.MAX_VALUE;

  ShardReader(Lanes lanes, int shard, List<RowFormat> formats, Supplier<Iterator<byte[]>> open) {
    this.lanes = lanes;
    this.shard = shard;
    this.formats = formats;
    this.open = open;
    windowRows = Lanes.WINDOW * lanes.width(shard);
  }

  /**
   * Reads up to a step's window. Spark's own errors, such as a lost shuffle file, come from here.
   */
  void moveTo(long step) {
    long wanted = lanes.windowOf(step);
    if (wanted < window) {
      stream = open.get();
      window = -1;
    }
    for (; window < wanted; window++) {
      records.clear();
      // Asking the stream first lets it see its end, and unlock the cached block.
      while (stream.hasNext() && records.size() < (long) windowRows * formats.size()) {
        records.add(stream.next());
      }
    }
  }

  NamedTensors batch(long step) {
    long[] positions = lanes.positions(step, shard);
    Map<String, Tensor> batch = new LinkedHashMap<>();
    byte[][] rows = new byte[positions.length][];
    for (int part = 0; part < formats.size(); part++) {
      for (int i = 0; i < rows.length; i++) {
        rows[i] =
            records.get(
                (int) (lanes.indexInShard(positions[i]) - window * windowRows) * formats.size()
                    + part);
      }
      formats.get(part).decode(rows, batch);
    }
    return NamedTensors.of(batch);
  }
}
