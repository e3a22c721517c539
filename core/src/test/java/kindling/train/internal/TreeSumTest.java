package kindling.train.internal;

import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.function.BiFunction;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class TreeSumTest {
  private static String sum(List<Integer> bounds, BiFunction<Integer, Integer, String> subtree) {
    TreeSum<String> tree =
        new TreeSum<>(bounds.get(bounds.size() - 1), (a, b) -> "(" + a + " " + b + ")", a -> a);
    for (int i = 1; i < bounds.size(); i++) {
      tree.add(bounds.get(i - 1), bounds.get(i), subtree.apply(bounds.get(i - 1), bounds.get(i)));
    }
    return tree.total();
  }

  private static String leafByLeaf(int start, int end) {
    return sum(IntStream.rangeClosed(start, end).boxed().toList(), (leaf, next) -> leaf.toString());
  }

  @Test
  void shardsAreAddedInPairs() {
    assertEquals("(((0 1) (2 3)) ((4 5) 6))", leafByLeaf(0, 7));
  }

  @Test
  void theTreeIsTheSameHoweverShardsAreDealt() {
    Random random = new Random(1);
    for (int trial = 0; trial < 2000; trial++) {
      int shards = 1 + random.nextInt(40);
      List<Integer> bounds = new ArrayList<>(List.of(0));
      for (int start = 0; start < shards; ) {
        start = TreeSum.subtreeEnd(start, start + 1 + random.nextInt(shards - start), shards);
        bounds.add(start);
      }
      assertEquals(leafByLeaf(0, shards), sum(bounds, TreeSumTest::leafByLeaf), bounds::toString);
    }
  }
}
