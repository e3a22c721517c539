package kindling.spark.train.internal.protocol;

import java.util.List;
import kindling.train.internal.Batches;
import org.jspecify.annotations.Nullable;

/**
 * One worker's part in an attempt at a step or a validation.
 *
 * <p>A step's shards are divided into subtrees, each of which one executor adds up and sends. Every
 * chunk of every subtree has a ticket, numbered by chunk and then by subtree, and may be sent once
 * the driver has granted that ticket. Among peers, the driver gets just one subtree: the whole. In
 * a validation each shard has one ticket.
 *
 * @param ticketLimit tickets below it are granted already
 * @param subtreeCount how many subtrees the driver gets
 * @param toSend the subtrees that the worker's executor sends, indexed among those of all
 *     executors. In a validation, they are the worker's own shards.
 * @param toCompute the smaller subtrees that this worker computes in a step, each with the index in
 *     {@code toSend} of the one that contains it
 * @param rank the executor's place in the roster, or {@link #STAR}
 * @param newRoster null if it is the last that this worker was given
 */
public record WorkOrder(
    Header header,
    long ticketLimit,
    int subtreeCount,
    List<Subtree> toSend,
    List<Subtree> toCompute,
    int rank,
    @Nullable Roster newRoster) {
  /** The version of weights that have never arrived. */
  public static final long NO_VERSION = -1;

  /** The rank in an attempt in which each executor talks to the driver alone. */
  public static final int STAR = -1;

  /** What the workers compute. */
  public enum Task {
    STEP,
    VALIDATION,
    /** The outputs of each shard in {@code toCompute}, for a loss over the whole batch. */
    OUTPUTS
  }

  /**
   * What all orders of one attempt have in common.
   *
   * @param attempt counts from one over the whole fit
   * @param version changes whenever a weight that is not frozen does
   * @param frozenVersion changes whenever a frozen weight does
   */
  public record Header(long attempt, Task task, Batches batches, long version, long frozenVersion) {
    public boolean validation() {
      return task == Task.VALIDATION;
    }
  }

  public long attempt() {
    return header.attempt();
  }

  /** The first of the batches. */
  public long step() {
    return header.batches().first();
  }

  public boolean amongPeers() {
    return rank != STAR;
  }

  public long ticket(int chunk, Subtree sent) {
    return (long) chunk * subtreeCount + sent.index();
  }
}
