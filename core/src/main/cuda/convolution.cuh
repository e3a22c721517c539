// A convolution, or one of its gradients, as a matrix product whose factors are read from where the
// images and the filters lie. CudaConvolutions.java says what the rows, columns and terms are.
#pragma once
#include "kernel.cuh"

// An offset in memory, and a place on the planes of the factor that has padding.
struct alignas(16) Spot {
  int offset, y, x;
};

// The terms or the columns, counted over three axes of which the last two lie along the planes.
struct Lattice {
  i64 count;
  Divisor down, across;
  i64 origin, strides[3], top, down_step, left, across_step;

  // One beyond the count lies far off the planes.
  INLINE Spot locate(u32 position) const {
    bool beyond = position >= (u32)count;
    int x = across.peel(position), y = down.peel(position);
    return {(int)((u32)origin + position * (u32)strides[0] + y * (u32)strides[1] + x * (u32)strides[2]),
            beyond ? -(1 << 30) : (int)top + y * (int)down_step, (int)left + x * (int)across_step};
  }
};

// The grid counts tiles on x, spans of the terms on y, and groups on z. An element of b lies at the
// sum of its term's and its column's spots, and is zero if that is off the planes.
struct Convolution {
  i64 rows, span, height, width;
  const float* a;
  i64 a_row, a_group;
  Lattice a_terms;
  const float* b;
  i64 b_group;
  Lattice b_terms, b_columns;
  const float* bias;
  float* out;
  i64 out_row, out_group, out_span;
  Lattice out_columns;

  INLINE const float* b_of(u32 group) const { return b + group * b_group; }

  INLINE float read_b(const float* from, Spot one, Spot other) const {
    bool inside = (u32)(one.y + other.y) < (u32)height && (u32)(one.x + other.x) < (u32)width;
    return inside ? from[(int)((u32)one.offset + other.offset)] : 0;
  }

  INLINE u32 first_term() const { return blockIdx.y * (u32)span; }
  INLINE int terms() const { return min((u32)span, (u32)a_terms.count - first_term()); }
  INLINE float* out_of(u32 group) const { return out + group * out_group + blockIdx.y * out_span; }
  INLINE float bias_of(u32 group, int row) const {
    return bias && blockIdx.y == 0 ? bias[group * rows + row] : 0;
  }
};

constexpr int COLUMNS = 128;

// Where a block's tile starts. Neighbouring blocks share their columns, which are the dearer to read.
template <int ROWS>
struct Corner {
  u32 row, column;

  INLINE explicit Corner(const Convolution& p) {
    u32 down = ((u32)p.rows + ROWS - 1) / ROWS;
    row = blockIdx.x % down * ROWS;
    column = blockIdx.x / down * COLUMNS;
  }
};

// A reader brings a thread's COUNT values of the next panel of DEPTH terms into registers. With
// BY_TERM they are of one term and of neighbouring rows or columns, from `outer` on. Otherwise they
// are of one column and of neighbouring terms, from `term` on.

template <int TEAM, int WIDTH_, int DEPTH>
struct RowsReader {
  static constexpr int WIDTH = WIDTH_, COUNT = WIDTH * DEPTH / TEAM;
  static constexpr bool BY_TERM = true;
  const Convolution& p;
  int term = threadIdx.x % DEPTH, outer = threadIdx.x / DEPTH * COUNT, room, base;
  u32 next;
  float values[COUNT];

  INLINE RowsReader(const Convolution& p, u32 row) : p(p), next(p.first_term() + term) {
    room = (int)p.rows - (int)row - outer;
    base = blockIdx.z * (u32)p.a_group + (row + outer) * (u32)p.a_row;
  }

  INLINE void fetch() {
    int rows = next < (u32)p.a_terms.count ? room : 0;
    const float* from = p.a + (int)((u32)base + p.a_terms.locate(next).offset);
#pragma unroll
    for (int i = 0; i < COUNT; i++) values[i] = i < rows ? from[i * (int)p.a_row] : 0;
    next += DEPTH;
  }
};

// For columns that lie side by side in memory. Each warp keeps a table of its terms' spots.
template <int TEAM, int DEPTH>
struct ColumnReader {
  static constexpr int WIDTH = COLUMNS, COUNT = WIDTH * DEPTH / TEAM;
  static constexpr bool BY_TERM = false;
  const Convolution& p;
  int term = threadIdx.x / WIDTH * COUNT, outer = threadIdx.x % WIDTH;
  u32 next;
  Spot own;
  float values[COUNT];

  INLINE ColumnReader(const Convolution& p, u32 column)
      : p(p), next(p.first_term() + term + threadIdx.x % WARP), own(p.b_columns.locate(column + outer)) {}

  // There is a barrier between any two calls.
  INLINE void fetch() {
    __shared__ Spot tables[TEAM / WARP * COUNT];
    Spot* table = tables + threadIdx.x / WARP * COUNT;
    if (threadIdx.x % WARP < COUNT) table[threadIdx.x % WARP] = p.b_terms.locate(next);
    __syncwarp();
    const float* from = p.b_of(blockIdx.z);
#pragma unroll
    for (int i = 0; i < COUNT; i++) values[i] = p.read_b(from, own, table[i]);
    next += DEPTH;
  }
};

// For terms that lie side by side in memory. The block keeps a table of its columns' spots.
template <int TEAM, int DEPTH>
struct TermReader {
  static constexpr int WIDTH = COLUMNS, COUNT = WIDTH * DEPTH / TEAM;
  static constexpr bool BY_TERM = true;
  const Convolution& p;
  int term = threadIdx.x % DEPTH, outer = threadIdx.x / DEPTH * COUNT;
  u32 next;
  float values[COUNT];

  static INLINE Spot* table() {
    __shared__ Spot spots[WIDTH];
    return spots;
  }

  INLINE TermReader(const Convolution& p, u32 column) : p(p), next(p.first_term() + term) {
    if (threadIdx.x < WIDTH) table()[threadIdx.x] = p.b_columns.locate(column + threadIdx.x);
    __syncthreads();
  }

  INLINE void fetch() {
    Spot own = p.b_terms.locate(next);
    const float* from = p.b_of(blockIdx.z);
#pragma unroll
    for (int i = 0; i < COUNT; i++) values[i] = p.read_b(from, own, table()[outer + i]);
    next += DEPTH;
  }
};
