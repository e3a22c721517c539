// What every kernel builds on. The tests compile the same sources with g++, and bring their own
// twins of whatever stands under __CUDACC__.
#pragma once

using i64 = long long;
using u64 = unsigned long long;
using u32 = unsigned int;
using u16 = unsigned short;
using u8 = unsigned char;

#ifdef __CUDACC__

// A kernel's one parameter is a struct of 8-byte fields, called `p`, which Launch.java fills in
// order. What follows the struct's type are the launch bounds.
#define KERNEL(name, Parameters, ...)                       \
  extern "C" __global__ void __launch_bounds__(__VA_ARGS__) \
      name(const __grid_constant__ Parameters p)

__device__ __forceinline__ float from_f16(u16 bits) {
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
  return value;
}

__device__ __forceinline__ u16 to_f16(float value) {
  u16 bits;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
  return bits;
}

// The shared memory whose size the launch gives.
__device__ __forceinline__ void* dynamic_shared() {
  extern __shared__ __align__(16) char dynamic_bytes[];
  return dynamic_bytes;
}

#endif

#define INLINE __device__ __forceinline__

// For long and seldom used code, which would otherwise be repeated all over the PTX.
#define OUTLINE static __device__ __noinline__

// The threads in a block, unless a kernel says otherwise.
constexpr int THREADS = 256;

constexpr int WARP = 32;

// In the order of kindling.DType. A CONSTANT operand is one number at every position.
enum DType { BOOL, U8, I32, U32, I64, F16, BF16, F32, F64, CONSTANT };

INLINE float from_bf16(u16 bits) { return __uint_as_float((u32)bits << 16); }

INLINE u16 to_bf16(float value) {
  u32 bits = __float_as_uint(value);
  return value != value ? 0x7FC0 : (u16)((bits + 0x7FFF + ((bits >> 16) & 1)) >> 16);
}

// Visits each position below `count` once, for a grid of any size.
#define FOR_EACH(i, count)                                             \
  for (i64 i = (i64)blockIdx.x * THREADS + threadIdx.x; i < (count); \
       i += (i64)gridDim.x * THREADS)

// Four neighbours, which move in one access.
template <class T>
struct alignas(4 * sizeof(T)) Quad {
  T at[4];
};

template <class T>
INLINE bool is_aligned(const void* address) {
  return (u64)address % sizeof(T) == 0;
}

INLINE int at_most(i64 count, int limit) { return count < limit ? (int)count : limit; }

// Divides numbers below 2^31 by `size` with one multiplication. Launch.java finds the other fields.
struct Divisor {
  i64 size, multiplier, shift;

  // Takes the last coordinate off a row-major position.
  INLINE int peel(u32& position) const {
    u32 outer = (__umulhi(position, (u32)multiplier) + position) >> (u32)shift;
    int coordinate = position - outer * (u32)size;
    position = outer;
    return coordinate;
  }
};
