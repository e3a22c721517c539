package kindling.train;

import java.util.List;
import kindling.DType;
import kindling.KindlingException;
import kindling.nn.InBatchSoftmax;
import kindling.nn.Loss;
import kindling.tensor.Tensor;

/**
 * Accuracy or top-k beside an in-batch loss: how a row's own item ranks among its shard's items.
 */
record InBatchMetric(InBatchSoftmax loss, ClassMetric metric) implements Metric {
  InBatchMetric {
    if (!metric.isPlainHitRate()) {
      throw new KindlingException(
          metric.name()
              + " needs classes, and the output for inBatchSoftmax is two embeddings; use"
              + " accuracy() or topK(k) with no threshold, ignored index or soft labels, which rank"
              + " each row's own item");
    }
  }

  /** Adapts the metrics to an in-batch loss. For any other loss they are returned unchanged. */
  static List<Metric> beside(Loss loss, List<Metric> metrics) {
    return metrics.stream()
        .map(
            metric ->
                loss instanceof InBatchSoftmax inBatch && metric instanceof ClassMetric classes
                    ? new InBatchMetric(inBatch, classes)
                    : metric)
        .toList();
  }

  @Override
  public String name() {
    return metric.name();
  }

  @Override
  public double[] measure(Tensor output, Tensor target, Tensor weights) {
    long rows = output.size(0);
    Tensor logits = loss.logits(output, target);
    // Add a class that never wins. Otherwise a shard of one row would have one logit, which the
    // metric would read as a binary decision.
    Tensor never = Tensor.fullLike(logits.narrow(1, 0, 1), Double.NEGATIVE_INFINITY);
    Tensor own = Tensor.on(output.device(), DType.I64).arange(rows);
    return metric.measure(Tensor.cat(List.of(logits, never), 1), own, weights);
  }

  @Override
  public double value(double[] state) {
    return metric.value(state);
  }

  @Override
  public boolean higherIsBetter() {
    return true;
  }
}
