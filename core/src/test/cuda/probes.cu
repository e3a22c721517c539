// Kernels, most of them wrong, with which StandInTest checks the stand-in itself.
#include "kernel.cuh"

struct Probe {
  float* data;
  i64 n;
};

KERNEL(count, Probe, THREADS) {
  FOR_EACH(i, p.n) p.data[i] = i;
}

// Sums each block's thread numbers by shuffles and shared memory.
KERNEL(sum, Probe, THREADS) {
  __shared__ float sums[THREADS / 32];
  float sum = threadIdx.x + blockIdx.x;
  for (int bit = 16; bit > 0; bit /= 2) sum += __shfl_xor_sync(~0u, sum, bit);
  if (threadIdx.x % 32 == 0) sums[threadIdx.x / 32] = sum;
  __syncthreads();
  if (threadIdx.x > 0) return;
  for (int warp = 1; warp < THREADS / 32; warp++) sum += sums[warp];
  p.data[blockIdx.x] = sum;
}

KERNEL(read_shared, Probe, THREADS) {
  __shared__ float values[THREADS];
  values[threadIdx.x] = 1;
  __syncthreads();
  p.data[0] = values[p.n];
}

KERNEL(read_fresh_shared, Probe, THREADS) {
  __shared__ float values[THREADS];
  if (threadIdx.x < p.n) values[threadIdx.x] = 1;
  __syncthreads();
  p.data[threadIdx.x] = values[threadIdx.x];
}

KERNEL(write_four, Probe, THREADS) { *(float4*)(p.data + p.n) = make_float4(1, 2, 3, 4); }

KERNEL(two_barriers, Probe, THREADS) {
  if (threadIdx.x < p.n) {
    __syncthreads();
  } else {
    __syncthreads();
  }
}

KERNEL(barrier_or_shuffle, Probe, THREADS) {
  if (threadIdx.x < p.n) {
    __syncthreads();
  } else {
    p.data[0] = __shfl_xor_sync(~0u, 1.0f, 1);
  }
}

// The twin of the PTX in UserKernelChecks.java, which has a parameter for each field.
struct Cube {
  const float* x;
  float* out;
  int n;
  float factor;
};

KERNEL(scaled_cube, Cube, THREADS) {
  int i = blockIdx.x * blockDim.x + threadIdx.x;
  if (i < p.n) p.out[i] = p.x[i] * p.x[i] * p.x[i] * p.factor;
}
