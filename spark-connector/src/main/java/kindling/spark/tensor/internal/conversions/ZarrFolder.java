package kindling.spark.tensor.internal.conversions;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;
import static kindling.spark.tensor.internal.operations.TensorParts.lineageOf;

import java.io.IOException;
import java.util.List;
import kindling.Device;
import kindling.KindlingException;
import kindling.io.internal.Json;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.ZarrCompression;
import kindling.spark.tensor.internal.files.SharedPath;
import kindling.spark.tensor.internal.files.ZarrArray;
import kindling.spark.tensor.internal.files.ZarrMetadata;
import kindling.spark.tensor.internal.files.ZarrNode;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Replay;
import kindling.spark.tensor.internal.operations.BlockTasks;
import kindling.spark.tensor.internal.operations.KeyedBlocks;
import kindling.tensor.Tensor;
import org.apache.spark.sql.SparkSession;

/** A distributed tensor as a Zarr array: a file for each chunk, and metadata written last. */
public final class ZarrFolder {
  private ZarrFolder() {}

  public static DistributedTensor load(SparkSession spark, String given) {
    SparkPath folder = SparkPath.of(given, spark);
    ZarrArray array = ZarrMetadata.parse(ZarrNode.readArray(folder));
    Grid grid = array.blocks();
    SharedPath shared = new SharedPath(spark, folder);
    return BlockTasks.generate(
        spark,
        grid,
        array.dtype(),
        Device.CPU,
        (index, device) -> array.read(shared.open(), grid.origin(index), grid.shapeOf(index)));
  }

  public static void save(DistributedTensor x, String given, ZarrCompression compression) {
    String text = ZarrMetadata.text(x.dtype(), gridOf(x), compression, given);
    ZarrArray array = ZarrMetadata.parse(Json.parse(text, given));
    SparkPath folder = SparkPath.of(given, x.sparkSession());
    try {
      ZarrNode.requireNone(folder);
      try (SaveLock lock = SaveLock.take(folder)) {
        // Another save may have finished since the first check.
        ZarrNode.requireNone(folder);
        SharedPath shared = new SharedPath(x.sparkSession(), folder);
        String id = lock.id();
        Replay.run(
            "saveZarr",
            List.of(lineageOf(x)),
            built -> {
              KeyedBlocks.of(built.get(0))
                  .foreach(
                      entry ->
                          write(new SaveLock(shared.open(), id), array, entry._1(), entry._2()));
              return id;
            });
        lock.requireHeld();
        ZarrNode.write(folder, text);
      }
    } catch (IOException e) {
      throw new KindlingException("cannot save to " + folder + ": " + e, e);
    }
  }

  private static void write(SaveLock lock, ZarrArray array, BlockIndex index, Tensor block)
      throws IOException {
    lock.requireHeld();
    array
        .chunkFile(lock.folder(), index)
        .location()
        .replace(
            out -> {
              array.writeChunk(block, out);
              // A task may outlive its save, and must not replace a chunk of the next one.
              lock.requireHeld();
            });
  }
}
