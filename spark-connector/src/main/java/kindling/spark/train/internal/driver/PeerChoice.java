package kindling.spark.train.internal.driver;

import static java.util.Objects.requireNonNull;

import java.util.ArrayList;
import java.util.List;
import java.util.OptionalLong;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.LongFunction;
import kindling.spark.train.internal.protocol.PortAddress;
import kindling.spark.train.internal.protocol.Roster;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Chooses for each attempt between an exchange among the executors and the star. After a failure
 * between executors, the work is done in the star. If all of them take part in that, none was lost
 * and their links are at fault, so the star stays for a while.
 */
final class PeerChoice {
  /** With fewer executors, the star has no more on any link. */
  static final int FEWEST = 3;

  private static final Logger LOG = LoggerFactory.getLogger(PeerChoice.class);

  private final boolean possible;
  private long pauseNanos = TimeUnit.MINUTES.toNanos(5);
  private OptionalLong starUntil = OptionalLong.empty();
  private Set<Long> suspects = Set.of();
  private String suspicion = "";
  private @Nullable Roster last;

  PeerChoice(boolean possible) {
    this.possible = possible;
  }

  /**
   * Has the attempt's executors exchange among themselves, if they can. {@code ports} gives null
   * for one that has none.
   */
  void arrange(Attempt attempt, LongFunction<@Nullable PortAddress> ports, long now) {
    List<Long> executors = attempt.executors();
    if (!possible
        || executors.size() < FEWEST
        || !suspects.isEmpty()
        || (starUntil.isPresent() && now - starUntil.getAsLong() < 0)) {
      return;
    }
    List<PortAddress> found = new ArrayList<>();
    for (long executor : executors) {
      PortAddress port = ports.apply(executor);
      if (port == null) {
        keepStar("an executor could open no port; see its log", now);
        return;
      }
      found.add(port);
    }
    Roster roster = new Roster(found, attempt.subtreesByRank());
    // Workers are sent a roster only when it is another object than their last.
    last = roster.equals(last) ? last : roster;
    attempt.exchangeAmong(requireNonNull(last));
  }

  void failed(Attempt attempt, String cause) {
    suspects = Set.copyOf(attempt.executors());
    suspicion = cause;
  }

  void completed(Attempt attempt, long now) {
    if (!suspects.isEmpty() && Set.copyOf(attempt.executors()).containsAll(suspects)) {
      keepStar(suspicion, now);
    }
    suspects = Set.of();
  }

  private void keepStar(String cause, long now) {
    if (starUntil.isEmpty()) {
      LOG.warn(
          "Each executor exchanges with the driver, which is slower than among themselves, because {}",
          cause);
    }
    starUntil = OptionalLong.of(now + pauseNanos);
    pauseNanos *= 2;
  }
}
