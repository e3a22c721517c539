package kindling.backend.cpu.threads;

import java.util.Optional;
import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
import kindling.internal.OutOfLine;
import org.jspecify.annotations.Nullable;

/** Spreads a kernel's work over the threads that the calling thread is entitled to. */
public final class Threads {
  private static final int PROCESSORS = Runtime.getRuntime().availableProcessors();
  private static final int DEFAULT_LIMIT =
      Math.max(1, Integer.getInteger("kindling.threads", PROCESSORS));
  private static final ForkJoinPool HELPERS =
      new ForkJoinPool(Math.max(1, Math.max(PROCESSORS, DEFAULT_LIMIT) - 1));
  private static final ThreadLocal<int[]> LIMIT =
      ThreadLocal.withInitial(() -> new int[] {DEFAULT_LIMIT});

  /** A parked thread takes longer to wake than the last part of a kernel takes to finish. */
  private static final int SPINS_BEFORE_PARKING = 4000;

  /**
   * How long a helper thread spins for another kernel before it sleeps. Waking it would take about
   * as long.
   */
  private static final long LINGER_NANOS = 60_000;

  private static final AtomicInteger LINGERING = new AtomicInteger();

  /** How long a thread in {@link #lendUntil} goes without a kernel before it gives up. */
  private static final long LEND_NANOS = 5_000_000;

  private static final AtomicInteger LENDING = new AtomicInteger();

  /**
   * Marks a thread that is running a part of a job. The kernels that it calls are not shared out
   * again.
   */
  private static final int IN_A_PART = 0;

  /** The most recent job that is still running, for idle threads to help with. */
  private static final AtomicReference<@Nullable Job> OFFERED = new AtomicReference<>();

  private Threads() {}

  /** Work on the indices from {@code start} up to {@code end}. */
  @FunctionalInterface
  public interface Range {
    void run(long start, long end);
  }

  /**
   * How many threads a kernel called from this thread may use, this one included. It rises while
   * other threads lend themselves.
   */
  public static int limit() {
    int own = LIMIT.get()[0];
    return own == IN_A_PART ? 1 : Math.max(own, Math.min(DEFAULT_LIMIT, 1 + LENDING.get()));
  }

  /**
   * Lends this thread to other threads' kernels. It returns when {@code done} is true, after {@code
   * nanos}, or when no kernel has come for a few milliseconds. For a short wait this is better than
   * sleeping, because a thread that is woken often lands on a busy core.
   */
  @SuppressWarnings("ThreadPriorityCheck") // Nothing depends on the yield but speed.
  public static void lendUntil(BooleanSupplier done, long nanos) {
    LINGERING.incrementAndGet();
    LENDING.incrementAndGet();
    try {
      long start = System.nanoTime();
      long idleSince = start;
      for (long now = start;
          !done.getAsBoolean() && now - start < nanos && now - idleSince < LEND_NANOS;
          now = System.nanoTime()) {
        Job job = OFFERED.get();
        if (job != null && job.isOpen() && job.takeSeat()) {
          job.run();
          idleSince = System.nanoTime();
        } else {
          Thread.yield();
        }
      }
    } finally {
      LENDING.decrementAndGet();
      LINGERING.decrementAndGet();
    }
  }

  /** Runs {@code work} with another limit, such as a Spark task's share of the CPUs. */
  public static <T> T limitedTo(int threads, Supplier<T> work) {
    int[] limit = LIMIT.get();
    int before = limit[0];
    limit[0] = Math.max(1, threads);
    try {
      return work.get();
    } finally {
      limit[0] = before;
    }
  }

  /**
   * Sets this thread's limit for work that is no single call, such as a lazy iterator.
   *
   * @return what puts the earlier limit back, or nothing if it is the same
   */
  public static Optional<Runnable> limitUntilUndone(int threads) {
    int[] limit = LIMIT.get();
    int before = limit[0];
    limit[0] = Math.max(1, threads);
    return limit[0] == before ? Optional.empty() : Optional.of(() -> limit[0] = before);
  }

  /** Covers {@code 0..count} with ranges that each start at a multiple of {@code grain}. */
  public static void forRanges(long count, long grain, Range range) {
    long grains = (count + grain - 1) / grain;
    int threads = grains < 2 ? 1 : limit();
    if (threads == 1) {
      if (count > 0) {
        OutOfLine.run(() -> range.run(0, count));
      }
      return;
    }
    // Several parts a thread, so that a helper which wakes late still finds some.
    int parts = (int) Math.min(grains, 4L * threads);
    forEach(
        parts,
        part ->
            range.run(
                grains * part / parts * grain,
                Math.min(count, grains * (part + 1) / parts * grain)));
  }

  /**
   * Runs each part once, on any thread. Where the parts are shared out, a part's own kernels stay
   * on its thread.
   */
  public static void forEach(int parts, IntConsumer part) {
    int threads = Math.min(parts, limit());
    if (threads <= 1) {
      for (int i = 0; i < parts; i++) {
        int index = i;
        OutOfLine.run(() -> part.accept(index));
      }
      return;
    }
    OutOfLine.run(() -> share(parts, threads, part));
  }

  private static void share(int parts, int threads, IntConsumer part) {
    Job job = new Job(parts, threads - 1, part);
    OFFERED.set(job);
    for (int i = 1 + LINGERING.get(); i < Math.min(threads, LIMIT.get()[0]); i++) {
      HELPERS.execute(() -> help(job));
    }
    job.run();
    OFFERED.compareAndSet(job, null);
    job.await();
  }

  private static void help(Job first) {
    for (Job job = first.takeSeat() ? first : nextJob(); job != null; job = nextJob()) {
      job.run();
    }
  }

  private static @Nullable Job nextJob() {
    LINGERING.incrementAndGet();
    for (long start = System.nanoTime();
        !isOpen(OFFERED.get()) && System.nanoTime() - start < LINGER_NANOS; ) {
      Thread.onSpinWait();
    }
    LINGERING.decrementAndGet();
    // Check once more before leaving, because a caller may just have counted on this thread's help.
    Job job = OFFERED.get();
    return job != null && job.takeSeat() ? job : null;
  }

  private static boolean isOpen(@Nullable Job job) {
    return job != null && job.isOpen();
  }

  /** The caller takes parts too, so it never waits for a helper that has not started. */
  private static final class Job {
    private final int parts;
    private final IntConsumer part;
    private final Thread caller = Thread.currentThread();
    private final AtomicInteger taken = new AtomicInteger();
    private final AtomicInteger finished = new AtomicInteger();
    private volatile @Nullable Throwable failure;

    /** How many more helpers may join in. */
    private final AtomicInteger seats;

    Job(int parts, int helpers, IntConsumer part) {
      seats = new AtomicInteger(helpers);
      this.parts = parts;
      this.part = part;
    }

    boolean isOpen() {
      return seats.get() > 0;
    }

    boolean takeSeat() {
      return seats.getAndDecrement() > 0;
    }

    void run() {
      int[] limit = LIMIT.get();
      int before = limit[0];
      limit[0] = IN_A_PART;
      for (int i = taken.getAndIncrement(); i < parts; i = taken.getAndIncrement()) {
        int index = i;
        try {
          OutOfLine.run(() -> part.accept(index));
        } catch (RuntimeException | Error e) {
          failure = e;
        }
        if (finished.incrementAndGet() == parts && !caller.equals(Thread.currentThread())) {
          LockSupport.unpark(caller);
        }
      }
      limit[0] = before;
    }

    void await() {
      for (int spins = 0; finished.get() < parts; spins++) {
        if (spins < SPINS_BEFORE_PARKING) {
          Thread.onSpinWait();
        } else {
          LockSupport.park(this);
        }
      }
      if (failure instanceof RuntimeException e) {
        throw e;
      }
      if (failure instanceof Error e) {
        throw e;
      }
    }
  }
}
