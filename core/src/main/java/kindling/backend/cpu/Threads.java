package kindling.backend.cpu;

import java.util.concurrent.ForkJoinPool;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.locks.LockSupport;
import java.util.function.IntConsumer;
import java.util.function.Supplier;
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

  private Threads() {}

  /** Work on the indices from {@code start} up to {@code end}. */
  @FunctionalInterface
  interface Range {
    void run(long start, long end);
  }

  /** How many threads a kernel called from this thread may use, this one included. */
  public static int limit() {
    return LIMIT.get()[0];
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

  /** Covers {@code 0..count} with ranges that each start at a multiple of {@code grain}. */
  static void forRanges(long count, long grain, Range range) {
    long grains = (count + grain - 1) / grain;
    int threads = grains < 2 ? 1 : limit();
    if (threads == 1) {
      if (count > 0) {
        range.run(0, count);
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

  /** Runs each part once, on any thread. A part's own kernels stay on its thread. */
  static void forEach(int parts, IntConsumer part) {
    int threads = Math.min(parts, limit());
    if (threads <= 1) {
      for (int i = 0; i < parts; i++) {
        part.accept(i);
      }
      return;
    }
    Job job = new Job(parts, part);
    for (int i = 1; i < threads; i++) {
      HELPERS.execute(job);
    }
    job.run();
    job.await();
  }

  /** The caller takes parts too, so it never waits for a helper that has not started. */
  private static final class Job implements Runnable {
    private final int parts;
    private final IntConsumer part;
    private final Thread caller = Thread.currentThread();
    private final AtomicInteger taken = new AtomicInteger();
    private final AtomicInteger finished = new AtomicInteger();
    private volatile @Nullable Throwable failure;

    Job(int parts, IntConsumer part) {
      this.parts = parts;
      this.part = part;
    }

    @Override
    public void run() {
      int[] limit = LIMIT.get();
      int before = limit[0];
      limit[0] = 1;
      for (int i = taken.getAndIncrement(); i < parts; i = taken.getAndIncrement()) {
        try {
          part.accept(i);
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
