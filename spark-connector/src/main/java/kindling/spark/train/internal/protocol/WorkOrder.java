package kindling.spark.train.internal.protocol;

import java.util.List;

/**
 * One worker's part in an attempt at a step or a validation.
 *
 * <p>A step's shards are divided into subtrees, each of which one executor adds up and sends. Every
 * chunk of every subtree has a ticket, numbered by chunk and then by subtree, and may be sent once
 * the driver has granted that ticket. In a validation each shard has one ticket.
 *
 * @param ticketLimit tickets below it are granted already
 * @param subtreeCount how many subtrees all executors send
 * @param toSend the subtrees that the worker's executor sends, indexed among those of all
 *     executors. In a validation, they are the worker's own shards.
 * @param toCompute the smaller subtrees that this worker computes in a step, each with the index in
 *     {@code toSend} of the one that contains it
 */
public record WorkOrder(
    Header header,
    long ticketLimit,
    int subtreeCount,
    List<Subtree> toSend,
    List<Subtree> toCompute) {
  /** The version of weights that have never arrived. */
  public static final long NO_VERSION = -1;

  /** What the workers compute. */
  public enum Task {
    STEP,
    VALIDATION,
    /** The outputs of each shard in {@code toCompute}, for a loss over the whole batch. */
    OUTPUTS,
    /** A step that goes backward from that loss, whose gradient the driver has. */
    STEP_FROM_UPSTREAM
  }

  /**
   * What all orders of one attempt have in common.
   *
   * @param attempt counts from one over the whole fit
   * @param version changes whenever a weight that is not frozen does
   * @param frozenVersion changes whenever a frozen weight does
   * @param factors what a step multiplies each term of the loss by; none in a validation
   */
  public record Header(
      long attempt, Task task, long step, long version, long frozenVersion, List<Double> factors) {
    public boolean validation() {
      return task == Task.VALIDATION;
    }
  }

  public long attempt() {
    return header.attempt();
  }

  public long step() {
    return header.step();
  }

  public long ticket(int chunk, Subtree sent) {
    return (long) chunk * subtreeCount + sent.index();
  }
}
