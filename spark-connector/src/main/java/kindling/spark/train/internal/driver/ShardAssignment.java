package kindling.spark.train.internal.driver;

import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.Deque;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.PriorityQueue;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import kindling.spark.train.internal.data.ShardRanges;

/** The worker that computes each shard, and that worker's executor. */
@SuppressWarnings("ArrayRecordComponent") // Never compared.
record ShardAssignment(long[] workers, long[] executors) {
  int shards() {
    return workers.length;
  }

  /** The same for the first shards alone, as in a short batch. */
  ShardAssignment first(int shards) {
    return new ShardAssignment(Arrays.copyOf(workers, shards), Arrays.copyOf(executors, shards));
  }

  /**
   * Gives the workers equal ranges, those of one executor side by side so that it can add them up.
   *
   * @param available the workers of each executor
   * @param homes the executor that holds each shard's rows
   */
  static ShardAssignment of(Map<Long, List<Long>> available, List<Long> homes) {
    int shards = homes.size();
    int parts = Math.min(shards, available.values().stream().mapToInt(List::size).sum());
    ShardAssignment assignment = new ShardAssignment(new long[shards], new long[shards]);
    int part = 0;
    for (long executor : inShardOrder(available.keySet(), homes)) {
      for (long worker : Objects.requireNonNull(available.get(executor))) {
        if (part < parts) {
          for (int shard : ShardRanges.of(part++, parts, shards).toArray()) {
            assignment.workers[shard] = worker;
            assignment.executors[shard] = executor;
          }
        }
      }
    }
    return assignment;
  }

  /**
   * This assignment with newcomers in the places of workers that have gone. Assigning afresh moves
   * many shards, so it is done only to take in more workers than there were.
   */
  ShardAssignment withNewcomers(Map<Long, List<Long>> available) {
    Map<Long, Long> present = executorsOf(available);
    Map<Long, Long> previous = new LinkedHashMap<>();
    IntStream.range(0, shards()).forEach(shard -> previous.put(workers[shard], executors[shard]));
    if (present.size() > previous.size() && previous.size() < shards()) {
      return of(available, Arrays.stream(executors).boxed().toList());
    }
    Set<Long> newcomers = new LinkedHashSet<>(present.keySet());
    newcomers.removeAll(previous.keySet());
    Map<Long, Long> successors = new HashMap<>();
    previous.keySet().removeAll(present.keySet());
    // Newcomers on the executor that has the rows go first.
    for (boolean anywhere : new boolean[] {false, true}) {
      previous.forEach(
          (gone, executor) ->
              (anywhere ? newcomers : available.getOrDefault(executor, List.of()))
                  .stream()
                      .filter(worker -> !successors.containsKey(gone) && newcomers.contains(worker))
                      .findFirst()
                      .ifPresent(
                          successor -> {
                            successors.put(gone, successor);
                            newcomers.remove(successor);
                          }));
    }
    ShardAssignment next = first(shards());
    for (int shard = 0; shard < shards(); shard++) {
      next.workers[shard] = successors.getOrDefault(workers[shard], workers[shard]);
      next.executors[shard] = present.getOrDefault(next.workers[shard], executors[shard]);
    }
    return next;
  }

  /** Gives the shards of absent workers to the least loaded of the others. */
  ShardAssignment coveringAbsent(Map<Long, List<Long>> available) {
    Map<Long, Long> present = executorsOf(available);
    int[] orphans =
        IntStream.range(0, shards())
            .filter(shard -> !present.containsKey(workers[shard]))
            .toArray();
    if (orphans.length == 0) {
      return this;
    }
    Map<Long, Long> loads =
        Arrays.stream(workers)
            .boxed()
            .collect(Collectors.groupingBy(worker -> worker, Collectors.counting()));
    PriorityQueue<Long> byLoad =
        new PriorityQueue<>(
            Comparator.<Long, Long>comparing(worker -> loads.getOrDefault(worker, 0L))
                .thenComparing(worker -> worker));
    byLoad.addAll(present.keySet());
    List<Long> takers = new ArrayList<>();
    while (takers.size() < orphans.length) {
      long taker = byLoad.remove();
      loads.merge(taker, 1L, Long::sum);
      byLoad.add(taker);
      takers.add(taker);
    }
    takers.sort(
        Comparator.<Long, Long>comparing(worker -> present.getOrDefault(worker, 0L))
            .thenComparing(worker -> worker));
    ShardAssignment patched = first(shards());
    for (int i = 0; i < orphans.length; i++) {
      patched.workers[orphans[i]] = takers.get(i);
      patched.executors[orphans[i]] = Objects.requireNonNull(present.get(takers.get(i)));
    }
    return patched;
  }

  private static Map<Long, Long> executorsOf(Map<Long, List<Long>> available) {
    Map<Long, Long> executors = new LinkedHashMap<>();
    available.forEach((executor, own) -> own.forEach(worker -> executors.put(worker, executor)));
    return executors;
  }

  /**
   * Orders the executors by the shards that they cache. A new one takes the place of one that has
   * gone.
   */
  private static List<Long> inShardOrder(Set<Long> present, List<Long> homes) {
    Map<Long, Double> middles =
        IntStream.range(0, homes.size())
            .boxed()
            .collect(
                Collectors.groupingBy(
                    homes::get, LinkedHashMap::new, Collectors.averagingInt(shard -> shard)));
    Deque<Long> newcomers = new ArrayDeque<>(present);
    newcomers.removeIf(middles::containsKey);
    List<Long> order = new ArrayList<>();
    for (Map.Entry<Long, Double> home :
        middles.entrySet().stream().sorted(Map.Entry.comparingByValue()).toList()) {
      if (present.contains(home.getKey())) {
        order.add(home.getKey());
      } else if (!newcomers.isEmpty()) {
        order.add(newcomers.remove());
      }
    }
    order.addAll(newcomers);
    return order;
  }
}
