package kindling.backend.cpu.threads;

import static org.junit.jupiter.api.Assertions.assertEquals;
import static org.junit.jupiter.api.Assertions.assertSame;
import static org.junit.jupiter.api.Assertions.assertThrows;
import static org.junit.jupiter.api.Assertions.assertTrue;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicIntegerArray;
import java.util.concurrent.locks.LockSupport;
import java.util.function.BooleanSupplier;
import java.util.function.IntConsumer;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

class ThreadsTest {
  private static final int PARTS = 9;

  private static void run(int threads, IntConsumer part) {
    Threads.limitedTo(
        threads,
        () -> {
          Threads.forEach(PARTS, part);
          return null;
        });
  }

  /** Jobs follow each other closely enough for a helper to linger between them. */
  @Test
  void callersThatShareTheHelpersRunEachPartOnceAndWithinTheirLimits() throws Exception {
    List<CompletableFuture<Void>> callers =
        IntStream.of(1, 2, 3)
            .mapToObj(
                limit ->
                    CompletableFuture.runAsync(
                        () -> manyJobs(limit), work -> new Thread(work).start()))
            .toList();

    for (CompletableFuture<Void> caller : callers) {
      caller.get(1, TimeUnit.MINUTES);
    }
  }

  private static void manyJobs(int limit) {
    for (int job = 0; job < 2000; job++) {
      AtomicIntegerArray runs = new AtomicIntegerArray(PARTS);
      Set<Thread> used = ConcurrentHashMap.newKeySet();
      run(
          limit,
          part -> {
            runs.incrementAndGet(part);
            used.add(Thread.currentThread());
          });
      IntStream.range(0, PARTS).forEach(part -> assertEquals(1, runs.get(part)));
      assertTrue(used.size() <= limit);
    }
  }

  @Test
  void aWaitingThreadTakesPartsOfAThreadThatHasOneCore() throws InterruptedException {
    assumeTrue(Threads.limit() > 1);
    AtomicBoolean helped = new AtomicBoolean();
    AtomicInteger limitOfLender = new AtomicInteger();
    long deadline = System.nanoTime() + TimeUnit.MINUTES.toNanos(1);
    BooleanSupplier over = () -> helped.get() || System.nanoTime() > deadline;
    Thread lender =
        new Thread(
            () -> {
              while (!over.getAsBoolean()) {
                Threads.lendUntil(over, Long.MAX_VALUE);
              }
            });
    lender.start();

    while (!over.getAsBoolean()) {
      run(
          1,
          part -> {
            if (lender.equals(Thread.currentThread())) {
              limitOfLender.set(Threads.limit());
              helped.set(true);
            }
            LockSupport.parkNanos(10_000);
          });
    }
    lender.join();

    assertTrue(helped.get());
    assertEquals(1, limitOfLender.get());
    assertEquals(1, Threads.limitedTo(1, Threads::limit));
  }

  @Test
  @Timeout(value = 60, threadMode = Timeout.ThreadMode.SEPARATE_THREAD)
  void lendingEndsWhenNoKernelComes() {
    Threads.lendUntil(() -> false, Long.MAX_VALUE);

    assertEquals(1, Threads.limitedTo(1, Threads::limit));
  }

  @Test
  void aThreadWithNoTimeLeftTakesNoPart() {
    AtomicInteger looks = new AtomicInteger();

    Threads.lendUntil(() -> looks.incrementAndGet() < 0, 0);

    assertEquals(1, looks.get());
  }

  @Test
  void aPartsFailureReachesTheCaller() {
    IllegalStateException failure = new IllegalStateException();
    IntConsumer lastFails =
        part -> {
          if (part == PARTS - 1) {
            throw failure;
          }
        };

    assertSame(failure, assertThrows(IllegalStateException.class, () -> run(2, lastFails)));
  }
}
