package kindling.spark.train.internal.driver;

import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;
import kindling.spark.train.internal.protocol.DriverReply;
import kindling.spark.train.internal.protocol.WorkerRequest.StandBy;
import kindling.spark.train.internal.transport.Transport.Call;
import org.jspecify.annotations.Nullable;

/**
 * The workers' standing requests. The driver answers them now and then, and an executor that does
 * not ask again is frozen.
 */
final class Pulses {
  /**
   * Counted in rounds of answers as well as in time, so that a pause of the driver's own accuses
   * nobody.
   */
  private static final int MOST_MISSED = 2;

  private static final class State {
    StandBy last;
    @Nullable Call held;
    long answeredAt;
    long told;
    int missed;

    State(StandBy first) {
      last = first;
    }
  }

  private final Map<Long, State> workers = new HashMap<>();
  private long discarded;

  /**
   * Returns whether the worker's executor has got chunks from its peers, or is back from a pause.
   */
  boolean take(Call call, StandBy pulse, long now) {
    State state = workers.computeIfAbsent(call.worker(), unused -> new State(pulse));
    boolean advanced = pulse.peerChunks() != state.last.peerChunks() || state.missed >= MOST_MISSED;
    state.last = pulse;
    state.held = call;
    state.missed = 0;
    if (state.told < discarded) {
      answer(state, now);
    }
    return advanced;
  }

  /** Has every worker show again that its executor runs. */
  void probe(long now) {
    for (State state : workers.values()) {
      state.missed += state.held == null ? 1 : 0;
      answer(state, now);
    }
  }

  /** Tells the executors, which may be waiting for one another. */
  void discard(long attempt, long now) {
    discarded = attempt;
    workers.values().forEach(state -> answer(state, now));
  }

  private void answer(State state, long now) {
    if (state.held != null) {
      state.held.reply(new DriverReply.Discarded(discarded));
      state.held = null;
      state.answeredAt = now;
      state.told = discarded;
    }
  }

  boolean awaitsPeers(long worker) {
    State state = workers.get(worker);
    return state != null && state.last.awaitsPeers();
  }

  /**
   * The executors none of whose workers has been heard since this time. None, if that is all: the
   * fault may then be the driver's.
   */
  Set<Long> silentSince(long time) {
    Set<Long> all = new HashSet<>();
    Set<Long> heard = new HashSet<>();
    for (State state : workers.values()) {
      all.add(state.last.executor());
      if (state.missed <= MOST_MISSED || state.answeredAt - time > 0) {
        heard.add(state.last.executor());
      }
    }
    all.removeAll(heard);
    return heard.isEmpty() ? Set.of() : all;
  }

  void remove(long worker) {
    workers.remove(worker);
  }

  void dismiss() {
    for (State state : workers.values()) {
      if (state.held != null) {
        state.held.reply(new DriverReply.Stop());
      }
    }
    workers.clear();
  }
}
