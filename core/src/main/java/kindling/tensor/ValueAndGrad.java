package kindling.tensor;

/**
 * A function's value with its gradient, which has the form of the argument: a tensor, or a map of
 * them.
 */
public final class ValueAndGrad<T> {
  private final Tensor value;
  private final T grad;

  ValueAndGrad(Tensor value, T grad) {
    this.value = value;
    this.grad = grad;
  }

  /** One element, with no gradient history. */
  public Tensor value() {
    return value;
  }

  public T grad() {
    return grad;
  }
}
