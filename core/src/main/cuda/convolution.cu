// Convolutions in f32 on the ordinary arithmetic units. A kernel that ends in `_weights` is for the
// gradient by the filters, whose terms lie side by side in memory; otherwise the columns do.
#include "convolution.cuh"

#include "blocks.cuh"
#include "tile.cuh"

// Makes a reader a factor of a Tile.
template <class Reader>
struct Factor {
  static constexpr int PITCH = Reader::WIDTH + PADDING;
  Reader reader;

  INLINE void fetch(i64) { reader.fetch(); }

  INLINE void stash(float* panel) const {
    const float* values = reader.values;
    float* first = panel + reader.term * PITCH + reader.outer;
#pragma unroll
    for (int i = 0; i < Reader::COUNT; i += Reader::BY_TERM ? 4 : 1) {
      if constexpr (Reader::BY_TERM) {
        *(Quad<float>*)(first + i) = {values[i], values[i + 1], values[i + 2], values[i + 3]};
      } else {
        first[i * PITCH] = values[i];
      }
    }
  }
};

template <template <int, int> class Reader, int ROWS, int DEPTH>
INLINE void convolve(const Convolution& p) {
  using Work = Tile<float, ROWS, COLUMNS, DEPTH, ROWS / 32, 2, 1>;
  static_assert(Work::TEAM == COLUMNS, "each thread writes one column");
  Corner<ROWS> corner(p);
  Factor<RowsReader<Work::TEAM, ROWS, DEPTH>> a{{p, corner.row}};
  Factor<Reader<Work::TEAM, DEPTH>> b{{p, corner.column}};
  Work::multiply(a, b, p.terms(), [&](const float* patch, int first) {
    u32 column = corner.column + threadIdx.x;
    if (column >= (u32)p.out_columns.count) return;
    int row = corner.row + first, rows = min((int)p.rows - row, Work::PATCH_ROWS);
    float* out = p.out_of(blockIdx.z) + p.out_columns.locate(column).offset + row * p.out_row;
    const float* sums = patch + threadIdx.x;
#pragma unroll 1
    for (int i = 0; i < rows; i += 8) {
      float values[8];
#pragma unroll
      for (int j = 0; j < 8; j++) {
        values[j] = sums[(i + j) * Work::B_PITCH] + p.bias_of(blockIdx.z, row + min(i + j, rows - 1));
      }
#pragma unroll
      for (int j = 0; j < 8; j++) {
        if (i + j < rows) out[(i + j) * (int)p.out_row] = values[j];
      }
    }
  });
}

// ProductKernel.java lists these with their tiles and threads.
#define CONVOLUTION_KERNELS(name, ROWS, DEPTH, RESIDENT)                                     \
  KERNEL(name, Convolution, COLUMNS, RESIDENT) { convolve<ColumnReader, ROWS, DEPTH>(p); } \
  KERNEL(name##_weights, Convolution, COLUMNS, RESIDENT) { convolve<TermReader, ROWS, DEPTH>(p); }

CONVOLUTION_KERNELS(convolve_f32_large, 128, 8, 2)
CONVOLUTION_KERNELS(convolve_f32_medium, 64, 8, 3)
CONVOLUTION_KERNELS(convolve_f32_small, 32, 16, 3)

// The `thin` kernels are for groups with too few rows to fill a tile, as in a depthwise convolution.
// Their grid counts each group's rows on z.

INLINE const float* row_of_a(const Convolution& p, u32 group, u32 row) {
  return p.a + group * p.a_group + row * p.a_row;
}

constexpr int THIN_COLUMNS = 4;

// A thread takes THIN_COLUMNS columns.
KERNEL(convolve_thin, Convolution, THREADS) {
  __shared__ Spot spots[THREADS];
  __shared__ float weights[THREADS];
  u32 group = blockIdx.z / (u32)p.rows, row = blockIdx.z % (u32)p.rows;
  u32 column = blockIdx.x * THIN_COLUMNS * THREADS + threadIdx.x;
  Spot own[THIN_COLUMNS];
  float sums[THIN_COLUMNS] = {};
#pragma unroll
  for (int j = 0; j < THIN_COLUMNS; j++) own[j] = p.b_columns.locate(column + j * THREADS);
#pragma unroll 1
  for (int first = 0; first < (int)p.a_terms.count; first += THREADS) {
    int terms = min((int)p.a_terms.count - first, THREADS);
    __syncthreads();
    if (threadIdx.x < terms) {
      spots[threadIdx.x] = p.b_terms.locate(first + threadIdx.x);
      weights[threadIdx.x] = row_of_a(p, group, row)[p.a_terms.locate(first + threadIdx.x).offset];
    }
    __syncthreads();
#pragma unroll 3
    for (int i = 0; i < terms; i++) {
#pragma unroll
      for (int j = 0; j < THIN_COLUMNS; j++) {
        sums[j] = fmaf(weights[i], p.read_b(p.b_of(group), own[j], spots[i]), sums[j]);
      }
    }
  }
  float bias = p.bias_of(group, row);
#pragma unroll
  for (int j = 0; j < THIN_COLUMNS; j++, column += THREADS) {
    if (column >= (u32)p.out_columns.count) break;
    p.out_of(group)[row * p.out_row + p.out_columns.locate(column).offset] = sums[j] + bias;
  }
}

constexpr int THIN_TAPS = 9;

// A block takes THIN_TAPS columns, and its threads share a span's terms.
KERNEL(convolve_thin_weights, Convolution, THREADS) {
  u32 group = blockIdx.z / (u32)p.rows, row = blockIdx.z % (u32)p.rows, column = blockIdx.x * THIN_TAPS;
  Spot taps[THIN_TAPS];
  float sums[THIN_TAPS] = {};
#pragma unroll
  for (int j = 0; j < THIN_TAPS; j++) taps[j] = p.b_columns.locate(column + j);
#pragma unroll 1
  for (int i = threadIdx.x; i < p.terms(); i += THREADS) {
    float factor = row_of_a(p, group, row)[p.a_terms.locate(p.first_term() + i).offset];
    Spot own = p.b_terms.locate(p.first_term() + i);
#pragma unroll
    for (int j = 0; j < THIN_TAPS; j++) sums[j] = fmaf(factor, p.read_b(p.b_of(group), own, taps[j]), sums[j]);
  }
#pragma unroll
  for (int j = 0; j < THIN_TAPS; j++) {
    float total = block_sum(sums[j]);
    if (threadIdx.x == 0 && column + j < (u32)p.out_columns.count) {
      p.out_of(group)[row * p.out_row + p.out_columns.locate(column + j).offset] = total;
    }
  }
}
