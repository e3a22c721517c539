package kindling.spark.train.internal.exchange;

import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.IntUnaryOperator;
import kindling.spark.train.internal.protocol.Roster;
import kindling.spark.train.internal.protocol.Subtree;

/**
 * Which executor does what with a chunk, where executors exchange among themselves.
 *
 * <p>Each node of the fixed tree of additions has a site: the site of one of its two children, to
 * which the other child sends its sum. So each subtree's executor sends a chunk once, and the
 * root's site, which owns the chunk, sends it to the driver. The sites take turns from chunk to
 * chunk, so each executor also receives about one whole gradient. Weights take the same kind of way
 * downward.
 */
public final class PeerTree {
  /** Stands for the driver, among ranks. */
  public static final int DRIVER = -1;

  private PeerTree() {}

  /** The rank that adds a chunk at the node of the shards from {@code start} up to {@code end}. */
  public static int site(Roster roster, int start, int end, int chunk) {
    List<Subtree> leaves = roster.subtrees();
    return leaves.get(site(shard -> leafOf(leaves, shard), start, end, chunk)).index();
  }

  /** The rank from which an executor gets a chunk of the weights. */
  public static int source(int rank, int ranks, int chunk) {
    int above = DRIVER;
    for (int start = 0, end = ranks; ; ) {
      int site = site(leaf -> leaf, start, end, chunk);
      if (site == rank) {
        return above;
      }
      above = site;
      if (rank < middle(start, end)) {
        end = middle(start, end);
      } else {
        start = middle(start, end);
      }
    }
  }

  /** Goes down to a leaf, to each side as often as that side has leaves. */
  private static int site(IntUnaryOperator leafOf, int start, int end, int chunk) {
    int first = leafOf.applyAsInt(start);
    int leaves = leafOf.applyAsInt(end - 1) - first + 1;
    if (leaves == 1) {
      return first;
    }
    int middle = middle(start, end);
    return chunk % leaves < leafOf.applyAsInt(middle) - first
        ? site(leafOf, start, middle, chunk)
        : site(leafOf, middle, end, chunk);
  }

  private static int middle(int start, int end) {
    return start + Integer.highestOneBit(end - start - 1);
  }

  private static int leafOf(List<Subtree> leaves, int shard) {
    int found =
        Collections.binarySearch(
            leaves, new Subtree(0, shard, shard), Comparator.comparingInt(Subtree::start));
    return found >= 0 ? found : -found - 2;
  }
}
