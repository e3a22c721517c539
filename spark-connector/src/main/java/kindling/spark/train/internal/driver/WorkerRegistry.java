package kindling.spark.train.internal.driver;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.TreeMap;
import java.util.concurrent.TimeUnit;
import java.util.function.LongPredicate;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import kindling.spark.train.internal.jobs.FitClock;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.DriverReply.Stop;
import kindling.spark.train.internal.protocol.DriverReply.Work;
import kindling.spark.train.internal.protocol.Payload;
import kindling.spark.train.internal.protocol.PortAddress;
import kindling.spark.train.internal.protocol.Roster;
import kindling.spark.train.internal.protocol.WorkOrder;
import kindling.spark.train.internal.protocol.WorkerRequest.Ready;
import kindling.spark.train.internal.transport.Transport.Call;
import kindling.tensor.Tensor;
import org.jspecify.annotations.Nullable;

/** The workers that have asked for work, their states, and which of them gets which shard. */
final class WorkerRegistry {
  /** How long a job's first worker waits for the others, before it takes over their shards. */
  private static final long ARRIVAL_NANOS = TimeUnit.SECONDS.toNanos(2);

  private static final class Registration {
    final long executor;

    /** Its request for work, while that is unanswered. */
    @Nullable Call ready;

    boolean computing;

    /** The last that it was sent. */
    @Nullable Roster roster;

    /** It missed a deadline, and gets no shards until it asks again. */
    boolean late;

    Registration(long executor) {
      this.executor = executor;
    }
  }

  private final FitClock clock;
  private final Map<Long, Registration> registered = new TreeMap<>();

  /** The last assignment of the training shards and of the validation shards, by their homes. */
  private final Map<List<Long>, ShardAssignment> assignments = new HashMap<>();

  private final Map<Long, PortAddress> ports = new HashMap<>();
  private long firstArrival;
  private boolean arrived;

  WorkerRegistry(FitClock clock) {
    this.clock = clock;
  }

  /** Registers the worker if it is new, and holds its request for work. */
  void register(Call ready, Ready request) {
    long executor = request.executor();
    if (request.port() != null) {
      ports.put(executor, request.port());
    }
    firstArrival = registered.isEmpty() ? clock.nanos() : firstArrival;
    Registration worker =
        registered.computeIfAbsent(ready.worker(), unused -> new Registration(executor));
    worker.ready = ready;
    worker.computing = false;
    worker.late = false;
  }

  /** Sends the attempt's orders to those of its workers that have asked for work. */
  void dispatch(Attempt attempt, List<Tensor> weights) {
    registered.keySet().forEach(id -> dispatch(id, attempt, weights));
  }

  @SuppressWarnings(
      "ReferenceEquality") // Comparing the contents for each worker would take quadratic time.
  void dispatch(long id, Attempt attempt, List<Tensor> weights) {
    Registration worker = registered.get(id);
    if (worker == null || !attempt.shares.containsKey(id)) {
      return;
    }
    worker.computing = true;
    Call ready = worker.ready;
    if (ready != null) {
      worker.ready = null;
      WorkOrder order = requireNonNull(attempt.takeOrder(id, attempt.roster() != worker.roster));
      worker.roster = attempt.roster();
      ready.reply(new Work(order, ready.sameJvm() ? new Payload.Shared(weights) : Payload.NONE));
    }
  }

  /** Notes that a worker has computed all its shards, and only waits to send them. */
  void markComputed(long id) {
    Registration worker = registered.get(id);
    if (worker != null) {
      worker.computing = false;
    }
  }

  /**
   * Marks as late the awaited workers that are still computing. If none is, their executor has
   * failed to send, and all its workers are late. If no other worker has finished, nobody is late:
   * the step is just long.
   *
   * @param withStragglers whether all others that are still computing are late too, provided that
   *     they are not the majority
   * @return the workers that it marked
   */
  List<Long> markLate(List<Long> awaited, boolean withStragglers) {
    List<Long> computing = onTime(worker -> worker.computing);
    List<Long> late = new ArrayList<>(awaited);
    late.retainAll(computing);
    if (late.isEmpty()) {
      Registration silent = registered.get(awaited.get(0));
      late.addAll(onTime(worker -> silent != null && worker.executor == silent.executor));
    }
    List<Long> done = onTime(worker -> !worker.computing);
    done.removeAll(late);
    if (done.isEmpty()) {
      return List.of();
    }
    if (withStragglers && computing.size() <= done.size()) {
      computing.removeAll(late);
      late.addAll(computing);
    }
    late.forEach(id -> requireNonNull(registered.get(id)).late = true);
    return late;
  }

  /**
   * The same among peers, where a worker that only waits for others' weights counts as done.
   *
   * @return null if no worker is computing, so that the fault lies between the executors
   */
  @Nullable List<Long> markLateAmongPeers(LongPredicate awaitsPeers, boolean withStragglers) {
    List<Long> waiting =
        onTime(worker -> worker.computing).stream().filter(awaitsPeers::test).toList();
    waiting.forEach(this::markComputed);
    List<Long> computing = onTime(worker -> worker.computing);
    List<Long> late =
        computing.isEmpty() ? null : markLate(computing.subList(0, 1), withStragglers);
    waiting.forEach(id -> requireNonNull(registered.get(id)).computing = true);
    return late;
  }

  boolean anyOn(List<Long> executors) {
    return !executors.isEmpty()
        && registered.values().stream().anyMatch(worker -> executors.contains(worker.executor));
  }

  @Nullable PortAddress portOf(long executor) {
    return ports.get(executor);
  }

  boolean isOnTime(long id) {
    Registration worker = registered.get(id);
    return worker != null && !worker.late;
  }

  private List<Long> onTime(Predicate<Registration> wanted) {
    return registered.entrySet().stream()
        .filter(each -> !each.getValue().late && wanted.test(each.getValue()))
        .map(Map.Entry::getKey)
        .collect(Collectors.toCollection(ArrayList::new));
  }

  /** The executor of a worker, unless that has been removed. */
  OptionalLong executorOf(long id) {
    Registration worker = registered.get(id);
    return worker == null ? OptionalLong.empty() : OptionalLong.of(worker.executor);
  }

  void remove(long id) {
    registered.remove(id);
  }

  /** Answers every request for work that is held. */
  void replyToIdle(DriverReply reply) {
    for (Registration worker : registered.values()) {
      if (worker.ready != null) {
        worker.ready.reply(reply);
        worker.ready = null;
      }
    }
  }

  void dismiss() {
    replyToIdle(new Stop());
    registered.clear();
    ports.clear();
    arrived = false;
  }

  /** Whether the expected workers have arrived since the last dismissal, or have had time to. */
  boolean haveArrived(int expected) {
    arrived |=
        registered.size() >= expected
            || (!registered.isEmpty() && clock.nanos() - firstArrival > ARRIVAL_NANOS);
    return arrived;
  }

  /**
   * Assigns the first {@code shards} shards, or gives null if there is no worker. Shards stay with
   * the workers that had them before, as far as possible.
   *
   * @param homes the executor that cached each shard
   */
  @Nullable ShardAssignment assign(List<Long> homes, int shards) {
    Map<Long, List<Long>> available = new LinkedHashMap<>();
    registered.forEach(
        (id, worker) -> {
          if (!worker.late) {
            available.computeIfAbsent(worker.executor, executor -> new ArrayList<>()).add(id);
          }
        });
    if (available.isEmpty()) {
      return null;
    }
    // All shards are assigned even in a short step, so each stays with the worker that has it open.
    ShardAssignment last = assignments.get(homes);
    ShardAssignment next =
        last == null ? ShardAssignment.of(available, homes) : last.withNewcomers(available);
    assignments.put(homes, next);
    return next.coveringAbsent(available).first(shards);
  }
}
