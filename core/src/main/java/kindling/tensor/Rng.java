package kindling.tensor;

import java.io.Serializable;
import kindling.Layout;
import kindling.backend.Draw;

/**
 * A seeded source of random tensors that advances with each draw. The values depend on the seed and
 * on how many draws came before, not on the device or the number of threads.
 */
public final class Rng implements Serializable {
  private static final long serialVersionUID = 1;

  private final long seed;
  private long draws;

  private Rng(long seed) {
    this.seed = seed;
  }

  public static Rng of(long seed) {
    return new Rng(seed);
  }

  synchronized Draw next(Draw.Distribution distribution, Layout positions) {
    return new Draw(distribution, seed, draws++, positions);
  }
}
