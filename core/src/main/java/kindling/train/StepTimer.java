package kindling.train;

import java.util.List;
import java.util.function.Function;
import java.util.stream.LongStream;
import kindling.train.internal.Meter;

/** Times the steps of a fit. Its memory is the same for any number of them. */
final class StepTimer {
  static final int KEPT_STEPS = 1000;

  private final long[] ring = new long[KEPT_STEPS * Timing.LENGTH];
  private Meter meter = new Meter();
  private long gradientNanos;
  private Timing total = Timing.NONE;

  /** Runs a gradient computation and adds its time to the next step, which may have several. */
  <T> T gradient(Function<Meter, T> work) {
    long start = System.nanoTime();
    try {
      return work.apply(meter);
    } finally {
      gradientNanos += System.nanoTime() - start;
    }
  }

  Timing endStep(long updateNanos) {
    Timing step = Timing.of(meter, gradientNanos, updateNanos);
    step.write(ring, place(total.steps()));
    total = total.plus(step);
    meter = new Meter();
    gradientNanos = 0;
    return step;
  }

  private static int place(long step) {
    return (int) (step % KEPT_STEPS) * Timing.LENGTH;
  }

  Timing total() {
    return total;
  }

  List<Timing> latest() {
    return LongStream.range(Math.max(0, total.steps() - KEPT_STEPS), total.steps())
        .mapToObj(step -> Timing.read(ring, place(step)))
        .toList();
  }
}
