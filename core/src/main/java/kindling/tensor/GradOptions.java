package kindling.tensor;

import com.google.errorprone.annotations.CheckReturnValue;

/** How a backward pass treats the graph that it walks. */
public final class GradOptions {
  private static final GradOptions DEFAULTS = new GradOptions(false, false);

  private final boolean retainGraph;
  private final boolean createGraph;

  private GradOptions(boolean retainGraph, boolean createGraph) {
    this.retainGraph = retainGraph;
    this.createGraph = createGraph;
  }

  /** Frees saved values on the way, and records nothing. */
  public static GradOptions defaults() {
    return DEFAULTS;
  }

  /** Keeps saved values, so that the graph can be walked again. */
  @CheckReturnValue
  public GradOptions retainGraph(boolean retain) {
    return new GradOptions(retain, createGraph);
  }

  /** Records the backward pass itself, for higher derivatives. This retains the graph too. */
  @CheckReturnValue
  public GradOptions createGraph(boolean create) {
    return new GradOptions(retainGraph, create);
  }

  public boolean retainGraph() {
    return retainGraph || createGraph;
  }

  public boolean createGraph() {
    return createGraph;
  }
}
