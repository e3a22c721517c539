package kindling.tensor;

import java.util.function.Supplier;

/** The factors of {@code [..., m, n]} matrices as {@code q r}, where k is the lesser of m and n. */
public final class Qr {
  private final Tensor r;
  private Supplier<Tensor> q;

  Qr(Supplier<Tensor> q, Tensor r) {
    this.q = q;
    this.r = r;
  }

  /**
   * {@code [..., m, k]}, with orthonormal columns whatever the rank. The first call forms it,
   * unless a gradient was recorded, which needs it anyway.
   */
  public synchronized Tensor q() {
    Tensor formed = q.get();
    q = () -> formed;
    return formed;
  }

  /** {@code [..., k, n]}, upper triangular, with a diagonal that is not negative. */
  public Tensor r() {
    return r;
  }

  @Override
  public String toString() {
    return "q " + q() + "\nr " + r;
  }
}
