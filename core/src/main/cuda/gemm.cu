// Matrix products on the ordinary arithmetic units.
#include "gemm.cuh"
#include "tile.cuh"

// A thread's part in moving a factor to shared memory, in panels of DEPTH terms by WIDTH rows or
// columns. It carries quads that lie the way the factor does, and zeros from beyond its edges.
template <class T, int TEAM, int WIDTH, int DEPTH>
struct PanelReader {
  static constexpr int PITCH = WIDTH + PADDING, QUADS = WIDTH * DEPTH / 4 / TEAM;
  // Along k, RUN threads stand side by side, and a thread's next quad is further out or deeper.
  static constexpr int RUN = DEPTH < 16 ? DEPTH / 4 : 4;
  static constexpr int OUT = TEAM < RUN * WIDTH ? TEAM / RUN : 0, DEEP = TEAM * 4 / WIDTH;
  static_assert(OUT == 0 || DEPTH == 4 * RUN, "quads are a constant step apart");

  const Matrices& x;
  // Were the pointer itself to advance, nvcc would forget that it is to global memory.
  const T* first;
  i64 passed = 0;
  bool along_k, wide;
  int room, depth, slot;
  Quad<T> quads[QUADS];

  INLINE PanelReader(const Product& p, const Matrices& x, i64 start, i64 size, i64 term) : x(x) {
    int t = threadIdx.x;
    along_k = (int)x.along_k;
    int outer = along_k ? t / RUN % WIDTH : t % (WIDTH / 4) * 4;
    depth = along_k ? (t % RUN + t / (RUN * WIDTH) * RUN) * 4 : t / (WIDTH / 4);
    slot = depth * PITCH + outer;
    room = at_most(size - start, WIDTH) - outer;
    first = matrix<T>(p, x) + (start + outer) * x.outer + (term + depth) * x.inner;
    wide = size - start >= WIDTH && is_aligned<Quad<T>>(first) &&
           (along_k ? x.inner == 1 && x.outer % 4 == 0 : x.outer == 1 && x.inner % 4 == 0);
  }

  INLINE void fetch(i64 terms) {
    const T* next = first + passed;
    bool outward = along_k && OUT > 0;
    i64 step = outward ? OUT * x.outer : DEEP * x.inner;
    if (wide && terms >= DEPTH) {
#pragma unroll
      for (int q = 0; q < QUADS; q++) quads[q] = *(const Quad<T>*)(next + q * step);
    } else {
      i64 stride = along_k ? x.inner : x.outer;
      int rows = room, deep = at_most(terms, DEPTH) - depth;
#pragma unroll
      for (int q = 0; q < QUADS; q++) {
        int count = along_k ? (rows > 0 ? deep : 0) : (deep > 0 ? rows : 0);
        const T* from = next + q * step;
#pragma unroll
        for (int i = 0; i < 4; i++, from += stride) quads[q].at[i] = i < count ? *from : 0;
        rows -= outward ? OUT : 0;
        deep -= outward ? 0 : DEEP;
      }
    }
    passed += DEPTH * x.inner;
  }

  INLINE void stash(T* panel) const {
    if (along_k) {
#pragma unroll
      for (int q = 0; q < QUADS; q++) {
#pragma unroll
        for (int i = 0; i < 4; i++) {
          panel[slot + q * (OUT > 0 ? OUT : DEEP * PITCH) + i * PITCH] = quads[q].at[i];
        }
      }
    } else {
#pragma unroll
      for (int q = 0; q < QUADS; q++) *(Quad<T>*)(panel + slot + q * DEEP * PITCH) = quads[q];
    }
  }
};

// The last block of a tile adds the tile's spans, in order.
template <class T, int TEAM, int ROWS, int COLUMNS>
INLINE void add_spans(const Product& p, i64 row, i64 column) {
  constexpr int DOWN = TEAM / COLUMNS, AT_ONCE = ROWS / DOWN < 16 ? ROWS / DOWN : 16;
  if (!arrives_last(p.tickets + blockIdx.z * gridDim.x + blockIdx.x, gridDim.y)) return;
  row += threadIdx.x / COLUMNS;
  column += threadIdx.x % COLUMNS;
  if (column >= p.n) return;
  i64 product = p.first + blockIdx.z, size = p.m * p.n;
#pragma unroll 1
  for (int down = 0; down < ROWS; down += AT_ONCE * DOWN) {
    i64 at = (row + down) * p.n + column;
    int height = at_most(p.m - row - down, ROWS);
    const T* part = (const T*)p.out + product * gridDim.y * size + at;
    T sums[AT_ONCE] = {};
#pragma unroll 2
    for (u32 span = 0; span < gridDim.y; span++, part += size) {
#pragma unroll
      for (int i = 0; i < AT_ONCE; i++) sums[i] += i * DOWN < height ? part[i * DOWN * p.n] : 0;
    }
    T* total = (T*)p.total + product * size + at;
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      if (i * DOWN < height) total[i * DOWN * p.n] = rectified(sums[i], p.relu);
    }
  }
}

template <class T, int ROWS, int COLUMNS, int DEPTH, int DOWN, int ACROSS, int SLICES>
INLINE void multiply(const Product& p) {
  using Work = Tile<T, ROWS, COLUMNS, DEPTH, DOWN, ACROSS, SLICES>;
  Share<ROWS, COLUMNS> share(p);
  PanelReader<T, Work::TEAM, ROWS, DEPTH> a(p, p.a, share.row, p.m, share.term);
  PanelReader<T, Work::TEAM, COLUMNS, DEPTH> b(p, p.b, share.column, p.n, share.term);
  Work::multiply(a, b, share.terms, [&](const T* patch, int row) {
    write_patch<Exact<T>, Exact<T>, Work::TEAM, SLICES, Work::PATCH_ROWS, COLUMNS, COLUMNS + PADDING>(
        p, patch, share.row + row, share.column);
  });
  if (ROWS <= 64 && p.tickets) add_spans<T, Work::TEAM, ROWS, COLUMNS>(p, share.row, share.column);
}

// ProductKernel.java lists these with their tiles and threads.
KERNEL(gemm_f32_large, Product, 128, 2) { multiply<float, 128, 128, 8, 4, 2, 1>(p); }
KERNEL(gemm_f32_medium, Product, 128, 4) { multiply<float, 64, 64, 16, 2, 1, 1>(p); }
KERNEL(gemm_f32_small, Product, 256, 2) { multiply<float, 32, 32, 64, 1, 1, 4>(p); }
KERNEL(gemm_f64, Product, 256, 2) { multiply<double, 64, 64, 16, 1, 1, 1>(p); }
KERNEL(gemm_i64, Product, 64, 4) { multiply<u64, 32, 32, 8, 1, 1, 1>(p); }
