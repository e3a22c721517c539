// The instructions of the tensor cores, from compute capability 8.0 on.
#pragma once
#include "kernel.cuh"

#ifdef __CUDACC__

// Starts a copy of 16 bytes to shared memory, of which all but the first `bytes` are zeros.
INLINE void copy_async(void* to, const void* from, int bytes) {
  asm volatile("cp.async.cg.shared.global [%0], [%1], 16, %2;"
               :
               : "r"((u32)__cvta_generic_to_shared(to)), "l"(from), "r"(bytes)
               : "memory");
}

INLINE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }

// Waits until at most PENDING of this thread's committed groups of copies are on their way.
template <int PENDING>
INLINE void await_copies() {
  asm volatile("cp.async.wait_group %0;" : : "n"(PENDING) : "memory");
}

// A warp reads four 8 x 8 matrices, of which each lane names one row.
INLINE void load_matrices(u32 (&to)[4], const void* row, bool transposed) {
  asm volatile(
      "{ .reg .pred t; setp.ne.u32 t, %5, 0;\n"
      "@t ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];\n"
      "@!t ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4]; }"
      : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
      : "r"((u32)__cvta_generic_to_shared(row)), "r"((u32)transposed)
      : "memory");
}

// A warp adds a 16 x 16 by 16 x 8 product to its sums.
#define DEFINE_MMA(type)                                                                  \
  INLINE void mma_##type(float (&sums)[4], const u32 (&a)[4], u32 b0, u32 b1) {           \
    asm("mma.sync.aligned.m16n8k16.row.col.f32." #type "." #type                          \
        ".f32 {%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"            \
        : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])                      \
        : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1));                  \
  }
DEFINE_MMA(f16)
DEFINE_MMA(bf16)

// Rounds two neighbours to bf16.
INLINE u32 round_pair(float first, float second) {
  u32 pair;
  asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(second), "f"(first));
  return pair;
}

#endif

// Eight neighbouring elements: the unit of a copy, and a row of an 8 x 8 matrix.
struct alignas(16) Chunk {
  u32 pairs[4];
};

// Fills a chunk with up to `count` elements, and then zeros. `wide` ones are aligned neighbours.
INLINE void fetch_chunk(Chunk* to, const u16* from, i64 stride, int count, bool wide) {
  if (wide && count > 0) {
    copy_async(to, from, count < 8 ? 2 * count : 16);
    return;
  }
  u32 values[8];
#pragma unroll
  for (int i = 0; i < 8; i++, from += stride) values[i] = i < count ? *from : 0;
  Chunk chunk;
#pragma unroll
  for (int i = 0; i < 4; i++) chunk.pairs[i] = values[2 * i] | values[2 * i + 1] << 16;
  *to = chunk;
}
