package kindling.spark.train;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.Deque;
import java.util.Iterator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import kindling.spark.train.Exchange.Request;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The workers that have registered, and which of them gets which shard. Any can take any. */
final class Crew {
  private static final class Member {
    final long executor;

    /** Its request for work, while that is unanswered. */
    @Nullable Request ready;

    boolean computing;

    /** It missed a deadline, and gets nothing until it asks again. */
    boolean late;

    Member(long executor) {
      this.executor = executor;
    }
  }

  private final Map<Long, Member> members = new TreeMap<>();
  private final List<Long> homes;

  /** {@code homes} has the executor on which each shard is cached. */
  Crew(List<Long> homes) {
    this.homes = homes;
  }

  /** Registers the worker if it is new, and holds its request. */
  void ready(Request request) {
    Member member =
        members.computeIfAbsent(
            request.worker(), worker -> new Member(request.message().numbers[0]));
    member.ready = request;
    member.computing = false;
    member.late = false;
  }

  /** Sends their orders to those in the round that have asked for work. */
  void dispatch(Round round, List<Tensor> weights) {
    members.forEach((worker, member) -> dispatch(worker, round, weights));
  }

  void dispatch(long worker, Round round, List<Tensor> weights) {
    Member member = members.get(worker);
    Request request = member == null ? null : member.ready;
    Order order = request == null ? null : round.takeOrder(worker);
    if (member != null && request != null && order != null) {
      member.ready = null;
      member.computing = true;
      // In the driver's JVM a worker reads the weights where they are; elsewhere it pulls chunks.
      request
          .reply()
          .accept(
              new Message(
                  Message.Kind.ORDER, request.sameJvm() ? weights : List.of(), order.toNumbers()));
    }
  }

  void hasComputed(long worker) {
    Member member = members.get(worker);
    if (member != null) {
      member.computing = false;
    }
  }

  /**
   * Takes a worker out of the deal, unless everyone else is still computing too: that is a long
   * step.
   */
  boolean markLate(long worker) {
    Member member = members.get(worker);
    if (member == null
        || members.values().stream()
            .allMatch(other -> other.equals(member) || other.computing || other.late)) {
      return false;
    }
    member.late = true;
    return true;
  }

  void remove(long worker) {
    members.remove(worker);
  }

  /** Answers every held request for work. */
  void answerIdle(Message.Kind answer) {
    for (Member member : members.values()) {
      if (member.ready != null) {
        member.ready.answer(answer);
        member.ready = null;
      }
    }
  }

  void dismiss() {
    answerIdle(Message.Kind.STOP);
    members.clear();
  }

  /**
   * The worker for each of the first {@code shards} shards, or null if there is none. Loads differ
   * by one at most. A shard goes to the executor that caches it where that has room, and neighbours
   * go to one worker, which can then add them before it sends.
   */
  long @Nullable [] deal(int shards) {
    List<Long> workers =
        members.entrySet().stream()
            .filter(entry -> !entry.getValue().late)
            .map(Map.Entry::getKey)
            .toList();
    if (workers.isEmpty()) {
      return null;
    }
    // Dealing all shards, even in a short step, keeps each with the worker that has it open.
    Map<Long, Deque<Long>> seats = new LinkedHashMap<>();
    for (int i = 0; i < workers.size(); i++) {
      int load = homes.size() / workers.size() + (i < homes.size() % workers.size() ? 1 : 0);
      long executor = Objects.requireNonNull(members.get(workers.get(i))).executor;
      seats
          .computeIfAbsent(executor, unused -> new ArrayDeque<>())
          .addAll(Collections.nCopies(load, workers.get(i)));
    }
    long[] deal = new long[homes.size()];
    List<Integer> away = new ArrayList<>();
    for (int shard = 0; shard < deal.length; shard++) {
      Deque<Long> atHome = seats.get(homes.get(shard));
      if (atHome == null || atHome.isEmpty()) {
        away.add(shard);
      } else {
        deal[shard] = atHome.remove();
      }
    }
    Iterator<Integer> rest = away.iterator();
    seats.values().forEach(free -> free.forEach(worker -> deal[rest.next()] = worker));
    return Arrays.copyOf(deal, shards);
  }
}
