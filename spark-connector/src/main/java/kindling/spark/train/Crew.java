package kindling.spark.train;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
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
  private final Map<List<Long>, Deal> deals = new HashMap<>();
  private long firstArrival;
  private boolean mustered;

  /** Registers the worker if it is new, and holds its request. */
  void ready(Request request) {
    firstArrival = members.isEmpty() ? System.nanoTime() : firstArrival;
    Member member =
        members.computeIfAbsent(
            request.worker(), worker -> new Member(request.message().numbers[0]));
    member.ready = request;
    member.computing = false;
    member.late = false;
  }

  /** Sends their orders to those in the attempt that have asked for work. */
  void dispatch(Attempt attempt, List<Tensor> weights) {
    members.forEach((worker, member) -> dispatch(worker, attempt, weights));
  }

  void dispatch(long worker, Attempt attempt, List<Tensor> weights) {
    Member member = members.get(worker);
    if (member != null && attempt.shares.containsKey(worker)) {
      member.computing = true;
    }
    Request request = member == null ? null : member.ready;
    Order order = request == null ? null : attempt.takeOrder(worker);
    if (member != null && request != null && order != null) {
      member.ready = null;
      // In the driver's JVM a worker reads the weights where they are; elsewhere it pulls chunks.
      request
          .reply()
          .accept(
              new Message(
                  attempt.kind(), request.sameJvm() ? weights : List.of(), order.toNumbers()));
    }
  }

  /** It has measured all its shards. Sending one says no such thing: it may stall on the next. */
  void hasComputed(long worker) {
    Member member = members.get(worker);
    if (member != null) {
      member.computing = false;
    }
  }

  /**
   * Takes out of the deal those of the awaited workers that are still computing, or, if none is,
   * their whole executor. Returns them, or none if everyone else is still computing too: that is a
   * long step.
   *
   * @param withStragglers whether to take all others that are still computing too, if they are the
   *     fewer
   */
  List<Long> markLate(List<Long> awaited, boolean withStragglers) {
    List<Long> computing = onTime(member -> member.computing);
    List<Long> late = new ArrayList<>(awaited);
    late.retainAll(computing);
    if (late.isEmpty()) {
      Member silent = members.get(awaited.get(0));
      late.addAll(onTime(member -> silent != null && member.executor == silent.executor));
    }
    List<Long> done = onTime(member -> !member.computing);
    done.removeAll(late);
    if (done.isEmpty()) {
      return List.of();
    }
    if (withStragglers && computing.size() <= done.size()) {
      computing.removeAll(late);
      late.addAll(computing);
    }
    late.forEach(worker -> requireNonNull(members.get(worker)).late = true);
    return late;
  }

  boolean isOnTime(long worker) {
    Member member = members.get(worker);
    return member != null && !member.late;
  }

  private List<Long> onTime(Predicate<Member> wanted) {
    return members.entrySet().stream()
        .filter(each -> !each.getValue().late && wanted.test(each.getValue()))
        .map(Map.Entry::getKey)
        .collect(Collectors.toCollection(ArrayList::new));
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
    mustered = false;
  }

  /** Whether the expected workers have arrived since the last dismissal, or have had time to. */
  boolean isMustered(int expected, long patienceNanos) {
    mustered |=
        members.size() >= expected
            || (!members.isEmpty() && System.nanoTime() - firstArrival > patienceNanos);
    return mustered;
  }

  /** One of {@code parts} ranges of shards, whose lengths differ by one at most. */
  static IntStream range(int part, int parts, int shards) {
    return IntStream.range(
        (int) ((long) part * shards / parts), (int) ((part + 1L) * shards / parts));
  }

  /**
   * Deals the first {@code shards} shards, or gives null if there is no worker. {@code homes} has
   * the executor that cached each; once they have been dealt, they stay with those workers as far
   * as possible.
   */
  @Nullable Deal deal(List<Long> homes, int shards) {
    Map<Long, List<Long>> free = new LinkedHashMap<>();
    members.forEach(
        (worker, member) -> {
          if (!member.late) {
            free.computeIfAbsent(member.executor, executor -> new ArrayList<>()).add(worker);
          }
        });
    if (free.isEmpty()) {
      return null;
    }
    // Dealing all shards, even in a short step, keeps each with the worker that has it open.
    Deal last = deals.get(homes);
    Deal deal = last == null ? Deal.of(free, homes) : last.goneOn(free);
    deals.put(homes, deal);
    return deal.without(free).first(shards);
  }
}
