package kindling.spark.train.internal.data;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import kindling.DType;
import kindling.ShapeException;
import kindling.nn.NamedTensors;
import kindling.nn.internal.Plan;
import kindling.spark.internal.rows.RowFormat;
import kindling.spark.tensor.BlockIndex;
import kindling.spark.tensor.DistributedTensor;
import kindling.tensor.Tensor;
import kindling.tensor.internal.RawBytes;
import kindling.train.internal.Finite;
import org.apache.spark.api.java.function.FlatMapFunction;
import scala.Tuple2;

/** A distributed tensor's rows as a {@link RowSource}. */
public final class BlockRows {
  private BlockRows() {}

  /** The features, and then the labels. */
  public static List<RowSource> read(
      DistributedTensor features, DistributedTensor labels, Plan plan) {
    RowSource x = read(NamedTensors.FEATURES, features, plan);
    RowSource y = read(NamedTensors.LABEL, labels, plan);
    if (features.shape()[0] != labels.shape()[0]) {
      throw new ShapeException(
          "features "
              + Arrays.toString(features.shape())
              + " and labels "
              + Arrays.toString(labels.shape())
              + " differ in their number of rows");
    }
    return List.of(x, y);
  }

  private static RowSource read(String input, DistributedTensor given, Plan plan) {
    if (given.dim() == 0) {
      throw new ShapeException(
          "the " + input + " have no dimensions; the first must count the rows");
    }
    DistributedTensor tensor = given.inWholeRows();
    long[] block = tensor.blockShape();
    DType floating = plan.floatingType(input);
    FlatMapFunction<Tuple2<BlockIndex, Tensor>, Object> encode =
        entry -> records(input, entry._2(), entry._1().get(0) * block[0], floating).iterator();
    return new RowSource(
        List.of(new RowFormat.Field(input, input, tensor.dtype())),
        tensor.blocks().flatMap(encode),
        tensor::blocks);
  }

  private static List<Object> records(String input, Tensor block, long firstRow, DType floating) {
    Optional<Finite.Fault> fault = Finite.find(input, block, floating);
    if (fault.isPresent()) {
      return List.of(firstRow + fault.get().row(), fault.get().problem());
    }
    Tensor data = block.contiguous();
    int width = (int) (data.numel() / data.size(0));
    List<Object> records = new ArrayList<>();
    records.add(firstRow);
    records.add(new long[][] {Arrays.copyOfRange(block.shape(), 1, block.dim())});
    for (long row = 0; row < block.size(0); row++) {
      long start = row * width;
      records.add(
          RowFormat.encode(
              Integer.BYTES + (long) width * data.dtype().bytes(),
              out -> RawBytes.put(data, start, width, out.putInt(RowFormat.DENSE))));
    }
    return records;
  }
}
