package kindling.spark.train.internal.protocol;

/**
 * The shards from {@code start} up to {@code end}, which form a subtree of the fixed tree along
 * which a step's gradients are added. In a validation it is one shard.
 *
 * @param index see {@link WorkOrder}
 */
public record Subtree(int index, int start, int end) {}
