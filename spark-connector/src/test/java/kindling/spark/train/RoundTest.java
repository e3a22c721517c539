package kindling.spark.train;

import static kindling.nn.Layers.linear;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import kindling.nn.Network;
import kindling.nn.internal.Networks;
import kindling.nn.internal.Plan;
import kindling.spark.train.Exchange.Request;
import kindling.tensor.Tensor;
import kindling.train.internal.Sums;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class RoundTest {
  private final Plan plan = Networks.BRIDGE.plan(Network.of(0, linear(1, 1, false)));
  private final Sums total = Sums.allocate(plan);
  private final List<String> answers = new ArrayList<>();

  private Request request(long worker, Message message) {
    return new Request(worker, 1, true, message, answer -> answers.add(worker + " " + answer.kind));
  }

  private Request push(long worker, float gradient) {
    return request(
        worker,
        new Message(
            Message.Kind.PUSH,
            List.of(Tensor.of(new float[] {gradient}), Tensor.of(new double[] {1, 1}))));
  }

  @ParameterizedTest
  @ValueSource(strings = {"012", "021", "102", "120", "201", "210"})
  void theSumDoesNotDependOnArrival(String arrival) {
    float[] gradients = {1e8f, 1, -1e8f};
    Round round =
        new Round(
            new Attempt.Heading(1, 0, 0, 0),
            new Deal(new long[] {0, 1, 2}, new long[] {0, 1, 2}),
            Chunks.ofTrained(plan, 100),
            300,
            total,
            false);
    arrival
        .chars()
        .map(digit -> digit - '0')
        .forEach(shard -> round.push(shard, push(shard, gradients[shard])));
    assertTrue(round.isComplete());
    assertEquals((gradients[0] + gradients[1]) + gradients[2], total.slot(0).item());
    assertEquals(3, total.totals().weight());
  }

  @ParameterizedTest
  @ValueSource(ints = {100, 200})
  void theDriverAddsTheHalvesOfItsOwnJvmAndHoldsTheFirstUntilThen(int budget) {
    Round round = halves(budget);
    assertEquals(2, round.takeOrder(1).pieceCount());
    round.push(0, push(0, 3));
    assertEquals(List.of(), answers);
    assertTrue(round.granted() > 1);
    round.push(1, push(1, 4));
    assertEquals(List.of("0 DONE", "1 DONE"), answers);
    assertTrue(round.isComplete());
    assertEquals(7, total.slot(0).item());
    assertEquals(2, total.totals().weight());
  }

  @Test
  void aHeldHalfIsAnsweredWhenItsRoundIsAbandoned() {
    Round round = halves(200);
    round.push(0, push(0, 3));
    round.abandon(Message.Kind.DISCARD);
    assertEquals(List.of("0 DISCARD"), answers);
  }

  private Round halves(int budget) {
    return new Round(
        new Attempt.Heading(1, 0, 0, 0),
        new Deal(new long[] {0, 0, 1}, new long[] {7, 7, 7}),
        Chunks.ofTrained(plan, 100),
        budget,
        total,
        true);
  }

  @Test
  void sendsAreGrantedOnlyAsTheBudgetFreesUp() {
    Round round =
        new Round(
            new Attempt.Heading(1, 0, 0, 0),
            new Deal(new long[] {0, 1, 2, 3}, new long[] {0, 1, 2, 3}),
            Chunks.ofTrained(plan, 100),
            200,
            total,
            false);
    assertEquals(2, round.takeOrder(3).granted());
    round.await(2, request(2, Message.of(Message.Kind.AWAIT)));
    round.await(3, request(3, Message.of(Message.Kind.AWAIT)));
    round.push(1, push(1, 0));
    assertEquals(List.of(), answers);
    round.push(0, push(0, 0));
    assertEquals(List.of("0 DONE", "2 DONE", "1 DONE", "3 DONE"), answers);
  }

  @Test
  void shardsGoToTheExecutorThatCachesThemWhileLoadsStayEven() {
    Crew crew = new Crew();
    List<Long> homes = List.of(20L, 20L, 20L, 10L);
    assertNull(crew.deal(homes, 4));
    crew.ready(request(1, Message.of(Message.Kind.READY, 10)));
    assertArrayEquals(new long[] {1, 1, 1, 1}, crew.deal(homes, 4).workers());
    crew = new Crew();
    crew.ready(request(1, Message.of(Message.Kind.READY, 10)));
    crew.ready(request(2, Message.of(Message.Kind.READY, 20)));
    assertArrayEquals(new long[] {2, 2, 1, 1}, crew.deal(homes, 4).workers());
  }

  @Test
  void aWorkerGetsOneRangeEvenWhereCachedShardsAlternate() {
    Crew crew = new Crew();
    List<Long> homes = List.of(10L, 20L, 10L, 20L, 10L, 20L, 10L, 20L);
    crew.ready(request(1, Message.of(Message.Kind.READY, 10)));
    crew.ready(request(2, Message.of(Message.Kind.READY, 20)));
    assertArrayEquals(new long[] {1, 1, 1, 1, 2, 2, 2, 2}, crew.deal(homes, 8).workers());
  }

  @Test
  void anExecutorsWorkersStandSideBySideAndANewcomerFillsTheGap() {
    Crew crew = new Crew();
    List<Long> homes = List.of(10L, 10L, 20L, 20L, 30L, 30L);
    long[] executors = {30, 10, 40, 30, 10, 40};
    for (int worker = 0; worker < executors.length; worker++) {
      crew.ready(request(worker, Message.of(Message.Kind.READY, executors[worker])));
    }
    assertArrayEquals(new long[] {1, 4, 2, 5, 0, 3}, crew.deal(homes, 6).workers());
  }

  private Crew crewOf(int workers) {
    Crew crew = new Crew();
    for (int worker = 0; worker < workers; worker++) {
      crew.ready(request(worker, Message.of(Message.Kind.READY, 10 + worker)));
    }
    return crew;
  }

  @Test
  void aLossMovesOnlyTheLostShardsAndAReplacementTakesThemBack() {
    Crew crew = crewOf(4);
    List<Long> homes = List.of(10L, 10L, 11L, 11L, 12L, 12L, 13L, 13L);
    assertArrayEquals(new long[] {0, 0, 1, 1, 2, 2, 3, 3}, crew.deal(homes, 8).workers());
    crew.remove(1);
    assertArrayEquals(new long[] {0, 0, 0, 2, 2, 2, 3, 3}, crew.deal(homes, 8).workers());
    crew.ready(request(9, Message.of(Message.Kind.READY, 19)));
    assertArrayEquals(new long[] {0, 0, 9, 9, 2, 2, 3, 3}, crew.deal(homes, 8).workers());
  }

  @Test
  void allStragglersMissOneDeadlineUnlessTheyAreTheMany() {
    for (int done : new int[] {3, 1, 0}) {
      Crew crew = crewOf(5);
      Deal deal = crew.deal(List.of(10L, 11L, 12L, 13L, 14L), 5);
      crew.dispatch(
          new Round(
              new Attempt.Heading(1, 0, 0, 0),
              deal,
              Chunks.ofTrained(plan, 100),
              200,
              total,
              false),
          List.of());
      IntStream.range(0, done).forEach(crew::hasComputed);
      assertEquals(
          done == 3 ? List.of(3L, 4L) : done == 1 ? List.of(3L) : List.of(),
          crew.markLate(List.of(3L), true));
    }
  }
}
