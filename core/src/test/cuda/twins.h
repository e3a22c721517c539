// CUDA C's keywords and built-in functions, and what kernel.cuh has under __CUDACC__, for g++.
#pragma once

#include <math.h>
#include <stdint.h>
#include <string.h>

#include "device.h"

#define __device__
#define __host__
#define __forceinline__ inline
#define __noinline__ __attribute__((noinline))
#define __align__(bytes) __attribute__((aligned(bytes)))
#define __constant__ const
// One block runs at a time.
#define __shared__ static

#define STAND_IN_UNCHECKED __attribute__((no_sanitize("kernel-address", "undefined")))

#define KERNEL(name, Parameters, ...) STAND_IN_KERNEL(name, Parameters)
#define STAND_IN_KERNEL(name, Parameters)                                            \
  void name##_body(const Parameters& p);                                             \
  [[gnu::constructor]] void name##_register() {                                      \
    stand_in::register_kernel(MODULE, #name, sizeof(Parameters), [](const void* p) { \
      name##_body(*static_cast<const Parameters*>(p));                               \
    });                                                                              \
  }                                                                                  \
  void name##_body(const Parameters& p)

#define threadIdx (dim3{stand_in::thread_index(), 0, 0})
#define blockDim (dim3{stand_in::block_size(), 1, 1})
#define blockIdx (stand_in::block_index())
#define gridDim (stand_in::grid_size())

#define __syncthreads() stand_in::barrier(__LINE__)

using stand_in::dynamic_shared;

// One thread runs at a time, and sees all that the others have written.
inline void __threadfence() {}

inline unsigned atomicInc(unsigned* address, unsigned limit) {
  unsigned old = *address;
  *address = old >= limit ? 0 : old + 1;
  return old;
}

inline void __syncwarp() { stand_in::exchange(0); }

template <class T>
T __shfl_sync(unsigned mask, T value, int lane) {
  if (mask != ~0u) stand_in::violation("only shuffles of a whole warp are emulated");
  return stand_in::exchange(value)[lane & (stand_in::WARP - 1)];
}

template <class T>
T __shfl_xor_sync(unsigned mask, T value, int bits) {
  return __shfl_sync(mask, value, stand_in::lane() ^ bits);
}

template <class T>
T __shfl_down_sync(unsigned mask, T value, int distance) {
  int lane = stand_in::lane();
  return __shfl_sync(mask, value, lane + distance < stand_in::WARP ? lane + distance : lane);
}

#define STAND_IN_PAIR(Name, T)         \
  struct alignas(2 * sizeof(T)) Name { \
    T x, y;                            \
  };                                   \
  inline Name make_##Name(T x, T y) { return {x, y}; }
#define STAND_IN_QUAD(Name, T)         \
  struct alignas(4 * sizeof(T)) Name { \
    T x, y, z, w;                      \
  };                                   \
  inline Name make_##Name(T x, T y, T z, T w) { return {x, y, z, w}; }

STAND_IN_PAIR(float2, float)
STAND_IN_PAIR(double2, double)
STAND_IN_PAIR(int2, int)
STAND_IN_PAIR(uint2, unsigned)
STAND_IN_QUAD(float4, float)
STAND_IN_QUAD(int4, int)
STAND_IN_QUAD(uint4, unsigned)

#define STAND_IN_MIN_MAX(T)                        \
  inline T min(T a, T b) { return a < b ? a : b; } \
  inline T max(T a, T b) { return a > b ? a : b; }

STAND_IN_MIN_MAX(int)
STAND_IN_MIN_MAX(unsigned)
STAND_IN_MIN_MAX(long long)
STAND_IN_MIN_MAX(unsigned long long)

// Without these, floats would be truncated to fit one of the above.
inline float min(float a, float b) { return fminf(a, b); }
inline float max(float a, float b) { return fmaxf(a, b); }
inline double min(double a, double b) { return fmin(a, b); }
inline double max(double a, double b) { return fmax(a, b); }

template <class T>
T __ldg(const T* address) {
  return *address;
}

inline unsigned __float_as_uint(float x) { return __builtin_bit_cast(unsigned, x); }
inline float __uint_as_float(unsigned x) { return __builtin_bit_cast(float, x); }
inline int __float_as_int(float x) { return __builtin_bit_cast(int, x); }
inline float __int_as_float(int x) { return __builtin_bit_cast(float, x); }
inline long long __double_as_longlong(double x) { return __builtin_bit_cast(long long, x); }
inline double __longlong_as_double(long long x) { return __builtin_bit_cast(double, x); }
inline unsigned __umulhi(unsigned a, unsigned b) { return uint64_t{a} * b >> 32; }

inline float from_f16(unsigned short bits) {
  unsigned magnitude = bits & 0x7FFF;
  float value = magnitude >= 0x7C00  ? __uint_as_float(0x7F800000 | magnitude << 13)
                : magnitude >= 0x400 ? __uint_as_float((magnitude << 13) + (112 << 23))
                                     : magnitude * 0x1p-24f;
  return bits & 0x8000 ? -value : value;
}

inline unsigned short to_f16(float value) {
  if (value != value) return 0x7FFF;
  unsigned sign = __float_as_uint(value) >> 16 & 0x8000;
  float magnitude = fabsf(value);
  if (magnitude >= 65520.0f) return sign | 0x7C00;
  if (magnitude < 0x1p-14f) return sign | (unsigned)rintf(magnitude * 0x1p24f);
  unsigned bits = __float_as_uint(magnitude) - (112 << 23);
  return sign | (bits + 0xFFF + (bits >> 13 & 1)) >> 13;
}
