package kindling.spark.train.internal.protocol;

import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a worker asks of the driver, or of another executor. Each request gets one {@link
 * DriverReply}; any of them may get {@link DriverReply.Stop}. A new request needs a line in {@link
 * MessageCodec}.
 */
public sealed interface WorkerRequest {
  /** Belongs to one attempt, and gets {@link DriverReply.Discard} once that attempt has ended. */
  sealed interface InAttempt extends WorkerRequest {
    long attempt();
  }

  /**
   * Asks for work. Gets {@link DriverReply.Work} or {@link DriverReply.AskAgain}.
   *
   * @param port where other executors can call this one, if anywhere
   */
  record Ready(long executor, @Nullable PortAddress port) implements WorkerRequest {}

  /**
   * Shows that the executor runs. Gets {@link DriverReply.Discarded} after a while, or as soon as
   * an attempt is discarded.
   *
   * @param awaitsPeers whether the worker is waiting for weights from other executors
   * @param peerChunks how many chunks the executor has got from others
   */
  record StandBy(long executor, boolean awaitsPeers, long peerChunks) implements WorkerRequest {}

  /**
   * Sends another executor a chunk of the sums of the shards from {@code start} up to {@code end}.
   * Gets {@link DriverReply.Noted}.
   */
  record PushPartial(long attempt, int chunk, int start, int end, WorkerTimes times, Payload sums)
      implements InAttempt {}

  /** Says that a call to another executor has failed. Gets {@link DriverReply.Discard}. */
  record ReportUnreachable(long attempt, String cause) implements InAttempt {}

  /**
   * Asks the driver or another executor for a chunk of the weights. Gets {@link
   * DriverReply.WeightChunk}.
   *
   * @param received how many chunks have reached the executor since it last said so
   */
  record FetchWeights(long attempt, long executor, int received, int chunk) implements InAttempt {}

  /** Reports received chunks when there is none left to ask for. Gets {@link DriverReply.Noted}. */
  record WeightsReceived(long executor, int received) implements WorkerRequest {}

  /**
   * Waits until this ticket is granted. Gets {@link DriverReply.Granted} or {@link
   * DriverReply.AskAgain}.
   */
  record AwaitTicket(long attempt, long ticket) implements InAttempt {}

  /**
   * Sends one chunk of a subtree's summed gradients. Gets {@link DriverReply.Granted} once the
   * driver has finished reading it.
   *
   * @param times of the subtree's workers, on its last chunk; on others, {@link WorkerTimes#NONE}
   */
  record PushGradients(long attempt, long ticket, WorkerTimes times, Payload sums)
      implements InAttempt {}

  /** Asks for rows of a sparse table. Gets {@link DriverReply.Rows}. */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record FetchRows(long attempt, int table, long[] ids) implements InAttempt {}

  /**
   * Sends sparse rows of the shards from {@code start} up to {@code end}: in a step before their
   * last chunk of gradients. Gets {@link DriverReply.Granted}.
   *
   * @param last whether these shards have no more
   * @param rows for each of the tables, some ids and then their values
   */
  record PushRows(
      long attempt, int start, int end, boolean last, List<Integer> tables, Payload rows)
      implements InAttempt {}

  /**
   * Sends a run of one validation shard's {@link FlatMeasures}. Gets {@link DriverReply.Granted}.
   *
   * @param offset where these values begin among the shard's
   * @param length how many values the shard has in all
   */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record PushMeasures(long attempt, long ticket, int offset, int length, double[] values)
      implements InAttempt {}

  /** Says that a long validation is making progress. Gets {@link DriverReply.Granted}. */
  record Heartbeat(long attempt) implements InAttempt {}

  /**
   * Reports a serialized error from a layer, the loss or a metric, which ends the fit; or the loss
   * of the worker's GPU, which may not. Gets {@link DriverReply.Discard}.
   */
  @SuppressWarnings("ArrayRecordComponent") // Never compared.
  record ReportError(long attempt, byte[] error) implements InAttempt {}

  /**
   * Says that the driver left this worker idle. Gets {@link DriverReply.Stop}, as do all workers of
   * its job, which then free their slots.
   */
  record Leave() implements WorkerRequest {}
}
