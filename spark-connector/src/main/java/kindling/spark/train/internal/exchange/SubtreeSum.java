package kindling.spark.train.internal.exchange;

import java.util.List;
import kindling.spark.train.internal.protocol.ChunkLayout;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.tensor.Tensor;
import kindling.train.internal.Sums;
import kindling.train.internal.TreeSum;
import org.jspecify.annotations.Nullable;

/** Adds any number of subtrees along the fixed tree, reading each as it comes. */
public final class SubtreeSum implements GradientSum {
  private final int shards;
  private final ChunkLayout chunks;
  private final Sums total;
  private @Nullable TreeSum<List<Tensor>> tree;

  public SubtreeSum(int shards, ChunkLayout chunks, Sums total) {
    this.shards = shards;
    this.chunks = chunks;
    this.total = total;
  }

  @Override
  public boolean add(int chunk, Subtree subtree, Payload sums) {
    if (tree == null || subtree.index() == 0) {
      tree =
          new TreeSum<>(
              shards, SubtreeSum::addInto, part -> part.stream().map(Tensor::copy).toList());
      // All others are added into the leftmost subtree, so that one is put where the total goes.
      List<Tensor> place = chunks.views(chunk, total.tensors());
      sums.copyTo(place);
      tree.addOwned(subtree.start(), subtree.end(), place);
    } else if (sums instanceof Payload.Shared) {
      tree.add(subtree.start(), subtree.end(), sums.tensors());
    } else {
      tree.addOwned(subtree.start(), subtree.end(), sums.tensors());
    }
    return true;
  }

  private static List<Tensor> addInto(List<Tensor> left, List<Tensor> right) {
    new Sums(left).absorb(new Sums(right));
    return left;
  }
}
