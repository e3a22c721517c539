package kindling.spark.tensor.internal.lineage;

import com.google.errorprone.annotations.CanIgnoreReturnValue;
import java.util.ArrayDeque;
import java.util.Collection;
import java.util.HashSet;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.function.Consumer;
import java.util.function.Function;
import java.util.stream.Collectors;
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
    try (SharedValues shared = new SharedValues()) {
      return run(operation, lineages, false, order -> shared.hold(lineages, order, false), jobs);
    }
  }

  /**
   * The same, where no costly value is computed twice: it is stored until the jobs have ended.
   *
   * @param firstTemporary the first expression that was made for these results alone; the snapshots
   *     of such expressions are freed too, but for those that are {@code kept}
   */
  public static <T> T runSharing(
      String operation,
      List<Lineage> lineages,
      long firstTemporary,
      List<Lineage> kept,
      Function<List<Lineage>, T> jobs) {
    try (SharedValues shared = new SharedValues()) {
      return run(
          operation,
          lineages,
          false,
          order -> {
            shared.hold(lineages, order, true);
            order.stream()
                .filter(x -> x.expression.number >= firstTemporary && !kept.contains(x))
                .forEach(shared::dropAtClose);
          },
          jobs);
    }
  }

  /**
   * Builds a lineage and refills every snapshot that lacks blocks, for jobs that other code will
   * run and that this class therefore cannot retry.
   */
  public static Lineage whole(String operation, Lineage lineage) {
    List<Lineage> root = List.of(lineage);
    try (SharedValues shared = new SharedValues()) {
      run(operation, root, true, order -> shared.hold(root, order, false), built -> lineage.rdd());
      shared.keep();
      return lineage;
    }
  }

  @CanIgnoreReturnValue
  private static <T> T run(
      String operation,
      List<Lineage> lineages,
      boolean checkFirst,
      Consumer<Collection<Lineage>> beforeBuilding,
      Function<List<Lineage>, T> jobs) {
    for (int tries = 1; ; tries++) {
      boolean check = checkFirst || tries > 1;
      try {
        return JobErrors.during(
            operation,
            () -> {
              Queue<Lineage> order = toBuild(lineages, check);
              beforeBuilding.accept(order);
              // Taken from the queue, so that what no later step needs can be freed.
              while (!order.isEmpty()) {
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

  /**
   * The lineages that are not built, each after its inputs. With {@code check}, also those whose
   * snapshots lack blocks.
   */
  private static Queue<Lineage> toBuild(List<Lineage> roots, boolean check) {
    Set<Lineage> needed = new HashSet<>();
    List<Lineage> order =
        TopologicalOrder.of(
            roots,
            x -> {
              if (!x.isBuilt() || (check && x.hasLostBlocks())) {
                needed.add(x);
              }
              return needed.contains(x) || (check && !x.hasSnapshot()) ? x.inputs() : List.of();
            });
    return order.stream()
        .filter(needed::contains)
        .collect(Collectors.toCollection(ArrayDeque::new));
  }
}
