// Convolutions of f32 tensors on the tensor cores. The factors are rounded to bf16 on their way to
// shared memory, and the sums are f32. A block's eight warps stand in two rows of four.
#include "convolution.cuh"
#include "mma.cuh"

constexpr int DEPTH = 32;

// A reader's panel has lines of chunks that lie as its values do. One chunk more in each line puts
// the eight rows of a matrix in different banks.
template <class Reader>
struct Panel {
  static constexpr int PITCH = (Reader::BY_TERM ? Reader::WIDTH : DEPTH) / 8 + 1;
  static constexpr int CHUNKS = (Reader::BY_TERM ? DEPTH : Reader::WIDTH) * PITCH;

  static INLINE int at(int outer, int term) {
    return Reader::BY_TERM ? term * PITCH + outer / 8 : outer * PITCH + term / 8;
  }

  static INLINE void stash(const Reader& reader, Chunk* panel) {
#pragma unroll
    for (int i = 0; i < Reader::COUNT / 8; i++) {
      const float* x = reader.values + 8 * i;
      panel[at(reader.outer, reader.term) + i] = {round_pair(x[0], x[1]), round_pair(x[2], x[3]),
                                                  round_pair(x[4], x[5]), round_pair(x[6], x[7])};
    }
  }

  // Each eight lanes name the corner of their 8 x 8 matrix.
  static INLINE void read(u32 (&to)[4], const Chunk* panel, int outer, int term) {
    int line = threadIdx.x % 8;
    load_matrices(to, panel + at(outer, term) + line * PITCH, Reader::BY_TERM);
  }
};

template <template <int, int> class Reader, int ROWS>
INLINE void convolve(const Convolution& p) {
  using A = RowsReader<THREADS, ROWS, DEPTH>;
  using B = Reader<THREADS, DEPTH>;
  constexpr int STAGE = Panel<A>::CHUNKS + Panel<B>::CHUNKS, BLOCKS = ROWS / 32;
  __shared__ Chunk stages[2 * STAGE];

  int lane = threadIdx.x % WARP, top = threadIdx.x / 128 * (ROWS / 2), side = threadIdx.x / WARP % 4 * 32;
  int odd = lane / 8 % 2 * 8, late = lane / 16 * 8;
  Corner<ROWS> corner(p);
  A a(p, corner.row);
  B b(p, corner.column);
  float sums[BLOCKS][4][4] = {};

  // While this block waits for its loads, another one on the multiprocessor multiplies.
#pragma unroll 1
  for (int terms = p.terms(), stage = 0; terms > 0; terms -= DEPTH, stage = STAGE - stage) {
    Chunk *left_panel = stages + stage, *right_panel = left_panel + Panel<A>::CHUNKS;
    // With a first, ptxas runs out of registers.
    b.fetch();
    a.fetch();
    Panel<B>::stash(b, right_panel);
    Panel<A>::stash(a, left_panel);
    __syncthreads();
#pragma unroll
    for (int term = 0; term < DEPTH; term += 16) {
      u32 right[2][4];
#pragma unroll
      for (int j = 0; j < 2; j++) Panel<B>::read(right[j], right_panel, side + 16 * j + late, term + odd);
#pragma unroll
      for (int i = 0; i < BLOCKS; i++) {
        u32 left[4];
        Panel<A>::read(left, left_panel, top + 16 * i + odd, term + late);
#pragma unroll
        for (int j = 0; j < 4; j++) {
          mma_bf16(sums[i][j], left, right[j / 2][j % 2 * 2], right[j / 2][j % 2 * 2 + 1]);
        }
      }
    }
  }

  int first_row = corner.row + top + lane / 4;
  float bias[2 * BLOCKS];
#pragma unroll
  for (int i = 0; i < 2 * BLOCKS; i++) bias[i] = p.bias_of(blockIdx.z, min(first_row + 8 * i, (int)p.rows - 1));
#pragma unroll
  for (int j = 0; j < 8; j++) {
    u32 column = corner.column + side + j / 2 * 8 + lane % 4 * 2 + j % 2;
    if (column >= (u32)p.out_columns.count) continue;
    float* out = p.out_of(blockIdx.z) + p.out_columns.locate(column).offset;
#pragma unroll
    for (int i = 0; i < 2 * BLOCKS; i++) {
      int row = first_row + 8 * i;
      if (row < (int)p.rows) out[row * (int)p.out_row] = sums[i / 2][j / 2][i % 2 * 2 + j % 2] + bias[i];
    }
  }
}

// ProductKernel.java lists these with their tiles and threads.
#define CONVOLUTION_KERNELS(name, ROWS, RESIDENT)                                     \
  KERNEL(name, Convolution, THREADS, RESIDENT) { convolve<ColumnReader, ROWS>(p); } \
  KERNEL(name##_weights, Convolution, THREADS, RESIDENT) { convolve<TermReader, ROWS>(p); }

CONVOLUTION_KERNELS(convolve_bf16_large, 128, 2)
CONVOLUTION_KERNELS(convolve_bf16_medium, 64, 3)
