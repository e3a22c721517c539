// The kernels over lists of tensors, other than the optimizers' steps.
#include "foreach.cuh"

#include "blocks.cuh"
#include "formulas.cuh"

// ADD, SUB, MUL or DIV of operands 0 and 1, into operand 2. The constant stands for an absent 1.
struct Arithmetic {
  double function, constant;
  List list;
};

KERNEL(arithmetic_each, Arithmetic, THREADS) {
  int f = (int)p.function;
  float constant = p.constant;
  Piece(p.list).each([&](ListElement at) {
    float a = at.get(0), b = at.has(1) ? at.get(1) : constant;
    at.set(2, f == ADD ? a + b : f == SUB ? a - b : f == MUL ? a * b : a / b);
  });
}

// Copies the bits of operand 0 to operand 1, which may lie in the host's memory.
KERNEL(copy_each, List, THREADS) {
  constexpr int AT_ONCE = 8;
  Piece piece(p);
  const float* from = piece.item.operands[0];
  float* to = piece.item.operands[1];
#pragma unroll 1
  for (i64 first = piece.start + threadIdx.x; first < piece.end; first += AT_ONCE * THREADS) {
    float values[AT_ONCE];
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      values[i] = first + i * THREADS < piece.end ? from[first + i * THREADS] : 0;
    }
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      if (first + i * THREADS < piece.end) to[first + i * THREADS] = values[i];
    }
  }
}

// Sums the squares of each operand 0 in f64, where they cannot overflow. It also copies `extras`
// numbers, so that one download brings both. Each item has a ticket, and each block a part.
struct Squares {
  double* sums;
  i64 extras;
  const double* extra;
  double* extra_out;
  SumPair* parts;
  u32* tickets;
  List list;
};

KERNEL(squares_each, Squares, THREADS) {
  if (blockIdx.x == 0) {
#pragma unroll 1
    for (i64 i = threadIdx.x; i < p.extras; i += THREADS) p.extra_out[i] = p.extra[i];
  }
  Piece piece(p.list);
  SumPair sums = {0, 0};
  piece.each([&](ListElement at) {
    double value = at.get(0);
    sums.first = fma(value, value, sums.first);
  });
  u32 first = piece.item.first_block;
  u32 next = piece.index + 1 < p.list.size ? p.list.items[piece.index + 1].first_block : gridDim.x;
  if (grid_sums(sums, p.parts + first, p.tickets + piece.index, blockIdx.x - first, next - first)) {
    p.sums[piece.index] = sums.first;
  }
}
