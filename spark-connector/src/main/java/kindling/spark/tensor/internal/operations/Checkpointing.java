package kindling.spark.tensor.internal.operations;

import static kindling.spark.tensor.internal.operations.DistributedAccess.DISTRIBUTED;
import static kindling.spark.tensor.internal.operations.TensorParts.expressionOf;
import static kindling.spark.tensor.internal.operations.TensorParts.gridOf;
import static kindling.spark.tensor.internal.operations.TensorParts.lineageOf;

import java.util.List;
import kindling.KindlingException;
import kindling.spark.tensor.DistributedTensor;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.spark.tensor.internal.lineage.Replay;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaRDD;

/** Writes a tensor to Spark's checkpoint folder, and makes that the start of its expression. */
public final class Checkpointing {
  private Checkpointing() {}

  public static void checkpoint(DistributedTensor x) {
    if (x.sparkSession().sparkContext().getCheckpointDir().isEmpty()) {
      throw new KindlingException(
          "checkpoint: Spark has no checkpoint folder; call sparkContext().setCheckpointDir with one"
              + " that every executor can write to");
    }
    JavaRDD<Tensor> written =
        Replay.run(
            "checkpoint",
            List.of(lineageOf(x)),
            lineages -> {
              JavaRDD<Tensor> blocks = Lineage.storable(lineages.get(0).rdd());
              blocks.checkpoint();
              // Spark writes a checkpoint after the RDD's first job. This one computes nothing.
              blocks.collectPartitions(new int[0]);
              return blocks;
            });
    expressionOf(x).step = Expression.Step.source(gridOf(x), x.dtype(), () -> written);
    DISTRIBUTED.assign(
        x,
        expressionOf(x).lineage.set(new Lineage(expressionOf(x), List.of(), lineageOf(x).level())));
  }
}
