package kindling.spark.train.internal.exchange;

import static kindling.nn.Layers.linear;
import static org.junit.jupiter.api.Assertions.assertEquals;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.spark.train.internal.protocol.WeightChunks;
import kindling.spark.train.internal.protocol.WorkerRequest;
import org.junit.jupiter.api.Test;

class WeightServerTest {
  @Test
  void repliesWaitForTheBudgetButNotForAnExecutorThatHasStopped() {
    Network network = Network.of(0, linear(1, 1, false));
    WeightServer server = new WeightServer(200);
    List<Long> answered = new ArrayList<>();
    for (long executor = 0; executor < 5; executor++) {
      long who = executor;
      server.request(
          new WorkerRequest.FetchWeights(1, who, 0, 0),
          WeightChunks.of(NetworkAccess.NETWORKS.plan(network), 100),
          NetworkAccess.NETWORKS.values(network),
          reply -> answered.add(who));
    }
    assertEquals(2 * Float.BYTES, server.answerDue(0));
    assertEquals(List.of(0L, 1L), answered);
    server.received(1, 1);
    server.answerDue(1);
    assertEquals(List.of(0L, 1L, 2L), answered);
    server.answerDue(TimeUnit.MINUTES.toNanos(1));
    assertEquals(5, answered.size());
  }
}
