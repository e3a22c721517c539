// One tile of a matrix product on the ordinary arithmetic units. A block walks along k with a panel
// of each factor in shared memory, while the next two are on their way through registers. A thread
// keeps a few 4 x 4 squares of the output in registers.
#pragma once
#include "kernel.cuh"

INLINE float multiply_add(float a, float b, float c) { return fmaf(a, b, c); }
INLINE double multiply_add(double a, double b, double c) { return fma(a, b, c); }
INLINE u64 multiply_add(u64 a, u64 b, u64 c) { return a * b + c; }

// A panel has a line for each term. This much more in each line spreads the terms over the banks.
constexpr int PADDING = 4;

// The values of one term that a thread needs of a factor: COUNT quads, evenly spread over WIDTH.
template <class T, int WIDTH, int COUNT>
struct Fragment {
  Quad<T> quads[COUNT];

  INLINE void read(const T* first) {
#pragma unroll
    for (int q = 0; q < COUNT; q++) quads[q] = *(const Quad<T>*)(first + q * (WIDTH / COUNT));
  }

  INLINE T operator[](int i) const { return quads[i / 4].at[i % 4]; }
};

// A tile of ROWS x COLUMNS, in which a thread has DOWN x ACROSS squares. A small tile keeps more
// threads busy by sharing out each panel's terms among SLICES groups of them.
template <class T, int ROWS, int COLUMNS, int DEPTH, int DOWN, int ACROSS, int SLICES>
struct Tile {
  static constexpr int HIGH = ROWS / DOWN / 4, BROAD = COLUMNS / ACROSS / 4, PATCH_ROWS = HIGH * 4;
  static constexpr int TEAM = HIGH * BROAD * SLICES, TERMS = DEPTH / SLICES;
  static constexpr int A_PITCH = ROWS + PADDING, B_PITCH = COLUMNS + PADDING;
  static constexpr int A_SIZE = DEPTH * A_PITCH, STAGE = A_SIZE + DEPTH * B_PITCH;
  static constexpr int PATCH = SLICES * PATCH_ROWS * B_PITCH;

  // A factor can `fetch` its next panel, given the terms that are left, and `stash` it. `write`
  // gets the sums in shared memory, PATCH_ROWS at a time, with the number of the first row.
  template <class A, class B, class Write>
  static INLINE void multiply(A& a, B& b, i64 terms, Write write) {
    __shared__ Quad<T> memory[(2 * STAGE > PATCH ? 2 * STAGE : PATCH) / 4];
    T* shared = (T*)memory;

    // A warp covers 4 x 8 squares, in an order in which neighbouring lanes read the same quads.
    int lane = threadIdx.x % 32, warp = threadIdx.x % (HIGH * BROAD) / 32;
    int slice = SLICES == 1 ? 0 : threadIdx.x / (HIGH * BROAD);
    int y = (warp / (BROAD / 8) * 4 + lane / 16 * 2 + lane % 2) * 4;
    int x = (warp % (BROAD / 8) * 8 + lane / 2 % 8) * 4;
    const T* rows = shared + slice * TERMS * A_PITCH + y;
    const T* columns = shared + A_SIZE + slice * TERMS * B_PITCH + x;

    Fragment<T, ROWS, DOWN> left[2];
    Fragment<T, COLUMNS, ACROSS> right[2];
    T sums[DOWN * 4][ACROSS * 4] = {};

    a.fetch(terms);
    b.fetch(terms);
    a.stash(shared);
    b.stash(shared + A_SIZE);
    __syncthreads();
    left[0].read(rows);
    right[0].read(columns);
    int stage = 0;
#pragma unroll 1
    while (terms > 0) {
      terms -= DEPTH;
      if (terms > 0) {
        a.fetch(terms);
        b.fetch(terms);
      }
#pragma unroll
      for (int term = 0; term < TERMS; term++) {
        // The panels change before the last term, whose arithmetic then hides the first reads.
        if (term == TERMS - 1) {
          stage = STAGE - stage;
          a.stash(shared + stage);
          b.stash(shared + stage + A_SIZE);
          __syncthreads();
        }
        int next = (term + 1) % TERMS;
        left[next % 2].read(rows + stage + next * A_PITCH);
        right[next % 2].read(columns + stage + next * B_PITCH);
#pragma unroll
        for (int i = 0; i < DOWN * 4; i++) {
#pragma unroll
          for (int step = 0; step < ACROSS * 4; step++) {
            // Back and forth, so that each instruction shares an operand with the one before.
            int j = i % 2 == 0 ? step : ACROSS * 4 - 1 - step;
            sums[i][j] = multiply_add(left[term % 2][i], right[term % 2][j], sums[i][j]);
          }
        }
      }
    }

#pragma unroll 1
    for (int patch = 0; patch < DOWN; patch++) {
      __syncthreads();
#pragma unroll
      for (int i = 0; i < DOWN * 4; i++) {
        if (i / 4 != patch) continue;
        T* line = shared + (slice * HIGH * 4 + y + i % 4) * B_PITCH + x;
#pragma unroll
        for (int j = 0; j < ACROSS * 4; j += 4) {
          const T* quad = sums[i] + j;
          *(Quad<T>*)(line + j * BROAD) = {quad[0], quad[1], quad[2], quad[3]};
        }
      }
      __syncthreads();
      write(shared, patch * PATCH_ROWS);
    }
  }
};
