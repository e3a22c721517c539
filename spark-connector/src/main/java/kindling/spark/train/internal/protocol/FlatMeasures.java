package kindling.spark.train.internal.protocol;

import java.nio.DoubleBuffer;
import java.util.ArrayList;
import java.util.List;
import kindling.train.internal.Measures;

/**
 * A shard's loss and metrics as one array: the rows, the loss, the weight, and then each metric's
 * state after its length.
 */
public final class FlatMeasures {
  private static final int TOTALS = 3;

  private FlatMeasures() {}

  public static double[] flatten(Measures measures) {
    DoubleBuffer flat =
        DoubleBuffer.allocate(
            TOTALS + measures.states().stream().mapToInt(state -> 1 + state.length).sum());
    flat.put((double) measures.rows()).put(measures.loss()).put(measures.weight());
    measures.states().forEach(state -> flat.put(state.length).put(state));
    return flat.array();
  }

  public static Measures unflatten(double[] values) {
    DoubleBuffer flat = DoubleBuffer.wrap(values).position(TOTALS);
    List<double[]> states = new ArrayList<>();
    while (flat.hasRemaining()) {
      double[] state = new double[(int) flat.get()];
      flat.get(state);
      states.add(state);
    }
    return new Measures((long) values[0], values[1], values[2], states);
  }
}
