package kindling.spark.ml.internal;

import java.util.OptionalInt;
import kindling.nn.Network;
import org.apache.spark.sql.Column;
import org.apache.spark.sql.Dataset;
import org.apache.spark.sql.Row;
import org.apache.spark.sql.catalyst.InternalRow;

/**
 * Finds how many values a network gives for a row. It scores on the driver, since a {@link
 * ScoreFunction} would send the network's sparse tables to an executor that may have no room.
 */
public final class OutputWidth {
  private OutputWidth() {}

  /** Empty if the frame has no rows, or the first one's input is null. */
  public static OptionalInt ofFirstRow(Dataset<?> frame, Network network, Column input) {
    Dataset<Row> first = frame.select(input).limit(1);
    InputBatch batch = InputBatch.of(network, first.schema().fields()[0], () -> {});
    InternalRow[] rows = first.queryExecution().executedPlan().executeCollect();
    if (rows.length == 0 || batch.isNull(rows[0], 0) || !batch.add(rows[0], 0)) {
      return OptionalInt.empty();
    }
    return OptionalInt.of(Math.toIntExact(network.predict(batch.take()).numel()));
  }
}
