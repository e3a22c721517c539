package kindling.spark.train.internal.protocol;

/** The answer to a {@link WorkerRequest}. A new reply needs a line in {@link MessageCodec}. */
public sealed interface DriverReply {
  /**
   * Compute your part of a step or a validation.
   *
   * @param weights the driver's own tensors for a worker in its JVM; any other worker gets none
   *     here, and fetches them in chunks
   */
  record Work(WorkOrder order, Payload weights) implements DriverReply {}

  record WeightChunk(Payload values) implements DriverReply {}

  /** The first so many of the rows that were asked for. */
  record Rows(int count, Payload values) implements DriverReply {}

  /** Everything with a ticket below {@code ticketLimit} may be sent. */
  record Granted(long ticketLimit) implements DriverReply {}

  /** Acknowledges a request that needs no other answer. */
  record Noted() implements DriverReply {}

  /** There is nothing yet, but the driver is alive. */
  record AskAgain() implements DriverReply {}

  /** The attempt has ended, so drop its work. */
  record Discard() implements DriverReply {}

  /** The last attempt that was discarded, or zero. */
  record Discarded(long attempt) implements DriverReply {}

  /** End the task, and so free its slot. */
  record Stop() implements DriverReply {}
}
