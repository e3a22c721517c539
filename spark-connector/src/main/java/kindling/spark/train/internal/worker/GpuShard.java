package kindling.spark.train.internal.worker;

import java.util.BitSet;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Optional;
import kindling.Device;
import kindling.DeviceException;
import kindling.nn.NamedTensors;
import kindling.spark.tensor.internal.TaskDevice;
import kindling.spark.train.internal.data.ShardReader;
import kindling.tensor.MemoryScope;
import kindling.tensor.Tensor;
import kindling.tensor.internal.TensorMemory;
import kindling.train.internal.Lanes;

/**
 * A shard's rows on a GPU, so that a batch costs only the upload of its row numbers. Each window is
 * uploaded when a step first needs it, so no step waits for the whole shard.
 */
final class GpuShard {
  /** Bounds the heap that decoded rows take on their way: sparse rows become dense. */
  private static final long UPLOAD_BYTES = 8 << 20;

  private final Lanes lanes;
  private final int shard;
  private final Device device;
  private final NamedTensors rows;
  private final BitSet windows = new BitSet();

  private GpuShard(ShardReader reader, Device device, NamedTensors rows) {
    this.lanes = reader.lanes;
    this.shard = reader.shard;
    this.device = device;
    this.rows = rows;
  }

  /**
   * Takes the memory for a shard, if a share of {@code reserve} of the card stays available. Asking
   * the card counts every shard, task and process on it; tasks ask one at a time, so that no two
   * count on the same room. Rows of unequal length stay on the host.
   */
  static synchronized Optional<GpuShard> ifRoom(ShardReader reader, Device device, double reserve) {
    if (reader.pads()) {
      return Optional.empty();
    }
    long count = reader.lanes.rowsOf(reader.shard);
    double bytes = (double) count * reader.rowBytes();
    if (!TaskDevice.hasRoom(device, bytes, reserve)) {
      return Optional.empty();
    }
    try (MemoryScope ignored = MemoryScope.open()) {
      Map<String, Tensor> rows = new LinkedHashMap<>();
      reader.formats.forEach(format -> format.allocate(device, count, rows));
      rows.values().forEach(Tensor::keep);
      return Optional.of(new GpuShard(reader, device, NamedTensors.of(rows)));
    } catch (DeviceException e) {
      // Another process took the room first. Batches can still be uploaded one by one.
      return Optional.empty();
    }
  }

  boolean holds(long step) {
    return windows.get((int) lanes.windowOf(step));
  }

  /** The reader must have moved to the step, unless this {@link #holds} it. */
  NamedTensors batch(long step, ShardReader reader) {
    return select(Tensor.of(numbers(step, reader)).to(device));
  }

  /**
   * The numbers of a step's rows, which are on the card afterwards. The same holds for the reader.
   */
  long[] numbers(long step, ShardReader reader) {
    if (!holds(step)) {
      upload(lanes.windowOf(step), reader);
      windows.set((int) lanes.windowOf(step));
    }
    return reader.numbers(step);
  }

  NamedTensors select(Tensor numbers) {
    return rows.map(tensor -> tensor.indexSelect(0, numbers));
  }

  private void upload(long window, ShardReader reader) {
    long windowRows = (long) Lanes.WINDOW * lanes.width(shard);
    long end = Math.min(rows.rows(), (window + 1) * windowRows);
    long atATime = Math.max(1, UPLOAD_BYTES / Math.max(1, reader.rowBytes()));
    for (long start = window * windowRows; start < end; start += atATime) {
      long count = Math.min(atATime, end - start);
      try (MemoryScope ignored = MemoryScope.open()) {
        NamedTensors host = reader.rows(start, count);
        for (String name : host.names()) {
          TensorMemory.upload(host.get(name), rows.get(name).narrow(0, start, count));
        }
      }
    }
  }

  void release() {
    rows.asMap().values().forEach(TensorMemory::release);
  }
}
