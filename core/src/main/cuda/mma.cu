// Matrix products of f16 and bf16 on tensor cores, summed in f32. Panels of both factors flow into
// a ring in shared memory, and each of a block's four warps multiplies for a quarter of its tile.
#include "gemm.cuh"
#include "mma.cuh"

constexpr int TEAM = 128, STAGES = 3;

// A factor's way through shared memory, in panels of DEPTH terms by WIDTH rows or columns. A panel
// lies the way the factor does, in lines of chunks, with zeros from beyond the factor's edges.
template <int WIDTH, int DEPTH>
struct Panels {
  static constexpr int CHUNKS = WIDTH * DEPTH / 8;

  const Matrices& x;
  const u16* next;
  i64 step;
  bool along_k, wide, whole;
  int room, line, start;

  INLINE Panels(const Product& p, const Matrices& x, i64 first, i64 size, i64 term) : x(x) {
    along_k = (int)x.along_k;
    room = at_most(size - first, WIDTH);
    line = along_k ? threadIdx.x / (DEPTH / 8) : threadIdx.x / (WIDTH / 8);
    start = (along_k ? threadIdx.x % (DEPTH / 8) : threadIdx.x % (WIDTH / 8)) * 8;
    next = matrix<u16>(p, x) + first * x.outer + term * x.inner;
    wide = is_aligned<Chunk>(next) && stride() == 1 && pitch() % 8 == 0;
    whole = wide && room == WIDTH;
    step = skip() * pitch();
    next += line * pitch() + start * stride();
  }

  INLINE int skip() const { return along_k ? TEAM * 8 / DEPTH : TEAM * 8 / WIDTH; }
  INLINE i64 stride() const { return along_k ? x.inner : x.outer; }
  INLINE i64 pitch() const { return along_k ? x.outer : x.inner; }

  // Shuffles chunks so that the eight rows of a matrix fall in different banks.
  INLINE int place(int chunk) const {
    static_assert(DEPTH <= 64 && (WIDTH == 64 || WIDTH == 128), "a line has at most 16 chunks");
    return chunk ^ (chunk >> (WIDTH == 128 && !along_k ? 4 : 3) & 7);
  }

  INLINE void fetch(Chunk* panel, i64 terms) {
    Chunk* to = panel + place(threadIdx.x);
    const u16* from = next;
    if (whole && terms >= DEPTH) {
#pragma unroll
      for (int i = 0; i < CHUNKS / TEAM; i++, from += step) copy_async(to + i * TEAM, from, 16);
    } else {
      int depth = at_most(terms, DEPTH);
      int lines = (along_k ? room : depth) - line, length = (along_k ? depth : room) - start;
#pragma unroll 1
      for (int i = 0; i < CHUNKS / TEAM; i++, from += step, lines -= skip()) {
        fetch_chunk(to + i * TEAM, from, stride(), lines > 0 ? length : 0, wide);
      }
    }
    next += DEPTH * x.inner;
  }

  // The byte of a panel at which a chunk starts. It is linear in the bits of its arguments, so that
  // the locations of parts that share no bits combine by exclusive or.
  INLINE u32 locate(u32 outer, u32 term) const {
    return 16 * place(along_k ? outer * (DEPTH / 8) + term / 8 : term * (WIDTH / 8) + outer / 8);
  }

  // Where this lane's row lies, of the 8 x 8 matrix that starts at `outer` and `term`.
  INLINE u32 locate_row(u32 outer, u32 term) const {
    u32 row = threadIdx.x % 8;
    return along_k ? locate(outer + row, term) : locate(outer, term + row);
  }

  // Reads a square of 16 x 16, so many squares further out and further along k than `row`.
  INLINE void read(u32 (&to)[4], const Chunk* panel, u32 row, int out, int along) const {
    load_matrices(to, (const char*)panel + (row ^ locate(16 * out, 16 * along)), !along_k);
  }
};

template <DType TYPE, int SIDE, int DEPTH>
INLINE void multiply_halves(const Product& p) {
  using Factor = Panels<SIDE, DEPTH>;
  constexpr int STAGE = 2 * Factor::CHUNKS, HALF = SIDE / 2, BLOCKS = HALF / 16, STEPS = DEPTH / 16;
  __shared__ Chunk ring[STAGES * STAGE];

  u32 lane = threadIdx.x % 32, top = threadIdx.x / 64 * HALF, side = threadIdx.x / 32 % 2 * HALF;
  u32 odd = lane / 8 % 2 * 8, late = lane / 16 * 8;
  Share<SIDE, SIDE> share(p);
  Factor a(p, p.a, share.row, p.m, share.term), b(p, p.b, share.column, p.n, share.term);
  u32 a_row = a.locate_row(top + odd, late), b_row = b.locate_row(side + late, odd);
  float sums[BLOCKS][2 * BLOCKS][4] = {};
  u32 left[2][BLOCKS][4], right[2][BLOCKS][4];

  i64 unread = share.terms;
  auto fetch = [&](int stage) {
    if (unread > 0) {
      a.fetch(ring + stage, unread);
      b.fetch(ring + stage + Factor::CHUNKS, unread);
    }
    unread -= DEPTH;
    commit_copies();
  };
  auto read = [&](int stage, int step) {
#pragma unroll
    for (int i = 0; i < BLOCKS; i++) {
      a.read(left[step % 2][i], ring + stage, a_row, i, step);
      b.read(right[step % 2][i], ring + stage + Factor::CHUNKS, b_row, i, step);
    }
  };

#pragma unroll 1
  for (int stage = 0; stage < STAGES; stage++) fetch(stage * STAGE);
  await_copies<STAGES - 1>();
  __syncthreads();
  read(0, 0);
#pragma unroll 1
  for (int stage = 0; unread > -STAGES * DEPTH;) {
#pragma unroll
    for (int step = 0; step < STEPS; step++) {
      // The last step's operands are in registers already, so its stage can be filled again.
      int spent = stage;
      if (step == STEPS - 1) {
        await_copies<STAGES - 2>();
        __syncthreads();
        stage = stage == (STAGES - 1) * STAGE ? 0 : stage + STAGE;
      }
      read(stage, (step + 1) % STEPS);
#pragma unroll
      for (int i = 0; i < BLOCKS; i++) {
#pragma unroll
        for (int j = 0; j < 2 * BLOCKS; j++) {
          const u32* pair = right[step % 2][j / 2] + j % 2 * 2;
          if (TYPE == F16) {
            mma_f16(sums[i][j], left[step % 2][i], pair[0], pair[1]);
          } else {
            mma_bf16(sums[i][j], left[step % 2][i], pair[0], pair[1]);
          }
        }
      }
      if (step == STEPS - 1) fetch(spent);
    }
  }

  constexpr int ROWS = 64, PITCH = SIDE + 8;
  static_assert(ROWS * PITCH * sizeof(float) <= sizeof(ring), "a patch fits in the ring");
  struct alignas(8) Pair {
    float first, second;
  };
  float* patch = (float*)ring;
#pragma unroll 1
  for (u32 row = 0; row < SIDE; row += ROWS) {
    __syncthreads();
    if (top / ROWS == row / ROWS) {
      float* corner = patch + (top % ROWS + lane / 4) * PITCH + side + lane % 4 * 2;
#pragma unroll
      for (int i = 0; i < 2 * BLOCKS; i++) {
#pragma unroll
        for (int j = 0; j < 2 * BLOCKS; j++) {
          const float* pair = sums[i / 2][j] + i % 2 * 2;
          *(Pair*)(corner + 8 * i * PITCH + 8 * j) = {pair[0], pair[1]};
        }
      }
    }
    __syncthreads();
    write_halves<TYPE, TEAM, ROWS, SIDE, PITCH>(p, patch, share.row + row, share.column);
  }
}

// ProductKernel.java lists these with their tiles and threads.
KERNEL(mma_f16_large, Product, TEAM, 2) { multiply_halves<F16, 128, 32>(p); }
KERNEL(mma_f16_small, Product, TEAM, 3) { multiply_halves<F16, 64, 64>(p); }
KERNEL(mma_bf16_large, Product, TEAM, 2) { multiply_halves<BF16, 128, 32>(p); }
KERNEL(mma_bf16_small, Product, TEAM, 3) { multiply_halves<BF16, 64, 64>(p); }
