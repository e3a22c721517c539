// Batch norm of a contiguous f32 [rows, channels, positions]. The grid counts channels on x, and
// parts of a channel on y. A kernel moves units of one element, or with `_packed` of four.
#include "blocks.cuh"

struct Channels {
  // A row has `line` units of a channel, a channel has `units` in all, and a block takes `part`.
  Divisor line;
  i64 units, part;
  double count, epsilon;
  const float *x, *upstream, *weight, *bias;
  float *mean, *variance, *by_weight, *by_bias, *out;
  // If given, the running moments, and those that follow them.
  double momentum;
  const float *running_mean, *running_variance;
  float *next_mean, *next_variance;
  SumPair* parts;
  u32* tickets;
};

template <int N>
struct alignas(4 * N) Unit {
  float at[N];
};

constexpr int AT_ONCE = 4;

// Gives `work` each of this thread's units of x and, if asked for, of the upstream gradient.
template <int N, bool UPSTREAM, class Work>
INLINE void each_unit(const Channels& p, Work work) {
  u32 end = min((blockIdx.y + 1) * (u32)p.part, (u32)p.units);
#pragma unroll 1
  for (u32 first = blockIdx.y * (u32)p.part + threadIdx.x; first < end; first += AT_ONCE * THREADS) {
    Unit<N> x[AT_ONCE], upstream[AT_ONCE] = {};
    u32 at[AT_ONCE];
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      u32 row = first + i * THREADS < end ? first + i * THREADS : first;
      int within = p.line.peel(row);
      at[i] = (row * gridDim.x + blockIdx.x) * (u32)p.line.size + within;
      x[i] = ((const Unit<N>*)p.x)[at[i]];
      if (UPSTREAM) upstream[i] = ((const Unit<N>*)p.upstream)[at[i]];
    }
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      if (first + i * THREADS < end) work(x[i], upstream[i], at[i]);
    }
  }
}

INLINE bool channel_sums(const Channels& p, SumPair& sums) {
  return grid_sums(sums, p.parts + blockIdx.x * gridDim.y, p.tickets + blockIdx.x, blockIdx.y, gridDim.y);
}

INLINE float inverse_deviation(const Channels& p) {
  return 1 / sqrtf(p.variance[blockIdx.x] + (float)p.epsilon);
}

// One pass. A thread sums distances from its own first value, so that a large mean cancels nothing
// in f32, and then moves its sums to the channel's first value in f64.
template <int N>
INLINE void moments(const Channels& p) {
  float origin = 0, sum = 0, squares = 0;
  int seen = 0;
  each_unit<N, false>(p, [&](Unit<N> x, Unit<N>, u32) {
    if (seen == 0) origin = x.at[0];
    seen += N;
#pragma unroll
    for (int i = 0; i < N; i++) {
      sum += x.at[i] - origin;
      squares = fmaf(x.at[i] - origin, x.at[i] - origin, squares);
    }
  });
  u32 channel = blockIdx.x;
  double first = p.x[channel * p.line.size * N], shift = origin - first;
  SumPair sums = {sum + seen * shift, squares + (2 * (double)sum + seen * shift) * shift};
  if (!channel_sums(p, sums)) return;
  double distance = sums.first / p.count, spread = sums.second / p.count - distance * distance;
  float mean = first + distance, variance = spread < 0 ? 0 : spread;
  p.mean[channel] = mean;
  p.variance[channel] = variance;
  if (p.next_mean) {
    float stays = 1 - p.momentum, moves = p.momentum, unbiased = variance * (float)(p.count / (p.count - 1));
    p.next_mean[channel] = p.running_mean[channel] * stays + mean * moves;
    p.next_variance[channel] = p.running_variance[channel] * stays + unbiased * moves;
  }
}

template <int N>
INLINE void normalize(const Channels& p) {
  float mean = p.mean[blockIdx.x], shift = p.bias[blockIdx.x];
  float scale = inverse_deviation(p) * p.weight[blockIdx.x];
  each_unit<N, false>(p, [&](Unit<N> x, Unit<N>, u32 at) {
#pragma unroll
    for (int i = 0; i < N; i++) x.at[i] = (x.at[i] - mean) * scale + shift;
    ((Unit<N>*)p.out)[at] = x;
  });
}

template <int N>
INLINE void affine_gradients(const Channels& p) {
  float mean = p.mean[blockIdx.x], sum = 0, products = 0;
  each_unit<N, true>(p, [&](Unit<N> x, Unit<N> upstream, u32) {
#pragma unroll
    for (int i = 0; i < N; i++) {
      sum += upstream.at[i];
      products = fmaf(x.at[i] - mean, upstream.at[i], products);
    }
  });
  SumPair sums = {sum, products};
  if (!channel_sums(p, sums)) return;
  p.by_bias[blockIdx.x] = sums.first;
  p.by_weight[blockIdx.x] = (float)sums.second * inverse_deviation(p);
}

// For moments that were computed from x.
template <int N>
INLINE void input_gradient(const Channels& p) {
  float mean = p.mean[blockIdx.x], inverse = inverse_deviation(p), gain = p.weight[blockIdx.x] * inverse;
  float slope = p.by_weight[blockIdx.x] / (float)-p.count * inverse * gain;
  float level = p.by_bias[blockIdx.x] / (float)-p.count * gain;
  each_unit<N, true>(p, [&](Unit<N> x, Unit<N> upstream, u32 at) {
#pragma unroll
    for (int i = 0; i < N; i++) x.at[i] = (x.at[i] - mean) * slope + level + upstream.at[i] * gain;
    ((Unit<N>*)p.out)[at] = x;
  });
}

#define UNIT_KERNELS(name)                                 \
  KERNEL(name##_single, Channels, THREADS) { name<1>(p); } \
  KERNEL(name##_packed, Channels, THREADS) { name<4>(p); }

UNIT_KERNELS(moments)
UNIT_KERNELS(normalize)
UNIT_KERNELS(affine_gradients)
UNIT_KERNELS(input_gradient)
