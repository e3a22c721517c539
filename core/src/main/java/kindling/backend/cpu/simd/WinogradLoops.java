package kindling.backend.cpu.simd;

/**
 * The transforms of Winograd's F(4, 3) along one axis, in scalar code. These loops define the
 * results: {@link VectorWinogradLoops} gives the same bits.
 *
 * <p>Each reads some runs of {@code n} values that lie {@code step} apart, and writes some that lie
 * {@code stride} apart. It may work in place. The points are 0, ±A, ±B and infinity, which lose
 * several times less to rounding than the usual ±1 and ±2.
 */
public class WinogradLoops {
  public static final float A = 0.625f;
  public static final float B = 1.5f;
  static final float A2 = A * A;
  static final float B2 = B * B;
  static final float A3 = A2 * A;
  static final float B3 = B2 * B;
  static final float PRODUCT = A2 * B2;
  static final float SUM = A2 + B2;

  /** From six inputs to the six factors that meet a filter's. */
  public void inputs(float[] x, int from, int step, float[] out, int at, int stride, int n) {
    for (int i = 0; i < n; i++) {
      float x0 = x[from + i];
      float x1 = x[from + step + i];
      float x2 = x[from + 2 * step + i];
      float x3 = x[from + 3 * step + i];
      float x4 = x[from + 4 * step + i];
      float x5 = x[from + 5 * step + i];
      float evenA = Math.fma(x2, -B2, x4);
      float oddA = Math.fma(x1, -B2, x3);
      float evenB = Math.fma(x2, -A2, x4);
      float oddB = Math.fma(x1, -A2, x3);
      out[at + i] = Math.fma(x0, PRODUCT, Math.fma(x2, -SUM, x4));
      out[at + stride + i] = Math.fma(oddA, A, evenA);
      out[at + 2 * stride + i] = Math.fma(oddA, -A, evenA);
      out[at + 3 * stride + i] = Math.fma(oddB, B, evenB);
      out[at + 4 * stride + i] = Math.fma(oddB, -B, evenB);
      out[at + 5 * stride + i] = Math.fma(x1, PRODUCT, Math.fma(x3, -SUM, x5));
    }
  }

  /** From six products to four outputs. */
  public void outputs(float[] x, int from, int step, float[] out, int at, int stride, int n) {
    for (int i = 0; i < n; i++) {
      float x0 = x[from + i];
      float x1 = x[from + step + i];
      float x2 = x[from + 2 * step + i];
      float x3 = x[from + 3 * step + i];
      float x4 = x[from + 4 * step + i];
      float x5 = x[from + 5 * step + i];
      float evenA = x1 + x2;
      float oddA = x1 - x2;
      float evenB = x3 + x4;
      float oddB = x3 - x4;
      out[at + i] = x0 + evenA + evenB;
      out[at + stride + i] = Math.fma(oddA, A, oddB * B);
      out[at + 2 * stride + i] = Math.fma(evenA, A2, evenB * B2);
      out[at + 3 * stride + i] = Math.fma(oddA, A3, Math.fma(oddB, B3, x5));
    }
  }

  /** The transpose of {@link #outputs}: from four outputs' gradients to six products'. */
  public void gradients(float[] x, int from, int step, float[] out, int at, int stride, int n) {
    for (int i = 0; i < n; i++) {
      float x0 = x[from + i];
      float x1 = x[from + step + i];
      float x2 = x[from + 2 * step + i];
      float x3 = x[from + 3 * step + i];
      float evenA = Math.fma(x2, A2, x0);
      float oddA = Math.fma(x3, A2, x1);
      float evenB = Math.fma(x2, B2, x0);
      float oddB = Math.fma(x3, B2, x1);
      out[at + i] = x0;
      out[at + stride + i] = Math.fma(oddA, A, evenA);
      out[at + 2 * stride + i] = Math.fma(oddA, -A, evenA);
      out[at + 3 * stride + i] = Math.fma(oddB, B, evenB);
      out[at + 4 * stride + i] = Math.fma(oddB, -B, evenB);
      out[at + 5 * stride + i] = x3;
    }
  }
}
