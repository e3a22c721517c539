package kindling.spark.tensor.internal.lineage;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashSet;
import java.util.Iterator;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.function.Function;
import kindling.KindlingException;
import kindling.spark.internal.JobErrors;
import kindling.spark.tensor.internal.LostBlocksException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Builds tensors' RDDs before a job, and computes a {@link Snapshot} again when executors have lost
 * its blocks. It works from the sources on and never recurses, so an expression may have any depth.
 */
public final class Replay {
  private static final Logger LOG = LoggerFactory.getLogger(Replay.class);
  private static final int TRIES = 4;

  private Replay() {}

  /** Runs jobs on the tensors' lineages, and runs them again if they meet a lost snapshot. */
  @CanIgnoreReturnValue
  public static <T> T run(
      String operation, List<Lineage> lineages, Function<List<Lineage>, T> jobs) {
    return run(operation, lineages, false, jobs);
  }

  /**
   * Builds a lineage and refills every snapshot that lacks blocks, for jobs that other code will
   * run and that this class therefore cannot retry.
   */
  public static Lineage whole(String operation, Lineage lineage) {
    return run(operation, List.of(lineage), true, built -> lineage);
  }

  private static <T> T run(
      String operation,
      List<Lineage> lineages,
      boolean checkFirst,
      Function<List<Lineage>, T> jobs) {
    for (int tries = 1; ; tries++) {
      boolean check = checkFirst || tries > 1;
      try {
        return JobErrors.during(
            operation,
            () -> {
              // Taken from the queue, so that what no later step needs can be freed.
              for (Queue<Lineage> order = toBuild(lineages, check); !order.isEmpty(); ) {
                order.remove().build();
              }
              return jobs.apply(lineages);
            });
      } catch (KindlingException e) {
        if (!LostBlocksException.explains(e)) {
          throw e;
        }
        if (tries == TRIES) {
          throw new KindlingException(
              operation
                  + ": executors lost the tensor's stored blocks "
                  + TRIES
                  + " times in a row; see their logs, and call checkpoint() on the way");
        }
        LOG.warn("Executors lost stored blocks, so {} computes them again", operation);
      }
    }
  }

  private record Visit(Lineage lineage, boolean needsBuild, Iterator<Lineage> inputs) {}

  /**
   * The lineages that are not built, each after its inputs. With {@code check}, also those whose
   * snapshots lack blocks.
   */
  private static Queue<Lineage> toBuild(List<Lineage> roots, boolean check) {
    Queue<Lineage> order = new ArrayDeque<>();
    Set<Lineage> seen = new HashSet<>();
    Deque<Visit> path = new ArrayDeque<>();
    path.push(new Visit(roots.get(0), false, roots.iterator()));
    while (!path.isEmpty()) {
      if (!path.element().inputs().hasNext()) {
        Visit done = path.pop();
        if (done.needsBuild()) {
          order.add(done.lineage());
        }
        continue;
      }
      Lineage next = path.element().inputs().next();
      if (seen.add(next)) {
        boolean needsBuild = !next.isBuilt() || (check && next.hasLostBlocks());
        if (needsBuild || (check && !next.hasSnapshot())) {
          path.push(new Visit(next, needsBuild, next.inputs().iterator()));
        }
      }
    }
    return order;
  }
}
