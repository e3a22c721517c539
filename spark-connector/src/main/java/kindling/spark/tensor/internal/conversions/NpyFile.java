package kindling.spark.tensor.internal.conversions;

import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;
import static kindling.spark.tensor.internal.operations.TensorParts.lineageOf;

import java.io.IOException;
import java.util.List;
import kindling.Device;
import kindling.KindlingException;
import kindling.io.internal.NpyHeader;
import kindling.spark.io.internal.SparkPath;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.files.NpyArray;
import kindling.spark.tensor.internal.files.NpyDraft;
import kindling.spark.tensor.internal.files.SharedPath;
import kindling.spark.tensor.internal.grid.Grid;
import kindling.spark.tensor.internal.lineage.Replay;
import kindling.spark.tensor.internal.operations.BlockTasks;
import kindling.spark.tensor.internal.operations.KeyedBlocks;
import org.apache.spark.sql.SparkSession;

/** A distributed tensor as one npy file. */
public final class NpyFile {
  private NpyFile() {}

  public static DistributedTensor load(SparkSession spark, String given, long[] blockShape) {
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

  public static void save(DistributedTensor tensor, String given) {
    byte[] header = NpyHeader.encode(tensor.dtype(), tensor.shape(), given);
    DistributedTensor x = gridOf(tensor).isConsecutive() ? tensor : tensor.rechunk();
    try (NpyDraft draft =
        NpyDraft.begin(x.sparkSession(), SparkPath.of(given, x.sparkSession()), header)) {
      Replay.run(
          "saveNpy",
          List.of(lineageOf(x)),
          built -> {
            draft.write(KeyedBlocks.of(built.get(0)), gridOf(x));
            return draft;
          });
      draft.publish(x.numel() * x.dtype().bytes());
    } catch (IOException e) {
      throw new KindlingException("cannot save to " + given + ": " + e, e);
    }
  }
}
