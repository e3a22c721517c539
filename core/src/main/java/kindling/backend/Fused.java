package kindling.backend;

import org.jspecify.annotations.Nullable;

/**
 * Single kernels for common compositions. Each returns false, having written nothing, where the
 * backend has none for its operands; the caller then composes the result on the same device. A few
 * have a method that is asked first.
 */
public interface Fused {
  /**
   * The loss of each row of {@code [rows, classes]} logits against I64 labels that are in range,
   * and, where asked for, its derivative by the logits. The outputs are dense.
   */
  default boolean crossEntropy(
      Strided logits, Strided labels, Strided losses, @Nullable Strided slopes) {
    return false;
  }

  /** Softmax along the last axis, or its logarithm. {@code x} is not empty. */
  default boolean softmax(boolean log, Strided x, Strided out) {
    return false;
  }

  /** The gradient by the input of {@link #softmax}, from its result and that result's gradient. */
  default boolean softmaxGradient(boolean log, Strided upstream, Strided result, Strided out) {
    return false;
  }

  /**
   * Replaces dense scores {@code [..., queries, keys]}, not empty, by the softmax of their
   * multiples over the keys that each query sees. Other keys get zero, even if that is all of them.
   *
   * @param scale above zero
   * @param causal whether a query sees no key after its own position
   * @param mask of the scores' shape: BOOL, and true for a key that is seen, or else of their
   *     dtype, and added to the multiples
   */
  default boolean attentionSoftmax(
      double scale, boolean causal, @Nullable Strided mask, Strided scores) {
    return false;
  }

  /** Null where packing the matrix would gain nothing. */
  default @Nullable RepeatedFactor pack(Strided matrix) {
    return null;
  }

  /** Whether {@link #linear} takes so many rows with this weight, which is {@code [in, out]}. */
  default boolean takesLinear(long rows, Strided weight) {
    return false;
  }

  /**
   * Writes {@code x weight + bias} to {@code sums}, and their activation to {@code out}, to which
   * it adds the residual. The two are dense, and may be the same view, as they must be without an
   * activation.
   *
   * @param bias of the result's shape
   */
  default void linear(
      Strided x,
      Strided weight,
      @Nullable Strided bias,
      @Nullable Unary activation,
      @Nullable Strided residual,
      Strided sums,
      Strided out) {
    throw new UnsupportedOperationException("ask takesLinear first");
  }

  /** {@link Backend#gemm} with no addend, into any view whose last axis is dense. */
  default boolean productInto(Strided a, Strided b, Strided out) {
    return false;
  }

  /**
   * Sums {@code (x - center) * other} along the last axis, or the square where there is no other.
   * {@code x} is not empty, and the center and the output have a value for each of its rows.
   */
  default boolean centredProducts(Strided x, Strided center, @Nullable Strided other, Strided out) {
    return false;
  }

  /**
   * {@code (x - center) * scale + shift}, plus {@code other * gain} where those two are given.
   * {@code x} is not empty, and the four coefficients have a value for each of its rows.
   */
  default boolean centredAffine(
      Strided x,
      Strided center,
      Strided scale,
      Strided shift,
      @Nullable Strided other,
      @Nullable Strided gain,
      Strided out) {
    return false;
  }

  /** A recurrent step, given the input's share of each gate. A GPU takes only a dense one. */
  default boolean cell(Cell cell, Strided input, Cell.Step step) {
    return false;
  }

  /** The gradient of {@link #cell}. */
  default boolean cellGradient(Cell cell, Cell.Step step, Cell.Slopes slopes) {
    return false;
  }

  /** Layer normalization along the last axis. {@code x} is not empty. */
  default boolean layerNorm(
      Strided x, @Nullable Strided weight, @Nullable Strided bias, double epsilon, Strided out) {
    return false;
  }

  /** The gradient of {@link #layerNorm} by {@code x}. */
  default boolean layerNormGradient(
      Strided upstream, Strided x, @Nullable Strided weight, double epsilon, Strided out) {
    return false;
  }

  /** The gradients of {@link #layerNorm} by all three operands. */
  default boolean layerNormGradients(
      Strided upstream,
      Strided x,
      Strided weight,
      double epsilon,
      Strided byInput,
      Strided byWeight,
      Strided byBias) {
    return false;
  }

  /** Whether {@link #addAndCheck} and {@link #sumOfSquares} take a gradient like this. */
  default boolean takesGradient(Strided x) {
    return false;
  }

  /** Adds, and returns true if that has shown every sum to be finite. False leaves it open. */
  default boolean addAndCheck(Strided a, Strided b, Strided out) {
    throw new UnsupportedOperationException("ask takesGradient first");
  }

  /** Infinite also where some finite values' squares overflow. */
  default double sumOfSquares(Strided x) {
    throw new UnsupportedOperationException("ask takesGradient first");
  }

  /**
   * Updates the weight and its state in place, like the other optimizers' steps. The gradient and
   * the state have the weight's dtype, or F32 for a half type.
   */
  default boolean sgd(SgdStep step, Strided gradient, Strided weight, @Nullable Strided velocity) {
    return false;
  }

  default boolean adam(
      AdamStep step, Strided gradient, Strided weight, Strided mean, Strided square) {
    return false;
  }

  default boolean rmsProp(
      RmsPropStep step,
      Strided gradient,
      Strided weight,
      Strided square,
      @Nullable Strided mean,
      @Nullable Strided velocity) {
    return false;
  }
}
