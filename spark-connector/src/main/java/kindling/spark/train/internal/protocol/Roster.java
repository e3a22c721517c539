package kindling.spark.train.internal.protocol;

import java.util.List;

/**
 * The executors that exchange among themselves in an attempt. An executor's rank is its place here.
 *
 * @param subtrees those that the executors have whole in a step, in order, each with its executor's
 *     rank as its index
 */
public record Roster(List<PortAddress> ports, List<Subtree> subtrees) {}
