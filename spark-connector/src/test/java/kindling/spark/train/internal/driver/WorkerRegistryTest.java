package kindling.spark.train.internal.driver;

import static kindling.nn.Layers.linear;
import static org.junit.jupiter.api.Assertions.assertArrayEquals;
import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertFalse;
import static org.junit.jupiter.api.Assertions.assertNull;
import static org.junit.jupiter.api.Assertions.assertTrue;

import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import kindling.nn.Network;
import kindling.nn.internal.NetworkAccess;
import kindling.nn.internal.Plan;
import kindling.spark.train.internal.jobs.FitClock;
import kindling.spark.train.internal.protocol.ChunkLayout;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest;
import kindling.spark.train.internal.transport.Transport;
import kindling.train.internal.Batches;
import kindling.train.internal.Sums;
import org.junit.jupiter.api.Test;

class WorkerRegistryTest {
  private final Plan plan = NetworkAccess.NETWORKS.plan(Network.of(0, linear(1, 1, false)));
  private final Sums total = Sums.allocate(plan, 1);

  private static void register(WorkerRegistry registry, long worker, long executor) {
    WorkerRequest.Ready ready = new WorkerRequest.Ready(executor, null);
    registry.register(new Transport.Call(worker, 1, true, ready, reply -> {}), ready);
  }

  @Test
  void theFirstWorkerWaitsTwoSecondsForTheOthers() {
    AtomicLong millis = new AtomicLong();
    WorkerRegistry registry = new WorkerRegistry(() -> millis.get() * 1_000_000);
    register(registry, 0, 10);
    millis.set(1999);
    assertFalse(registry.haveArrived(2));
    millis.set(2001);
    assertTrue(registry.haveArrived(2));
  }

  @Test
  void shardsGoToTheExecutorThatCachesThemWhileLoadsStayEven() {
    WorkerRegistry registry = new WorkerRegistry(FitClock.SYSTEM);
    List<Long> homes = List.of(20L, 20L, 20L, 10L);
    assertNull(registry.assign(homes, 4));
    register(registry, 1, 10);
    assertArrayEquals(new long[] {1, 1, 1, 1}, registry.assign(homes, 4).workers());
    registry = new WorkerRegistry(FitClock.SYSTEM);
    register(registry, 1, 10);
    register(registry, 2, 20);
    assertArrayEquals(new long[] {2, 2, 1, 1}, registry.assign(homes, 4).workers());
  }

  @Test
  void aWorkerGetsOneRangeEvenWhereCachedShardsAlternate() {
    WorkerRegistry registry = new WorkerRegistry(FitClock.SYSTEM);
    List<Long> homes = List.of(10L, 20L, 10L, 20L, 10L, 20L, 10L, 20L);
    register(registry, 1, 10);
    register(registry, 2, 20);
    assertArrayEquals(new long[] {1, 1, 1, 1, 2, 2, 2, 2}, registry.assign(homes, 8).workers());
  }

  @Test
  void anExecutorsWorkersStandSideBySideAndANewcomerFillsTheGap() {
    WorkerRegistry registry = new WorkerRegistry(FitClock.SYSTEM);
    List<Long> homes = List.of(10L, 10L, 20L, 20L, 30L, 30L);
    long[] executors = {30, 10, 40, 30, 10, 40};
    for (int worker = 0; worker < executors.length; worker++) {
      register(registry, worker, executors[worker]);
    }
    assertArrayEquals(new long[] {1, 4, 2, 5, 0, 3}, registry.assign(homes, 6).workers());
  }

  private WorkerRegistry registryOf(int workers) {
    WorkerRegistry registry = new WorkerRegistry(FitClock.SYSTEM);
    for (int worker = 0; worker < workers; worker++) {
      register(registry, worker, 10 + worker);
    }
    return registry;
  }

  @Test
  void aLossMovesOnlyTheLostShardsAndAReplacementTakesThemBack() {
    WorkerRegistry registry = registryOf(4);
    List<Long> homes = List.of(10L, 10L, 11L, 11L, 12L, 12L, 13L, 13L);
    assertArrayEquals(new long[] {0, 0, 1, 1, 2, 2, 3, 3}, registry.assign(homes, 8).workers());
    registry.remove(1);
    assertArrayEquals(new long[] {0, 0, 0, 2, 2, 2, 3, 3}, registry.assign(homes, 8).workers());
    register(registry, 9, 19);
    assertArrayEquals(new long[] {0, 0, 9, 9, 2, 2, 3, 3}, registry.assign(homes, 8).workers());
  }

  @Test
  void allStragglersMissOneDeadlineUnlessTheyAreTheMany() {
    for (int done : new int[] {3, 1, 0}) {
      WorkerRegistry registry = registryOf(5);
      ShardAssignment assignment = registry.assign(List.of(10L, 11L, 12L, 13L, 14L), 5);
      registry.dispatch(
          new StepAttempt(
              new WorkOrder.Header(
                  1,
                  WorkOrder.Task.STEP,
                  new Batches(0, 1, 1, List.of(1.0), false, Batches.Pace.STEADY),
                  0,
                  0),
              assignment,
              ChunkLayout.ofTrained(plan, 100),
              ChunkLayout.ofTrained(plan, 100),
              200,
              total,
              false),
          List.of());
      IntStream.range(0, done).forEach(registry::markComputed);
      assertEquals(
          done == 3 ? List.of(3L, 4L) : done == 1 ? List.of(3L) : List.of(),
          registry.markLate(List.of(3L), true));
    }
  }
}
