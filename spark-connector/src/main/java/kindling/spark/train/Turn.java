package kindling.spark.train;

import java.time.Duration;
import java.util.Collections;
import java.util.Map;
import java.util.WeakHashMap;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.ReentrantLock;
import org.apache.spark.SparkContext;

/** A fit's sole use of a SparkContext. Two fits' resident tasks would hold each other's slots. */
final class Turn implements AutoCloseable {
  private static final Map<SparkContext, Turn> TURNS =
      Collections.synchronizedMap(new WeakHashMap<>());

  private final ReentrantLock lock = new ReentrantLock(true);
  private volatile boolean stepping;
  private volatile long lastStep;

  private Turn() {}

  /** Waits for as long as the fit that has the turn makes progress. */
  static Turn take(SparkContext context, Duration patience) {
    Turn turn = TURNS.computeIfAbsent(context, unused -> new Turn());
    try {
      while (!turn.lock.tryLock(patience.toMillis(), TimeUnit.MILLISECONDS)) {
        if (turn.stepping && System.nanoTime() - turn.lastStep > patience.toNanos()) {
          throw Failures.timedOut(
              "another fit holds this SparkContext and has made no step", patience);
        }
      }
    } catch (InterruptedException e) {
      throw Failures.interrupted(e);
    }
    return turn;
  }

  void madeProgress() {
    lastStep = System.nanoTime();
    stepping = true;
  }

  @Override
  public void close() {
    stepping = false;
    lock.unlock();
  }
}
