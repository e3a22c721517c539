// How the threads of a block, and the blocks of a launch, add up their shares in a fixed order.
#pragma once
#include "kernel.cuh"

// Every thread of a group of LANES neighbours gets the group's sum.
template <int LANES = WARP, class T>
INLINE T lanes_sum(T value) {
#pragma unroll
  for (int distance = LANES / 2; distance > 0; distance /= 2) {
    value += __shfl_xor_sync(~0u, value, distance);
  }
  return value;
}

// It passes over NaN.
template <int LANES = WARP>
INLINE float lanes_max(float value) {
#pragma unroll
  for (int distance = LANES / 2; distance > 0; distance /= 2) {
    value = fmaxf(value, __shfl_xor_sync(~0u, value, distance));
  }
  return value;
}

// Joins one value of each of a block's warps, for all THREADS threads.
template <class T, class Join>
INLINE T join_warps(T value, Join join) {
  __shared__ T partial[THREADS / WARP];
  __syncthreads();
  if (threadIdx.x % WARP == 0) partial[threadIdx.x / WARP] = value;
  __syncthreads();
  value = partial[0];
#pragma unroll
  for (int warp = 1; warp < THREADS / WARP; warp++) value = join(value, partial[warp]);
  return value;
}

template <class T>
INLINE T block_sum(T value) {
  return join_warps(lanes_sum(value), [](T a, T b) { return a + b; });
}

// Whether this block is the last of so many to get here. It then sees what the others wrote, and
// can add their parts in order, which spares a second launch. A ticket is zero before and after.
INLINE bool arrives_last(u32* ticket, u32 blocks) {
  __shared__ u32 earlier[1];
  __threadfence();
  __syncthreads();
  if (threadIdx.x == 0) {
    earlier[0] = atomicInc(ticket, blocks - 1);
    __threadfence();
  }
  __syncthreads();
  return earlier[0] == blocks - 1;
}

// Two sums that are kept side by side.
struct alignas(16) SumPair {
  double first, second;
};

// Adds the threads' shares over `blocks` blocks, of which this is number `block`. It is true for
// the one thread that then has the totals in `sums`.
INLINE bool grid_sums(SumPair& sums, SumPair* parts, u32* ticket, u32 block, u32 blocks) {
  sums = {block_sum(sums.first), block_sum(sums.second)};
  if (blocks > 1) {
    if (threadIdx.x == 0) parts[block] = sums;
    if (!arrives_last(ticket, blocks)) return false;
    sums = {0, 0};
#pragma unroll 1
    for (u32 i = threadIdx.x; i < blocks; i += THREADS) {
      sums = {sums.first + parts[i].first, sums.second + parts[i].second};
    }
    sums = {block_sum(sums.first), block_sum(sums.second)};
  }
  return threadIdx.x == 0;
}
