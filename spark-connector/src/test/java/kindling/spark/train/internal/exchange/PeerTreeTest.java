package kindling.spark.train.internal.exchange;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import kindling.spark.train.internal.protocol.PortAddress;
import kindling.spark.train.internal.protocol.Roster;
import kindling.spark.train.internal.protocol.Subtree;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PeerTreeTest {
  private static final int CHUNKS = 840;

  /** One shard for each executor. */
  private static Roster roster(int ranks) {
    return new Roster(
        IntStream.range(0, ranks).mapToObj(rank -> new PortAddress("h", rank)).toList(),
        IntStream.range(0, ranks).mapToObj(rank -> new Subtree(rank, rank, rank + 1)).toList());
  }

  /** Counts what each rank receives below a node, and returns the node's site. */
  private static int add(Roster roster, int start, int end, int chunk, int[] received) {
    if (end - start == 1) {
      return start;
    }
    int middle = start + Integer.highestOneBit(end - start - 1);
    List<Integer> halves =
        List.of(
            add(roster, start, middle, chunk, received), add(roster, middle, end, chunk, received));
    int site = PeerTree.site(roster, start, end, chunk);
    assertTrue(halves.contains(site), "a sum is added where one of its halves is");
    received[site]++;
    return site;
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 4, 7, 8, 12, 33, 100})
  void noExecutorReceivesMuchMoreThanOneGradient(int ranks) {
    int[] received = new int[ranks];
    Roster roster = roster(ranks);
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
      assertTrue(add(roster, 0, ranks, chunk, received) < ranks);
    }
    assertTrue(
        Arrays.stream(received).allMatch(chunks -> chunks < 1.25 * CHUNKS),
        Arrays.toString(received));
  }

  @ParameterizedTest
  @ValueSource(ints = {3, 4, 7, 8, 12, 33, 100})
  void theDriverSendsEachChunkOnceAndItReachesAllInFewHops(int ranks) {
    int[] sent = new int[ranks];
    int depth = Integer.SIZE - Integer.numberOfLeadingZeros(ranks - 1);
    for (int chunk = 0; chunk < CHUNKS; chunk++) {
      int fromDriver = 0;
      for (int rank = 0; rank < ranks; rank++) {
        int source = PeerTree.source(rank, ranks, chunk);
        if (source == PeerTree.DRIVER) {
          fromDriver++;
        } else {
          sent[source]++;
        }
        for (int hops = 1; source != PeerTree.DRIVER; hops++) {
          assertTrue(hops <= depth);
          source = PeerTree.source(source, ranks, chunk);
        }
      }
      assertEquals(1, fromDriver);
    }
    assertTrue(
        Arrays.stream(sent).allMatch(chunks -> chunks < 1.25 * CHUNKS), Arrays.toString(sent));
  }
}
