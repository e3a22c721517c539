package kindling.spark.train.internal.driver;

import static kindling.nn.Layers.linear;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.ArrayList;
import java.util.List;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.spark.train.internal.protocol.ChunkLayout;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest;
import kindling.spark.train.internal.protocol.WorkerTimes;
import kindling.spark.train.internal.transport.Transport;
import kindling.tensor.Tensor;
import kindling.train.internal.Batches;
import kindling.train.internal.Sums;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class StepAttemptTest {
  private final Plan plan = NetworkAccess.NETWORKS.plan(Network.of(0, linear(1, 1, false)));
  private final Sums total = Sums.allocate(plan, 1);
  private final List<String> answers = new ArrayList<>();

  private Transport.Call call(long worker, WorkerRequest request) {
    return new Transport.Call(
        worker,
        1,
        true,
        request,
        reply -> answers.add(worker + " " + reply.getClass().getSimpleName()));
  }

  /** Each worker has the ticket of its own number. */
  private void push(StepAttempt attempt, long worker, float gradient) {
    List<Tensor> sums = List.of(Tensor.of(new float[] {gradient}), Tensor.of(new double[] {1, 1}));
    WorkerRequest.PushGradients push =
        new WorkerRequest.PushGradients(1, worker, WorkerTimes.NONE, new Payload.Shared(sums));
    attempt.push(push, call(worker, push));
  }

  @ParameterizedTest
  @ValueSource(strings = {"012", "021", "102", "120", "201", "210"})
  void theSumDoesNotDependOnArrival(String arrival) {
    float[] gradients = {1e8f, 1, -1e8f};
    StepAttempt attempt =
        new StepAttempt(
            new WorkOrder.Header(
                1,
                WorkOrder.Task.STEP,
                new Batches(0, 1, 1, List.of(1.0), false, Batches.Pace.STEADY),
                0,
                0),
            new ShardAssignment(new long[] {0, 1, 2}, new long[] {0, 1, 2}),
            ChunkLayout.ofTrained(plan, 100),
            ChunkLayout.ofTrained(plan, 100),
            300,
            total,
            false);
    arrival
        .chars()
        .map(digit -> digit - '0')
        .forEach(shard -> push(attempt, shard, gradients[shard]));
    assertTrue(attempt.isComplete());
    assertEquals((gradients[0] + gradients[1]) + gradients[2], total.slot(0).item());
    assertEquals(3, total.totals().weight(0));
  }

  @ParameterizedTest
  @ValueSource(ints = {100, 200})
  void theDriverAddsTheHalvesOfItsOwnJvmAndHoldsTheFirstUntilThen(int budget) {
    StepAttempt attempt = halves(budget);
    assertEquals(2, attempt.takeOrder(1, false).subtreeCount());
    push(attempt, 0, 3);
    assertEquals(List.of(), answers);
    assertTrue(attempt.ticketLimit() > 1);
    push(attempt, 1, 4);
    assertEquals(List.of("0 Granted", "1 Granted"), answers);
    assertTrue(attempt.isComplete());
    assertEquals(7, total.slot(0).item());
    assertEquals(2, total.totals().weight(0));
  }

  @Test
  void aHeldHalfIsAnsweredWhenItsAttemptIsAbandoned() {
    StepAttempt attempt = halves(200);
    push(attempt, 0, 3);
    attempt.abandon(new DriverReply.Discard());
    assertEquals(List.of("0 Discard"), answers);
  }

  private StepAttempt halves(int budget) {
    return new StepAttempt(
        new WorkOrder.Header(
            1,
            WorkOrder.Task.STEP,
            new Batches(0, 1, 1, List.of(1.0), false, Batches.Pace.STEADY),
            0,
            0),
        new ShardAssignment(new long[] {0, 0, 1}, new long[] {7, 7, 7}),
        ChunkLayout.ofTrained(plan, 100),
        ChunkLayout.ofTrained(plan, 100),
        budget,
        total,
        true);
  }

  @Test
  void sendsAreGrantedOnlyAsTheBudgetFreesUp() {
    StepAttempt attempt =
        new StepAttempt(
            new WorkOrder.Header(
                1,
                WorkOrder.Task.STEP,
                new Batches(0, 1, 1, List.of(1.0), false, Batches.Pace.STEADY),
                0,
                0),
            new ShardAssignment(new long[] {0, 1, 2, 3}, new long[] {0, 1, 2, 3}),
            ChunkLayout.ofTrained(plan, 100),
            ChunkLayout.ofTrained(plan, 100),
            200,
            total,
            false);
    assertEquals(2, attempt.takeOrder(3, false).ticketLimit());
    attempt.awaitTicket(2, call(2, new WorkerRequest.AwaitTicket(1, 2)));
    attempt.awaitTicket(3, call(3, new WorkerRequest.AwaitTicket(1, 3)));
    push(attempt, 1, 0);
    assertEquals(List.of(), answers);
    push(attempt, 0, 0);
    assertEquals(List.of("0 Granted", "2 Granted", "1 Granted", "3 Granted"), answers);
  }
}
