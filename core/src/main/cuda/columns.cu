// Sums down the columns of a contiguous f32 matrix: the gradients of biases and of layer norm's
// weights. A block takes `part` rows of WARP columns, and each such strip has a ticket.
#include "blocks.cuh"
#include "formulas.cuh"

constexpr int DOWN = THREADS / WARP, AT_ONCE = 4;

struct Columns {
  i64 rows, columns, part, function;
  const float *x, *saved;
  const float2* moments;
  float *gated, *sums, *weighted_sums;
  float2* parts;
  u32* tickets;
};

// The first warp gets each column's sums.
INLINE float2 sum_down(float2 own) {
  __shared__ float2 shares[THREADS];
  shares[threadIdx.x] = own;
  __syncthreads();
  if (threadIdx.x >= WARP) return own;
#pragma unroll
  for (int i = 1; i < DOWN; i++) {
    own = {own.x + shares[i * WARP + threadIdx.x].x, own.y + shares[i * WARP + threadIdx.x].y};
  }
  return own;
}

// `terms` turns an element of x and of `saved`, at a row and an offset, into the two terms.
template <bool SAVED, class Terms>
INLINE void sum_columns(const Columns& p, Terms terms) {
  i64 column = (i64)blockIdx.x * WARP + threadIdx.x % WARP, end = (blockIdx.y + 1) * p.part;
  bool inside = column < p.columns;
  end = !inside ? 0 : end < p.rows ? end : p.rows;
  float2 sums = {0, 0};
#pragma unroll 1
  for (i64 first = blockIdx.y * p.part + threadIdx.x / WARP; first < end; first += AT_ONCE * DOWN) {
    float x[AT_ONCE], saved[AT_ONCE];
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      i64 row = first + i * DOWN;
      x[i] = row < end ? p.x[row * p.columns + column] : 0;
      saved[i] = SAVED && row < end ? p.saved[row * p.columns + column] : 0;
    }
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      i64 row = first + i * DOWN;
      if (row >= end) break;
      float2 next = terms(x[i], saved[i], row, row * p.columns + column);
      sums = {sums.x + next.x, sums.y + next.y};
    }
  }
  sums = sum_down(sums);
  if (gridDim.y > 1) {
    float2* parts = p.parts + (i64)blockIdx.x * gridDim.y * WARP + threadIdx.x % WARP;
    if (threadIdx.x < WARP) parts[blockIdx.y * WARP] = sums;
    if (!arrives_last(p.tickets + blockIdx.x, gridDim.y)) return;
    sums = {0, 0};
#pragma unroll 4
    for (u32 part = threadIdx.x / WARP; part < gridDim.y; part += DOWN) {
      sums = {sums.x + parts[part * WARP].x, sums.y + parts[part * WARP].y};
    }
    sums = sum_down(sums);
  }
  if (threadIdx.x < WARP && inside) {
    p.sums[column] = sums.x;
    if (p.weighted_sums) p.weighted_sums[column] = sums.y;
  }
}

KERNEL(column_sums, Columns, THREADS) {
  sum_columns<false>(p, [](float x, float, i64, i64) { return float2{x, 0}; });
}

// Passes x back through an activation, into `gated`, and sums that.
KERNEL(gated_column_sums, Columns, THREADS) {
  sum_columns<true>(p, [&](float x, float saved, i64, i64 at) {
    return float2{p.gated[at] = apply(p.function, x, saved, nullptr), 0};
  });
}

// Also sums x times the normalized `saved`.
KERNEL(normalized_column_sums, Columns, THREADS) {
  sum_columns<true>(p, [&](float x, float saved, i64 row, i64) {
    float2 moments = p.moments[row];
    return float2{x, x * ((saved - moments.x) * moments.y)};
  });
}
