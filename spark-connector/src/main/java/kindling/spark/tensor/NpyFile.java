package kindling.spark.tensor;

import java.io.IOException;
import java.util.List;
import kindling.Device;
import kindling.KindlingException;
import kindling.io.internal.NpyHeader;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.tensor.internal.files.NpyArray;
import kindling.spark.tensor.internal.files.NpyDraft;
import kindling.spark.tensor.internal.files.SharedPath;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Replay;
import org.apache.spark.sql.SparkSession;

/** A distributed tensor as one npy file. */
final class NpyFile {
  private NpyFile() {}

  static DistributedTensor load(SparkSession spark, String given, long[] blockShape) {
    SparkPath file = SparkPath.of(given, spark);
    file.refuseIfOnlyLocal("", "this file");
    NpyArray array = NpyArray.open(file);
    Grid grid = array.grid(blockShape);
    SharedPath shared = new SharedPath(spark, file);
    return BlockTasks.generate(
        spark,
        grid,
        array.dtype(),
        Device.CPU,
        (index, device) -> array.read(shared.open(), grid.origin(index), grid.shapeOf(index)));
  }

  static void save(DistributedTensor tensor, String given) {
    byte[] header = NpyHeader.encode(tensor.dtype(), tensor.shape(), given);
    DistributedTensor x = tensor.grid.isConsecutive() ? tensor : tensor.rechunk();
    try (NpyDraft draft = NpyDraft.begin(x.spark, SparkPath.of(given, x.spark), header)) {
      Replay.run(
          "saveNpy",
          List.of(x.lineage),
          built -> {
            draft.write(KeyedBlocks.of(built.get(0)), x.grid);
            return draft;
          });
      draft.publish(x.numel() * x.dtype().bytes());
    } catch (IOException e) {
      throw new KindlingException("cannot save to " + given + ": " + e, e);
    }
  }
}
