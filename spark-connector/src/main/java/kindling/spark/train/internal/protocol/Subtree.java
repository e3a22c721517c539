package kindling.spark.train.internal.protocol;

/**
 * The shards from {@code start} up to {@code end}, which form a subtree of the fixed tree along
 * which a step's gradients are added. In a validation it is one shard.
 *
 * @param index its place among the subtrees that all executors send; in {@link
 *     WorkOrder#toCompute}, the place in {@link WorkOrder#toSend} of the subtree that contains it
 */
public record Subtree(int index, int start, int end) {}
