package kindling.spark.train.internal.driver;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import kindling.spark.train.internal.exchange.GradientSum;
import kindling.spark.train.internal.exchange.SubtreeSum;
import kindling.spark.train.internal.exchange.TwoHalvesSum;
import kindling.spark.train.internal.protocol.ChunkLayout;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.Roster;
import kindling.spark.train.internal.protocol.Subtree;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest.PushGradients;
import kindling.spark.train.internal.protocol.WorkerTimes;
import kindling.spark.train.internal.transport.Transport.Call;
import kindling.train.internal.Meter;
import kindling.train.internal.Sums;
import kindling.train.internal.TreeSum;

/**
 * One attempt at a step. It passes chunks to a {@link GradientSum} in the order of their tickets,
 * whatever their order of arrival. It grants only a fixed number of tickets ahead, so the driver's
 * memory is the same for any number of workers.
 */
final class StepAttempt extends Attempt {
  private record Arrival(Call call, Payload sums) {}

  private final ShardAssignment assignment;
  private final Sums total;
  private final long budgetBytes;
  private ChunkLayout chunks;
  private final ChunkLayout peerChunks;
  private GradientSum sum;
  private final long began = System.nanoTime();

  /** Chunks that arrived before those with earlier tickets, by ticket. */
  private final Map<Long, Arrival> early = new HashMap<>();

  /** Calls whose chunks the sum has taken and still reads. */
  private final List<Call> beingRead = new ArrayList<>();

  private WorkerTimes times = WorkerTimes.NONE;
  private long nextTicket;

  /**
   * @param peerChunks replace {@code chunks} if the executors exchange among themselves
   * @param total where the sums go
   * @param sameJvm whether the workers are in this JVM. The last addition is then left to the
   *     driver, which has all cores for it.
   */
  StepAttempt(
      WorkOrder.Header header,
      ShardAssignment assignment,
      ChunkLayout chunks,
      ChunkLayout peerChunks,
      long budgetBytes,
      Sums total,
      boolean sameJvm) {
    super(header, assignment);
    this.assignment = assignment;
    this.chunks = chunks;
    this.peerChunks = peerChunks;
    this.total = total;
    this.budgetBytes = budgetBytes;
    int shards = assignment.shards();
    int middle = Integer.highestOneBit(shards - 1);
    boolean inHalves =
        sameJvm && middle > 0 && assignment.workers()[middle - 1] != assignment.workers()[middle];
    sum = inHalves ? new TwoHalvesSum(chunks, total) : new SubtreeSum(shards, chunks, total);
    divide(inHalves ? middle : shards);
  }

  /**
   * Gives each executor the largest subtrees that it has whole, and each worker those within them.
   * The first subtree ends by {@code firstEnd}.
   */
  private void divide(int firstEnd) {
    long[] executors = assignment.executors();
    long[] workers = assignment.workers();
    Map<Long, List<Subtree>> ofExecutors = new HashMap<>();
    for (int start = 0, end; start < workers.length; start = end) {
      end = subtreeEnd(executors, start, start == 0 ? firstEnd : workers.length);
      List<Subtree> toSend =
          ofExecutors.computeIfAbsent(executors[start], unused -> new ArrayList<>());
      for (int from = start, to; from < end; from = to) {
        to = subtreeEnd(workers, from, end);
        shares
            .computeIfAbsent(workers[from], unused -> new Share(toSend, new ArrayList<>()))
            .toCompute()
            .add(new Subtree(toSend.size(), from, to));
      }
      Subtree subtree = new Subtree(subtrees.size(), start, end);
      subtrees.add(subtree);
      toSend.add(subtree);
    }
  }

  /**
   * The end of the largest subtree from {@code start} on that has one owner and ends by {@code
   * most}.
   */
  private static int subtreeEnd(long[] owners, int start, int most) {
    int limit = start;
    while (limit < most && owners[limit] == owners[start]) {
      limit++;
    }
    return TreeSum.subtreeEnd(start, limit, owners.length);
  }

  @Override
  List<Subtree> subtreesByRank() {
    return subtrees.stream()
        .map(
            each ->
                new Subtree(rankOf(assignment.workers()[each.start()]), each.start(), each.end()))
        .toList();
  }

  @Override
  void exchangeAmong(Roster peers) {
    super.exchangeAmong(peers);
    chunks = peerChunks;
    sum = new SubtreeSum(assignment.shards(), chunks, total);
    subtrees.clear();
    subtrees.add(new Subtree(0, 0, assignment.shards()));
  }

  /** Takes a chunk, and adds it and all that were waiting for it. */
  void push(PushGradients push, Call call) {
    times = times.plus(push.times());
    early.put(push.ticket(), new Arrival(call, push.sums()));
    for (Arrival due = early.remove(nextTicket); due != null; due = early.remove(nextTicket)) {
      beingRead.add(due.call());
      boolean read = sum.add((int) (nextTicket / subtrees.size()), nextSubtree(), due.sums());
      nextTicket++;
      if (read) {
        beingRead.forEach(this::grant);
        beingRead.clear();
      }
      grantNewestTicket();
    }
  }

  private Subtree nextSubtree() {
    return subtrees.get((int) (nextTicket % subtrees.size()));
  }

  @Override
  long ticketLimit() {
    return nextTicket + Math.max(1, budgetBytes / chunks.bytes);
  }

  @Override
  boolean needs(long worker) {
    return Arrays.stream(assignment.workers()).anyMatch(assigned -> assigned == worker);
  }

  @Override
  boolean isComplete() {
    return nextTicket == (long) chunks.count() * subtrees.size();
  }

  @Override
  List<Long> awaited() {
    Subtree next = nextSubtree();
    return Arrays.stream(assignment.workers(), next.start(), next.end())
        .distinct()
        .boxed()
        .toList();
  }

  /** The step's sums, when the attempt is complete. */
  Sums total() {
    return new Sums(total.tensors(), total.rows(), sum.isChecked());
  }

  /** Adds the workers' times to the meter. Call it when the attempt is complete. */
  void report(Meter meter) {
    times.report(meter, System.nanoTime() - began);
  }

  @Override
  void abandon(DriverReply reply) {
    super.abandon(reply);
    early.values().forEach(arrival -> arrival.call().reply(reply));
    early.clear();
    beingRead.forEach(call -> call.reply(reply));
    beingRead.clear();
  }
}
