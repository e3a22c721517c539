package kindling.spark.tensor;

import java.util.List;
import kindling.KindlingException;
import kindling.spark.tensor.internal.lineage.Expression;
import kindling.spark.tensor.internal.lineage.Lineage;
import kindling.spark.tensor.internal.lineage.Replay;
import kindling.tensor.Tensor;
import org.apache.spark.api.java.JavaRDD;

/** Writes a tensor to Spark's checkpoint folder, and makes that the start of its expression. */
final class Checkpointing {
  private Checkpointing() {}

  static void checkpoint(DistributedTensor x) {
    if (x.spark.sparkContext().getCheckpointDir().isEmpty()) {
      throw new KindlingException(
          "checkpoint: Spark has no checkpoint folder; call sparkContext().setCheckpointDir with one"
              + " that every executor can write to");
    }
    JavaRDD<Tensor> written =
        Replay.run(
            "checkpoint",
            List.of(x.lineage),
            lineages -> {
              JavaRDD<Tensor> blocks = Lineage.storable(lineages.get(0).rdd());
              blocks.checkpoint();
              // Spark writes a checkpoint after the RDD's first job. This one computes nothing.
              blocks.collectPartitions(new int[0]);
              return blocks;
            });
    x.expression.step = Expression.Step.source(x.grid, x.dtype(), () -> written);
    x.lineage = x.expression.lineage.set(new Lineage(x.expression, List.of(), x.lineage.level()));
  }
}
