package kindling.backend.cpu;

import kindling.DType;
import kindling.backend.Draw;
import kindling.backend.Strided;
import kindling.backend.cpu.threads.Threads;

/**
 * Turns Philox's words into numbers: a word for each element, or two for a 64-bit dtype. Only
 * exactly rounded arithmetic is used, so any device can give the same bits.
 */
final class RandomKernels {
  private static final int GRAIN = 1 << 13;

  private final Philox philox;
  private final boolean wide;
  private final int precision;
  private long pair = -1;
  private double even;
  private double odd;

  private RandomKernels(Draw draw, DType dtype) {
    philox = new Philox(draw.seed(), draw.stream());
    wide = dtype.bytes() == Long.BYTES;
    precision =
        switch (dtype) {
          case BF16 -> 8;
          case F16 -> 11;
          case F32 -> 24;
          default -> 53;
        };
  }

  static void random(Draw draw, Strided out) {
    Threads.forRanges(
        out.count(),
        GRAIN,
        (start, end) -> new RandomKernels(draw, out.dtype()).fill(draw, out, start, end));
  }

  /** Dropout's numbers, a run of neighbouring positions at a time. */
  private void fillFractions(Walk position, Dense<float[]> out, long start, long end) {
    position.seek(start);
    for (int p = (int) start, n; p < end; p += n) {
      n = (int) Math.min(MapKernels.next(p, end), position.left);
      philox.fractions(position.offset, out.values, out.at + p, n);
      position.advance(n);
    }
  }

  private void fill(Draw draw, Strided out, long start, long end) {
    Walk position = new Walk(draw.positions());
    if (draw.distribution() == Draw.Distribution.UNIFORM
        && position.stride == 1
        && MapKernels.isPlain(Domains.FLOAT, out)) {
      fillFractions(position, Dense.of(out), start, end);
      return;
    }
    Strip<?> to = Strip.of(out, 1);
    double[] reals = Scratch.array(Domains.DOUBLE, 0, Strip.LENGTH);
    long[] integers = Scratch.array(Domains.LONG, 0, Strip.LENGTH);
    Draw.Distribution distribution = draw.distribution();
    position.seek(start);
    for (long p = start; p < end; p += Strip.LENGTH) {
      int n = MapKernels.next(p, end);
      for (int i = 0; i < n; i++) {
        if (distribution == Draw.Distribution.UNIFORM) {
          reals[i] = uniform(position.offset, precision);
        } else if (distribution == Draw.Distribution.NORMAL) {
          reals[i] = normal(position.offset);
        } else {
          integers[i] = philox.doubleWord(position.offset);
        }
        position.advance(1);
      }
      MapKernels.cast(distribution == Draw.Distribution.BITS ? integers : reals, 0, to, p, n);
    }
  }

  private double uniform(long position, int bits) {
    long word = wide ? philox.doubleWord(position) : philox.word(position) << 32;
    return (double) ((word >>> (64 - bits)) << (53 - bits)) * 0x1p-53;
  }

  /** Box and Muller's transform of the two uniform numbers at an even position and the next. */
  private double normal(long position) {
    if (position >>> 1 != pair) {
      pair = position >>> 1;
      int bits = wide ? 53 : 32;
      double radius = Math.sqrt(-2 * log(1 - uniform(2 * pair, bits)));
      // The series converge quickly for a quarter of the angle; it is then doubled twice.
      double angle = (uniform(2 * pair + 1, bits) - 0.5) * (Math.PI / 2);
      double square = angle * angle;
      double sine = 1;
      double cosine = 1;
      for (int k = 8; k > 0; k--) {
        sine = Math.fma(sine, square * (-1.0 / (2 * k * (2 * k + 1))), 1);
        cosine = Math.fma(cosine, square * (-1.0 / (2 * k * (2 * k - 1))), 1);
      }
      sine *= angle;
      double halfSine = 2 * sine * cosine;
      double halfCosine = (cosine - sine) * (cosine + sine);
      even = radius * ((halfCosine - halfSine) * (halfCosine + halfSine));
      odd = radius * (2 * halfSine * halfCosine);
    }
    return (position & 1) == 0 ? even : odd;
  }

  /** For a positive normal number, by the series of atanh. */
  private static double log(double x) {
    int exponent = Math.getExponent(x * Math.sqrt(2));
    double m = Double.longBitsToDouble(Double.doubleToRawLongBits(x) - ((long) exponent << 52));
    double s = (m - 1) / (m + 1);
    double series = 0;
    for (int k = 10; k >= 0; k--) {
      series = Math.fma(series, s * s, 2.0 / (2 * k + 1));
    }
    return Math.fma(exponent, 0.6931471805599453, s * series);
  }
}
