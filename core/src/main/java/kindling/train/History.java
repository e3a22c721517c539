package kindling.train;

import java.time.Duration;
import java.util.List;

/** What a fit did. */
public final class History {
  private final long steps;
  private final long examples;
  private final int shards;
  private final List<Double> epochLosses;
  private final Duration elapsed;

  History(long steps, long examples, int shards, List<Double> epochLosses, Duration elapsed) {
    this.steps = steps;
    this.examples = examples;
    this.shards = shards;
    this.epochLosses = List.copyOf(epochLosses);
    this.elapsed = elapsed;
  }

  public long steps() {
    return steps;
  }

  /** The rows used, counted again in each epoch. */
  public long examples() {
    return examples;
  }

  /** The shard count. Give it to {@link Trainer#shards(int)} to repeat this fit's bits anywhere. */
  public int shards() {
    return shards;
  }

  /** The mean training loss of each epoch. */
  public List<Double> epochLosses() {
    return epochLosses;
  }

  /** From the start of the first step to the end of the last. */
  public Duration elapsed() {
    return elapsed;
  }

  @Override
  public String toString() {
    return steps
        + " steps, "
        + examples
        + " examples, "
        + shards
        + " shards, last epoch's loss "
        + epochLosses.get(epochLosses.size() - 1).floatValue();
  }
}
