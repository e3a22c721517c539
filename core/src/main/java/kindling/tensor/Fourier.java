package kindling.tensor;

import java.util.List;
import java.util.function.LongUnaryOperator;
import kindling.DType;
import kindling.backend.cpu.CpuStorage;
import kindling.tensor.internal.Precision;

/**
 * The unscaled discrete Fourier transform of {@code [rows, n, 2]}, without gradients. A short one
 * is a matrix product, a longer one is split by a factor (Cooley and Tukey), and one with no small
 * factor becomes a convolution (Bluestein). All take time proportional to n log n.
 */
final class Fourier {
  private static final int LONGEST_DIRECT = 32;

  private Fourier() {}

  /** {@code sign} is that of the exponent: -1 forward, and 1 backward. */
  static Tensor transform(Tensor x, int sign) {
    long n = x.size(1);
    if (n <= LONGEST_DIRECT) {
      return direct(x, (int) n, sign);
    }
    for (int factor = LONGEST_DIRECT; factor > 1; factor--) {
      if (n % factor == 0) {
        return split(x, factor, n / factor, sign);
      }
    }
    return convolved(x, n, sign);
  }

  private static Tensor direct(Tensor x, int n, int sign) {
    Tensor roots = roots(x, (long) n * n, i -> i / n * (i % n), n, sign).reshape(n, n, 2);
    Tensor timesI = Tensor.stack(List.of(roots.select(2, 1).neg(), roots.select(2, 0)), 2);
    Tensor matrix = Tensor.stack(List.of(roots, timesI), 1).reshape(2L * n, 2L * n);
    return Precision.full(() -> x.reshape(x.size(0), 2L * n).matmul(matrix)).reshape(x.shape());
  }

  private static Tensor split(Tensor x, long first, long second, int sign) {
    long rows = x.size(0);
    Tensor columns = transform(swapped(x, first, second).reshape(rows * second, first, 2), sign);
    Tensor turned =
        times(
            columns.reshape(x.shape()),
            roots(x, x.size(1), i -> i / first * (i % first), x.size(1), sign));
    Tensor result =
        transform(swapped(turned, second, first).reshape(rows * first, second, 2), sign);
    return swapped(result.reshape(x.shape()), first, second).reshape(x.shape());
  }

  private static Tensor swapped(Tensor x, long outer, long inner) {
    return x.reshape(x.size(0), outer, inner, 2).transpose(1, 2);
  }

  /** Uses {@code jk = (j² + k² - (k - j)²) / 2}. */
  private static Tensor convolved(Tensor x, long n, int sign) {
    long length = Long.highestOneBit(2 * n - 2) * 2;
    Tensor chirp = roots(x, n, i -> i * i, 2 * n, sign);
    Tensor signal = Kernels.factory(x).zeros(x.size(0), length, 2);
    signal.narrow(1, 0, n).copyInPlace(times(x, chirp));
    Tensor filter = Kernels.factory(x).zeros(1, length, 2);
    filter.narrow(1, 0, n).copyInPlace(chirp.mul(Kernels.factory(x).of(new double[] {1, -1})));
    filter.narrow(1, length - n + 1, n - 1).copyInPlace(filter.narrow(1, 1, n - 1).flip(1));
    Tensor spectrum = times(transform(signal, -1), transform(filter, -1));
    return times(transform(spectrum, 1).narrow(1, 0, n), chirp).div(length);
  }

  private static Tensor times(Tensor a, Tensor b) {
    Tensor straight = a.mul(b);
    Tensor crossed = a.mul(b.flip(-1));
    return Tensor.stack(
        List.of(
            straight.select(-1, 0).sub(straight.select(-1, 1)),
            crossed.select(-1, 0).add(crossed.select(-1, 1))),
        -1);
  }

  /**
   * {@code [count, 2]} powers of the first {@code order}th root of one, each reduced exactly before
   * its angle is taken.
   */
  private static Tensor roots(
      Tensor like, long count, LongUnaryOperator power, long order, int sign) {
    double[] parts = (double[]) CpuStorage.newArray(DType.F64, 2 * count);
    for (int i = 0; i < count; i++) {
      double angle = sign * 2 * Math.PI * (double) (power.applyAsLong(i) % order) / (double) order;
      parts[2 * i] = StrictMath.cos(angle);
      parts[2 * i + 1] = StrictMath.sin(angle);
    }
    return Kernels.factory(like).of(parts, count, 2);
  }
}
