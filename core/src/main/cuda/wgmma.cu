// Matrix products of f16 and bf16 on the tensor cores of compute capability 9.0, summed in f32. They
// read both factors straight from shared memory. Each of a block's two warpgroups has half its rows.
#include "gemm.cuh"
#include "mma.cuh"

constexpr int ROWS = 128, COLUMNS = 256, DEPTH = 64, STAGES = 4, SUMS = COLUMNS / 2;
constexpr int PITCH = COLUMNS + 8;

#ifdef __CUDACC__

INLINE u32 shared_address(const void* pointer) { return __cvta_generic_to_shared(pointer); }

// Lets the tensor cores see what this thread has put in shared memory.
INLINE void publish_shared() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

INLINE void begin_products() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
INLINE void commit_products() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }

// Waits until at most PENDING committed groups of products are under way. No use of the sums moves
// before it.
template <int PENDING>
INLINE void await_products(float (&sums)[SUMS]) {
  asm volatile("wgmma.wait_group.sync.aligned %0;" : : "n"(PENDING) : "memory");
#pragma unroll
  for (int i = 0; i < (PENDING == 0 ? SUMS : 0); i++) asm volatile("" : "+f"(sums[i]) : : "memory");
}

#define FOUR(i) "+f"(sums[i]), "+f"(sums[i + 1]), "+f"(sums[i + 2]), "+f"(sums[i + 3])
#define SIXTEEN(i) FOUR(i), FOUR(i + 4), FOUR(i + 8), FOUR(i + 12)
#define TEN(tens) \
  "%" #tens "0, %" #tens "1, %" #tens "2, %" #tens "3, %" #tens "4, %" #tens "5, %" #tens "6, %" #tens "7, %" #tens "8, %" #tens "9, "
#define WGMMA(type)                                                                                   \
  asm volatile("{ .reg .pred adds; setp.ne.u32 adds, %132, 0;\n"                                      \
               "wgmma.mma_async.sync.aligned.m64n256k16.f32." type "." type " {" TEN() TEN(1) TEN(2)  \
               TEN(3) TEN(4) TEN(5) TEN(6) TEN(7) TEN(8) TEN(9) TEN(10) TEN(11)                        \
               "%120, %121, %122, %123, %124, %125, %126, %127}, %128, %129, adds, 1, 1, %130, %131; }" \
               : SIXTEEN(0), SIXTEEN(16), SIXTEEN(32), SIXTEEN(48), SIXTEEN(64), SIXTEEN(80),         \
                 SIXTEEN(96), SIXTEEN(112)                                                            \
               : "l"(a), "l"(b), "n"(A_ALONG_K ? 0 : 1), "n"(B_ALONG_K ? 0 : 1), "r"((u32)adds))

// A warpgroup starts a 64 x 16 by 16 x 256 product, which is added to its sums or replaces them.
template <DType TYPE, bool A_ALONG_K, bool B_ALONG_K>
INLINE void start_product(float (&sums)[SUMS], u64 a, u64 b, bool adds) {
  if constexpr (TYPE == F16) {
    WGMMA("f16");
  } else {
    WGMMA("bf16");
  }
}

#endif

// A panel is made of squares of 64 x 64, each of 64 lines of eight chunks that lie the way the factor
// does. A line's number shuffles its chunks, as the tensor cores' 128-byte swizzle expects.
constexpr int LINE = 8, SQUARE = 64 * LINE, LINES_AT_ONCE = THREADS / LINE;

template <int WIDTH, bool ALONG_K>
struct Squares {
  static constexpr int CHUNKS = WIDTH / 64 * SQUARE;

  const u16* next;
  i64 stride, pitch, panel_step;
  bool wide;
  int room, line = threadIdx.x / LINE, start = threadIdx.x % LINE * 8;

  INLINE Squares(const Product& p, const Matrices& x, i64 first, i64 size, i64 term)
      : stride(ALONG_K ? x.inner : x.outer), pitch(ALONG_K ? x.outer : x.inner), panel_step(DEPTH * x.inner) {
    room = at_most(size - first, WIDTH);
    next = matrix<u16>(p, x) + first * x.outer + term * x.inner;
    wide = is_aligned<Chunk>(next) && stride == 1 && pitch % 8 == 0;
    next += line * pitch + start * stride;
  }

  // How many lines and elements further than its first a thread's chunk number i lies in the factor.
  static INLINE int down(int i) { return (ALONG_K ? i : i % 2) * LINES_AT_ONCE; }
  static INLINE int across(int i) { return ALONG_K ? 0 : i / 2 * 64; }

  INLINE void fetch(Chunk* panel, i64 terms) {
    Chunk* to = panel + (threadIdx.x ^ line % 8);
    if (wide && room == WIDTH && terms >= DEPTH) {
#pragma unroll
      for (int i = 0; i < CHUNKS / THREADS; i++) {
        copy_async(to + i * THREADS, next + down(i) * pitch + across(i), 16);
      }
    } else {
      int depth = at_most(terms, DEPTH);
#pragma unroll 1
      for (int i = 0; i < CHUNKS / THREADS; i++) {
        bool inside = line + down(i) < (ALONG_K ? room : depth);
        int count = inside ? (ALONG_K ? depth : room) - start - across(i) : 0;
        fetch_chunk(to + i * THREADS, next + down(i) * pitch + across(i) * stride, stride, count, wide);
      }
    }
    next += panel_step;
  }

  // The matrix descriptor of the 16 terms from `term` on. Eight lines are 1,024 bytes from the next
  // eight, and a square is 8,192 from the next.
  static INLINE u64 describe(const Chunk* square, int term) {
    u32 address = shared_address(square) + (ALONG_K ? 2 * term : 128 * term);
    constexpr u64 SWIZZLE = 1ULL << 62, LEADING = (ALONG_K ? 1 : 8192 / 16) << 16, STRIDE = 1024ULL / 16 << 32;
    return SWIZZLE | STRIDE | LEADING | address % (1 << 18) / 16;
  }
};

// Leaves the tile's sums where the ring was, in rows that are PITCH apart.
template <DType TYPE, bool A_ALONG_K, bool B_ALONG_K>
INLINE void sum_terms(const Product& p, const Share<ROWS, COLUMNS>& share, Chunk* ring) {
  using A = Squares<ROWS, A_ALONG_K>;
  using B = Squares<COLUMNS, B_ALONG_K>;
  constexpr int STAGE = A::CHUNKS + B::CHUNKS, AHEAD = STAGES - 2;
  A a(p, p.a, share.row, p.m, share.term);
  B b(p, p.b, share.column, p.n, share.term);
  i64 unread = share.terms;
  auto fetch = [&](u32 panel) {
    if (unread > 0 || panel == 0) {
      a.fetch(ring + panel % STAGES * STAGE, unread);
      b.fetch(ring + panel % STAGES * STAGE + A::CHUNKS, unread);
    }
    unread -= DEPTH;
    commit_copies();
  };
#pragma unroll 1
  for (u32 panel = 0; panel < AHEAD; panel++) fetch(panel);
  // In any other form of this loop, the ptxas of CUDA 12.0 waits for each product in turn.
  float sums[SUMS] = {};
  u32 panel = 0;
#pragma unroll 1
  do {
    await_copies<AHEAD - 1>();
    publish_shared();
    // This panel has come, and both warpgroups are done with the last but one, whose stage is next.
    __syncthreads();
    const Chunk* stage = ring + panel % STAGES * STAGE;
    begin_products();
#pragma unroll
    for (int term = 0; term < DEPTH; term += 16) {
      start_product<TYPE, A_ALONG_K, B_ALONG_K>(sums, A::describe(stage + threadIdx.x / 128 * SQUARE, term),
                                                B::describe(stage + A::CHUNKS, term), panel > 0 || term > 0);
    }
    commit_products();
    fetch(panel++ + AHEAD);
    await_products<1>(sums);
  } while (unread > -AHEAD * DEPTH);
  await_products<0>(sums);

  float* corner = (float*)ring + (threadIdx.x / WARP * 16 + threadIdx.x % WARP / 4) * PITCH + threadIdx.x % 4 * 2;
  __syncthreads();
#pragma unroll
  for (int i = 0; i < SUMS; i += 2) *(float2*)(corner + i / 2 % 2 * 8 * PITCH + i / 4 * 8) = {sums[i], sums[i + 1]};
}

template <DType TYPE>
INLINE void multiply_halves(const Product& p) {
  // The swizzle follows the bits of an address, so the ring starts at a multiple of 1,024 bytes.
  char* memory = (char*)dynamic_shared();
  Chunk* ring = (Chunk*)(memory + -shared_address(memory) % 1024);
  Share<ROWS, COLUMNS> share(p);
  if (p.a.along_k) {
    p.b.along_k ? sum_terms<TYPE, true, true>(p, share, ring) : sum_terms<TYPE, true, false>(p, share, ring);
  } else {
    p.b.along_k ? sum_terms<TYPE, false, true>(p, share, ring) : sum_terms<TYPE, false, false>(p, share, ring);
  }
  __syncthreads();
  write_halves<TYPE, THREADS, ROWS, COLUMNS, PITCH>(p, (const float*)ring, share.row, share.column);
}

// ProductKernel.java lists these with their tiles, threads and shared memory.
KERNEL(wgmma_f16, Product, THREADS, 1) { multiply_halves<F16>(p); }
KERNEL(wgmma_bf16, Product, THREADS, 1) { multiply_halves<BF16>(p); }
