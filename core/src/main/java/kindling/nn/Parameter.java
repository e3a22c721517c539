package kindling.nn;

import java.io.Serializable;
import kindling.Layout;
import kindling.internal.Seeds;
import kindling.tensor.Rng;
import kindling.tensor.Tensor;

/** A tensor that a layer asks its network to hold: a trained weight, or a running statistic. */
public final class Parameter implements Serializable {
  private static final long serialVersionUID = 1;

  private final String name;
  private final Init init;
  private final long[] shape;
  private final boolean statistic;
  private final boolean constant;
  private final boolean sparse;

  private Parameter(
      String name, Init init, long[] shape, boolean statistic, boolean constant, boolean sparse) {
    this.sparse = sparse;
    this.name = name;
    this.init = init;
    this.shape = Layout.of(shape).shape();
    this.statistic = statistic;
    this.constant = constant;
    init.check(name, this.shape);
  }

  /** A weight that the optimizer trains. */
  public static Parameter of(String name, Init init, long... shape) {
    return new Parameter(name, init, shape, false, false, false);
  }

  /** A table that is read through {@link kindling.nn.internal.SparseTables} alone. */
  static Parameter sparse(String name, Init init, long rows, long width) {
    return new Parameter(name, init, new long[] {rows, width}, false, false, true);
  }

  /** A value that has no gradient and changes through {@link Pass#updateStatistic}. */
  public static Parameter statistic(String name, Init init, long... shape) {
    return new Parameter(name, init, shape, true, false, false);
  }

  /** A statistic that no fit changes, such as a table of positions. It is always frozen. */
  public static Parameter constant(String name, Init init, long... shape) {
    return new Parameter(name, init, shape, true, true, false);
  }

  public String name() {
    return name;
  }

  public long[] shape() {
    return shape.clone();
  }

  public boolean isStatistic() {
    return statistic;
  }

  public boolean isConstant() {
    return constant;
  }

  /** Whether it is the table of a {@linkplain Embedding#sparse sparse} embedding. */
  public boolean isSparse() {
    return sparse;
  }

  Init init() {
    return init;
  }

  Tensor initial(long seed, String fullName) {
    return init.create(Rng.of(Seeds.derive(seed, fullName)), fullName, shape);
  }
}
