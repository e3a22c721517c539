package kindling.tensor;

import static kindling.tensor.Tape.edge;
import static kindling.tensor.Tape.record;

import kindling.DType;
import kindling.backend.Binary;
import kindling.backend.Scalar;
import kindling.backend.Unary;

/**
 * Element-wise comparisons, logic and bounds, which all broadcast. NaN is unequal to everything.
 * Logic takes any dtype, with all but zero as true, and like the comparisons gives BOOL.
 */
public sealed interface ComparisonOps permits Tensor {
  private Tensor self() {
    return (Tensor) this;
  }

  default Tensor eq(Tensor other) {
    return Kernels.compare("eq", Binary.EQ, self(), other);
  }

  default Tensor eq(long other) {
    return Kernels.compare(Binary.EQ, self(), Scalar.of(other), false);
  }

  default Tensor eq(double other) {
    return Kernels.compare(Binary.EQ, self(), Scalar.of(other), false);
  }

  default Tensor ne(Tensor other) {
    return Kernels.compare("ne", Binary.NE, self(), other);
  }

  default Tensor ne(long other) {
    return Kernels.compare(Binary.NE, self(), Scalar.of(other), false);
  }

  default Tensor ne(double other) {
    return Kernels.compare(Binary.NE, self(), Scalar.of(other), false);
  }

  default Tensor lt(Tensor other) {
    return Kernels.compare("lt", Binary.LT, self(), other);
  }

  default Tensor lt(long other) {
    return Kernels.compare(Binary.LT, self(), Scalar.of(other), false);
  }

  default Tensor lt(double other) {
    return Kernels.compare(Binary.LT, self(), Scalar.of(other), false);
  }

  default Tensor le(Tensor other) {
    return Kernels.compare("le", Binary.LE, self(), other);
  }

  default Tensor le(long other) {
    return Kernels.compare(Binary.LE, self(), Scalar.of(other), false);
  }

  default Tensor le(double other) {
    return Kernels.compare(Binary.LE, self(), Scalar.of(other), false);
  }

  default Tensor gt(Tensor other) {
    return Kernels.compare("gt", Binary.LT, other, self());
  }

  default Tensor gt(long other) {
    return Kernels.compare(Binary.LT, self(), Scalar.of(other), true);
  }

  default Tensor gt(double other) {
    return Kernels.compare(Binary.LT, self(), Scalar.of(other), true);
  }

  default Tensor ge(Tensor other) {
    return Kernels.compare("ge", Binary.LE, other, self());
  }

  default Tensor ge(long other) {
    return Kernels.compare(Binary.LE, self(), Scalar.of(other), true);
  }

  default Tensor ge(double other) {
    return Kernels.compare(Binary.LE, self(), Scalar.of(other), true);
  }

  default Tensor isNan() {
    return Kernels.compare("isNan", Binary.NE, self(), self());
  }

  /** True where an element is infinite, of either sign. */
  default Tensor isInf() {
    return magnitude().eq(Double.POSITIVE_INFINITY);
  }

  /** True where an element is neither NaN nor infinite. */
  default Tensor isFinite() {
    return magnitude().lt(Double.POSITIVE_INFINITY);
  }

  private Tensor magnitude() {
    return Kernels.map(Unary.ABS, self(), Promotion.floating(self().dtype()));
  }

  default Tensor logicalAnd(Tensor other) {
    return logical("logicalAnd", Binary.MUL, other);
  }

  default Tensor logicalOr(Tensor other) {
    return logical("logicalOr", Binary.ADD, other);
  }

  default Tensor logicalXor(Tensor other) {
    return logical("logicalXor", Binary.NE, other);
  }

  default Tensor logicalNot() {
    return eq(0);
  }

  private Tensor logical(String operation, Binary function, Tensor other) {
    return Kernels.map(operation, function, self(), other, DType.BOOL, DType.BOOL);
  }

  /** The larger of each pair, or NaN if either is. Equal elements share the gradient evenly. */
  default Tensor maximum(Tensor other) {
    Tensor x = self();
    return record(
        "maximum",
        Kernels.map("maximum", Binary.MAXIMUM, x, other),
        edge(x, grad -> Slopes.shared(grad, x.eq(other), x.lt(other)), x, other),
        edge(other, grad -> Slopes.shared(grad, x.eq(other), other.lt(x)), x, other));
  }

  default Tensor maximum(long other) {
    return extreme("maximum", Binary.MAXIMUM, Scalar.of(other));
  }

  default Tensor maximum(double other) {
    return extreme("maximum", Binary.MAXIMUM, Scalar.of(other));
  }

  /** The smaller of each pair, or NaN if either is. Equal elements share the gradient evenly. */
  default Tensor minimum(Tensor other) {
    Tensor x = self();
    return record(
        "minimum",
        Kernels.map("minimum", Binary.MINIMUM, x, other),
        edge(x, grad -> Slopes.shared(grad, x.eq(other), x.gt(other)), x, other),
        edge(other, grad -> Slopes.shared(grad, x.eq(other), other.gt(x)), x, other));
  }

  default Tensor minimum(long other) {
    return extreme("minimum", Binary.MINIMUM, Scalar.of(other));
  }

  default Tensor minimum(double other) {
    return extreme("minimum", Binary.MINIMUM, Scalar.of(other));
  }

  private Tensor extreme(String operation, Binary function, Scalar other) {
    Tensor x = self();
    boolean lower = function == Binary.MAXIMUM;
    Promotion.requireReachable(operation, x, other, lower);
    double bound = other.real();
    return record(
        operation,
        Kernels.map(function, x, other),
        x,
        grad -> Slopes.shared(grad, x.eq(bound), lower ? x.lt(bound) : x.gt(bound)),
        x);
  }

  /**
   * Each element moved into the range from {@code min} to {@code max}, or {@code max} where that is
   * the smaller. NaN stays NaN. An element that lies on a bound keeps its gradient.
   */
  default Tensor clamp(Tensor min, Tensor max) {
    Tensor x = self();
    Tensor raised = Kernels.map("clamp", Binary.MAXIMUM, x, min);
    return record(
        "clamp",
        Kernels.map("clamp", Binary.MINIMUM, raised, max),
        edge(x, grad -> Slopes.only(x.ge(min).logicalAnd(x.le(max)), grad), x, min, max),
        edge(min, grad -> Slopes.only(x.lt(min).logicalAnd(min.lt(max)), grad), x, min, max),
        edge(max, grad -> Slopes.only(x.gt(max).logicalOr(max.lt(min)), grad), x, min, max));
  }

  default Tensor clamp(long min, long max) {
    return clamped(Scalar.of(min), Scalar.of(max));
  }

  default Tensor clamp(double min, double max) {
    return clamped(Scalar.of(min), Scalar.of(max));
  }

  private Tensor clamped(Scalar min, Scalar max) {
    Tensor x = self();
    Promotion.requireReachable("clamp", x, min, true);
    Promotion.requireReachable("clamp", x, max, false);
    return record(
        "clamp",
        Kernels.then(Kernels.map(Binary.MAXIMUM, x, min), Binary.MINIMUM, max),
        x,
        grad -> Slopes.only(x.ge(min.real()).logicalAnd(x.le(max.real())), grad),
        x);
  }

  /** {@link #clamp} with only the lower bound. */
  default Tensor clampMin(Tensor min) {
    Tensor x = self();
    return record(
        "clampMin",
        Kernels.map("clampMin", Binary.MAXIMUM, x, min),
        edge(x, grad -> Slopes.only(x.ge(min), grad), x, min),
        edge(min, grad -> Slopes.only(x.lt(min), grad), x, min));
  }

  default Tensor clampMin(long min) {
    return bounded("clampMin", Binary.MAXIMUM, Scalar.of(min));
  }

  default Tensor clampMin(double min) {
    return bounded("clampMin", Binary.MAXIMUM, Scalar.of(min));
  }

  /** {@link #clamp} with only the upper bound. */
  default Tensor clampMax(Tensor max) {
    Tensor x = self();
    return record(
        "clampMax",
        Kernels.map("clampMax", Binary.MINIMUM, x, max),
        edge(x, grad -> Slopes.only(x.le(max), grad), x, max),
        edge(max, grad -> Slopes.only(x.gt(max), grad), x, max));
  }

  default Tensor clampMax(long max) {
    return bounded("clampMax", Binary.MINIMUM, Scalar.of(max));
  }

  default Tensor clampMax(double max) {
    return bounded("clampMax", Binary.MINIMUM, Scalar.of(max));
  }

  private Tensor bounded(String operation, Binary function, Scalar bound) {
    Tensor x = self();
    boolean lower = function == Binary.MAXIMUM;
    Promotion.requireReachable(operation, x, bound, lower);
    return record(
        operation,
        Kernels.map(function, x, bound),
        x,
        grad -> Slopes.only(lower ? x.ge(bound.real()) : x.le(bound.real()), grad),
        x);
  }
}
