package kindling.spark.cluster;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import kindling.spark.cluster.Problem.Outcome;
import kindling.train.Trainer;
import org.apache.spark.sql.SparkSession;

/** What {@code bin/chaos} runs: fits with seeded blows, each of which must end in the same bits. */
final class Chaos {
  private enum Harm {
    KILL_ONE,
    KILL_ALL,
    /** Until the fit has ended, or Spark has given the executor up. */
    FREEZE,
    /** For longer than a step's deadline. */
    PAUSE,
    /** Of a connection between two executors. */
    CLOSE_LINK,
    SILENCE_LINK;

    boolean isToLink() {
      return this == CLOSE_LINK || this == SILENCE_LINK;
    }
  }

  /**
   * @param after the step after which a task is held; 0 for the layout
   * @param delayMillis how long the task runs on before the blow, which then falls anywhere; with
   *     0, the task is still held
   * @param onOwner whether it falls on another executor than the held task's. That one is then in
   *     mid-exchange, with sums of its chunks that wait for the held task's.
   */
  private record Blow(Phase phase, int after, Harm harm, int delayMillis, boolean onOwner) {
    @Override
    public String toString() {
      return harm
          + (onOwner ? " on an owner" : "")
          + " in "
          + phase
          + " after step "
          + after
          + " +"
          + delayMillis
          + " ms";
    }
  }

  private static final long PAUSE_MILLIS = 2500;
  private static final int EXECUTORS = 3;
  private static final int CORES = 2;

  private Chaos() {}

  /** Takes the seed, the number of fits and a folder to work in. */
  public static void main(String[] arguments) throws IOException, InterruptedException {
    long seed = Long.parseLong(arguments[0]);
    int fits = Integer.parseInt(arguments[1]);
    Path folder = Path.of(arguments[2]);
    Outcome expected = new Problem(folder).undisturbed(same -> same.shards(EXECUTORS * CORES));
    SplittableRandom random = new SplittableRandom(seed);
    int failed = 0;
    long cuts = 0;
    Map<String, String> settings =
        Map.of("spark.kindling.stepDeadline", "1s", "spark.network.timeout", "25s");
    try (Cluster cluster = Cluster.start(Cluster.Kind.LOCAL_CLUSTER, EXECUTORS, CORES, settings)) {
      for (int fit = 1; fit <= fits; fit++) {
        List<Blow> blows = plan(random);
        long start = System.nanoTime();
        String verdict;
        try {
          Problem problem = new Problem(Files.createDirectory(folder.resolve("fit-" + fit)));
          verdict = run(cluster, problem, blows).equals(expected) ? "same bits" : "OTHER BITS";
          cuts += blows.stream().filter(blow -> problem.wire(blow.phase()).hasCutLink()).count();
        } catch (RuntimeException | AssertionError e) {
          e.printStackTrace(System.out);
          cluster.context.cancelAllJobs();
          verdict = "FAILED";
        }
        failed += verdict.equals("same bits") ? 0 : 1;
        System.out.printf(
            "fit %d: %s in %.0f s: %s%n", fit, verdict, (System.nanoTime() - start) / 1e9, blows);
      }
      Leftovers.awaitNone(cluster);
    }
    System.out.printf("%d links were cut%n", cuts);
    System.out.printf("seed %d: %d of %d fits ended in the same bits%n", seed, fits - failed, fits);
    System.exit(failed == 0 ? 0 : 1);
  }

  /**
   * A blow in a step, and in half of the fits one in another phase, in the order in which they
   * fall.
   */
  private static List<Blow> plan(SplittableRandom random) {
    List<Phase> phases = new ArrayList<>(List.of(Phase.STEP));
    if (random.nextBoolean()) {
      phases.add(random.nextBoolean() ? Phase.LAYOUT : Phase.VALIDATION);
    }
    List<Blow> blows = new ArrayList<>();
    for (Phase phase : phases) {
      int after =
          switch (phase) {
            case LAYOUT -> 0;
            case STEP -> 1 + random.nextInt(Problem.STEPS - 1);
            case VALIDATION -> Problem.STEPS_PER_EPOCH * (1 + random.nextInt(3)) - 1;
          };
      int delay = random.nextBoolean() ? 0 : random.nextInt(phase == Phase.LAYOUT ? 600 : 30);
      List<Harm> harms =
          Stream.of(Harm.values())
              .filter(harm -> phase != Phase.LAYOUT || !harm.isToLink())
              .toList();
      Harm harm = harms.get(random.nextInt(harms.size()));
      boolean onOwner = phase == Phase.STEP && harm != Harm.KILL_ALL && random.nextBoolean();
      blows.add(
          harm.isToLink()
              ? new Blow(phase, after, harm, 0, false)
              : new Blow(phase, after, harm, delay, onOwner));
    }
    blows.sort(Comparator.comparing(Blow::after).thenComparing(Blow::phase));
    return blows;
  }

  private static Outcome run(Cluster cluster, Problem problem, List<Blow> blows)
      throws InterruptedException {
    cluster.awaitWhole();
    SparkSession spark = cluster.spark;
    Trainer trainer =
        problem
            .trainer()
            .shards(EXECUTORS * CORES)
            .onStep(step -> arm(problem, blows, step.number()));
    arm(problem, blows, 0);
    BackgroundFit fit = BackgroundFit.start(spark, trainer, problem.training(spark));
    List<ProcessHandle> frozen = new ArrayList<>();
    try {
      for (Blow blow : blows) {
        Tripwire wire = problem.wire(blow.phase());
        fit.awaitHolder(wire);
        long pid = wire.holder().orElseThrow().pid();
        if (blow.delayMillis() > 0) {
          wire.release();
          Thread.sleep(blow.delayMillis());
        }
        Waits.until("there is an executor", () -> !cluster.executors().isEmpty());
        strike(blow, wire, cluster.executors(), pid, frozen);
        wire.release();
      }
      return fit.outcome();
    } finally {
      Jvms.kill(frozen);
    }
  }

  private static void arm(Problem problem, List<Blow> blows, long step) {
    blows.stream()
        .filter(blow -> blow.after() == step)
        .forEach(blow -> problem.wire(blow.phase()).arm());
  }

  private static void strike(
      Blow blow, Tripwire wire, List<ProcessHandle> executors, long pid, List<ProcessHandle> frozen)
      throws InterruptedException {
    // An earlier blow may have taken the holder's executor already.
    ProcessHandle one =
        executors.stream()
            .filter(executor -> (executor.pid() == pid) != blow.onOwner())
            .findAny()
            .orElseGet(() -> executors.get(0));
    switch (blow.harm()) {
      case CLOSE_LINK, SILENCE_LINK -> wire.cutLink(blow.harm() == Harm.SILENCE_LINK);
      case KILL_ONE -> Jvms.kill(List.of(one));
      case KILL_ALL -> Jvms.kill(executors);
      case FREEZE -> {
        frozen.add(one);
        Jvms.freeze(one);
      }
      case PAUSE -> {
        Jvms.freeze(one);
        Thread.sleep(PAUSE_MILLIS);
        // If it was frozen before, Spark may have ended it by now.
        if (Jvms.runs(one)) {
          Jvms.thaw(one);
        }
      }
    }
  }
}
