package kindling.train;

import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import kindling.train.internal.Meter;

/**
 * Where the time of some steps went, and the bytes that they sent. The five parts add up to {@link
 * #total}, which leaves out listeners, validation and checkpoints. On Spark the workers run side by
 * side, so their parts are means over the workers.
 */
public final class Timing {
  /** How many numbers {@link #write} takes. */
  static final int LENGTH = 8;

  static final Timing NONE = new Timing(new long[LENGTH]);

  private static final int STEPS = 0;
  private static final int DATA = 1;
  private static final int COMPUTE = 2;
  private static final int EXCHANGE = 3;
  private static final int WAITING = 4;
  private static final int UPDATE = 5;
  private static final int WEIGHT_BYTES = 6;
  private static final int GRADIENT_BYTES = 7;

  private final long[] values;

  private Timing(long[] values) {
    this.values = values;
  }

  /**
   * The timing of one step. The part of the gradient's time that the meter does not account for
   * counts as waiting.
   */
  static Timing of(Meter meter, long gradientNanos, long updateNanos) {
    long waiting = Math.max(0, gradientNanos - meter.data - meter.compute - meter.exchange);
    return new Timing(
        new long[] {
          1,
          meter.data,
          meter.compute,
          meter.exchange,
          waiting,
          updateNanos,
          meter.weightBytes,
          meter.gradientBytes
        });
  }

  static Timing read(long[] from, int at) {
    return new Timing(Arrays.copyOfRange(from, at, at + LENGTH));
  }

  void write(long[] to, int at) {
    System.arraycopy(values, 0, to, at, LENGTH);
  }

  Timing plus(Timing other) {
    long[] sum = new long[LENGTH];
    Arrays.setAll(sum, i -> values[i] + other.values[i]);
    return new Timing(sum);
  }

  /** How many steps this covers. */
  public long steps() {
    return values[STEPS];
  }

  /** Reading rows and assembling batches. */
  public Duration data() {
    return Duration.ofNanos(values[DATA]);
  }

  /** The forward and backward passes. */
  public Duration compute() {
    return Duration.ofNanos(values[COMPUTE]);
  }

  /** Fetching weights, and adding and sending gradients, as far as no computing hid it. */
  public Duration exchange() {
    return Duration.ofNanos(values[EXCHANGE]);
  }

  /**
   * Waiting for the slowest worker, for task slots, or for a step to be made again. In a fit on one
   * machine it is the wait for a GPU to finish the passes that it was given.
   */
  public Duration waiting() {
    return Duration.ofNanos(values[WAITING]);
  }

  /** Checking and clipping the gradients, and the optimizer. */
  public Duration update() {
    return Duration.ofNanos(values[UPDATE]);
  }

  public Duration total() {
    return Duration.ofNanos(Arrays.stream(values, DATA, UPDATE + 1).sum());
  }

  /** The bytes of weights that the driver sent. Workers in its own JVM need none. */
  public long weightBytes() {
    return values[WEIGHT_BYTES];
  }

  /** The bytes of gradients that workers sent to the driver. */
  public long gradientBytes() {
    return values[GRADIENT_BYTES];
  }

  /** The bytes sent in both directions. */
  public long bytesSent() {
    return weightBytes() + gradientBytes();
  }

  /** The mean of a step. */
  @Override
  public String toString() {
    double millis = 1e6 * Math.max(1, steps());
    return String.format(
        Locale.ROOT,
        "%.2f ms a step: data %.2f, compute %.2f, exchange %.2f, wait %.2f, update %.2f; %,d bytes sent",
        total().toNanos() / millis,
        values[DATA] / millis,
        values[COMPUTE] / millis,
        values[EXCHANGE] / millis,
        values[WAITING] / millis,
        values[UPDATE] / millis,
        bytesSent() / Math.max(1, steps()));
  }
}
