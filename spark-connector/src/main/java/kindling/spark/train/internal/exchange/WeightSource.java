package kindling.spark.train.internal.exchange;

import java.util.List;
import java.util.function.Consumer;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.WorkerRequest.FetchWeights;
import kindling.tensor.Tensor;

/** Hands the weights out to executors, a chunk at a time. */
public interface WeightSource {
  /** Queues a request for a chunk of these weights. */
  void request(FetchWeights request, List<Tensor> weights, Consumer<DriverReply> reply);

  /** Notes that so many more chunks have reached an executor. */
  void received(long executor, int chunks);

  /**
   * Answers the queued requests that there is room for.
   *
   * @return the bytes of weights that it sent
   */
  long answerDue(long nowNanos);

  /** Gives every queued request this reply in place of weights. */
  void abandon(DriverReply reply);
}
