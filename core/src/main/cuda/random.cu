// Philox4x32-10, turned into numbers by the very operations of kindling.backend.cpu.RandomKernels.
// Each of them is exactly rounded, so both give the same bits.
#include "philox.cuh"
#include "view.cuh"

// In the order of kindling.backend.Draw.Distribution.
enum Distribution { UNIFORM, NORMAL, BITS };

// An element's place in the stream is `start` plus its offset in `positions`, which has no data.
struct Draw {
  i64 count, distribution;
  Stream stream;
  i64 start;
  View positions, out;
};

// The bits at a position, from the top down: two words for a 64-bit dtype, and otherwise one.
INLINE u64 bits_at(const Draw& p, u64 position) {
  bool wide = p.out.dtype == F64 || p.out.dtype == I64;
  u64 pair = wide ? position : position >> 1;
  Words words = philox(p.stream.key(), p.stream.number, pair >> 1);
  u64 both = pair & 1 ? words.high : words.low;
  return wide ? both : (position & 1 ? both >> 32 : both) << 32;
}

INLINE double uniform(const Draw& p, u64 position, int bits) {
  return (double)(bits_at(p, position) >> (64 - bits) << (53 - bits)) * 0x1p-53;
}

// For a positive normal number, by the series of atanh.
INLINE double logarithm(double x) {
  i64 exponent = (__double_as_longlong(x * 1.4142135623730951) >> 52) - 1023;
  double m = __longlong_as_double(__double_as_longlong(x) - exponent * (1LL << 52));
  double s = (m - 1) / (m + 1);
  double series = 0;
#pragma unroll
  for (int k = 10; k >= 0; k--) series = fma(series, s * s, 2.0 / (2 * k + 1));
  return fma((double)exponent, 0.6931471805599453, s * series);
}

// Box and Muller's transform of the two uniform numbers at an even position and the next.
INLINE double normal(const Draw& p, u64 position) {
  int bits = p.out.dtype == F64 ? 53 : 32;
  double radius = sqrt(-2 * logarithm(1 - uniform(p, position & ~1ULL, bits)));
  double angle = (uniform(p, position | 1, bits) - 0.5) * (3.141592653589793 / 2);
  double square = angle * angle;
  double sine = 1, cosine = 1;
#pragma unroll
  for (int k = 8; k > 0; k--) {
    sine = fma(sine, square * (-1.0 / (2 * k * (2 * k + 1))), 1.0);
    cosine = fma(cosine, square * (-1.0 / (2 * k * (2 * k - 1))), 1.0);
  }
  sine *= angle;
  double half_sine = 2 * sine * cosine;
  double half_cosine = (cosine - sine) * (cosine + sine);
  return position & 1 ? radius * (2 * half_sine * half_cosine)
                      : radius * ((half_cosine - half_sine) * (half_cosine + half_sine));
}

KERNEL(draw, Draw, THREADS) {
  int precision = p.out.dtype == BF16 ? 8 : p.out.dtype == F16 ? 11 : p.out.dtype == F32 ? 24 : 53;
  FOR_EACH(i, p.count) {
    u64 position = p.start + offset_of(p.positions, i);
    i64 at = offset_of(p.out, i);
    if (p.distribution == BITS) {
      store(p.out, at, (i64)bits_at(p, position));
      continue;
    }
    double value = p.distribution == UNIFORM ? uniform(p, position, precision) : normal(p, position);
    if (p.out.dtype == F64) {
      store(p.out, at, value);
    } else {
      store(p.out, at, (float)value);
    }
  }
}

// With `starts`, the output is `rows` runs of lines of `width`, run r begins at line starts[r], and
// `positions` has the first position of each run.
struct Masking {
  i64 count;
  Dropout dropout;
  i64 start;
  View positions;
  i64 rows, width;
  const i64* starts;
  float* out;
};

INLINE u64 position_of(const Masking& p, i64 i) {
  if (!p.starts) return p.start + offset_of(p.positions, i);
  i64 row = 0;
#pragma unroll 1
  for (i64 end = p.rows; end - row > 1;) {
    i64 middle = (row + end) / 2;
    (p.starts[middle] * p.width <= i ? row : end) = middle;
  }
  return p.start + row * p.positions.axes[0].stride + i - p.starts[row] * p.width;
}

// Positions rise along the output, so four of them are neighbours if the outer two are three apart.
KERNEL(dropout_factors, Masking, THREADS) {
  FOR_EACH(four, (p.count + 3) / 4) {
    i64 first = 4 * four;
    u64 position = position_of(p, first);
    if (first + 4 <= p.count && position_of(p, first + 3) == position + 3) {
      *(Quad<float>*)(p.out + first) = p.dropout.factors(position);
      continue;
    }
#pragma unroll 1
    for (i64 i = first; i < first + 4 && i < p.count; i++) {
      p.out[i] = p.dropout.factors(position_of(p, i)).at[0];
    }
  }
}
