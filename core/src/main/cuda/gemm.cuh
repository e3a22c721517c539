// What the matrix products of gemm.cu, mma.cu and wgmma.cu share: their parameters, the part of the
// work that falls to a block, and the way out for its sums.
#pragma once

#include "blocks.cuh"

// As in CudaProducts.java.
constexpr int BATCH_AXES = 4;

// Strides are in elements. The `outer` axis of a factor is the one that is not summed over, and
// that of the addend counts rows. Neighbouring threads read a factor either along k or across it.
struct Matrices {
  const void* data;
  i64 outer, inner, along_k, batch[BATCH_AXES];
};

// The grid counts tiles on x, spans of k on y, and products from `first` on z. The output is a
// dense [products, spans, m, n], whose first span takes the addend. Batch axes are innermost first.
struct Product {
  i64 m, n, k, span, first, axes, sizes[BATCH_AXES];
  Matrices a, b, addend;
  void* out;
  // Whether negative results become zero, and whether a product of halves has an f32 addend and out.
  i64 relu, widens;
  // If given, the last of a tile's blocks adds the spans into `total`. Each tile has a ticket.
  void* total;
  u32* tickets;
};

// The start of this block's matrix.
template <class T>
INLINE const T* matrix(const Product& p, const Matrices& x) {
  u64 rest = p.first + blockIdx.z;
  i64 offset = 0;
  int axis = 0;
#pragma unroll 1
  for (; axis < (int)p.axes - 1; axis++) {
    u64 next = rest / p.sizes[axis];
    offset += (i64)(rest - next * p.sizes[axis]) * x.batch[axis];
    rest = next;
  }
  return (const T*)x.data + offset + (i64)rest * x.batch[axis];
}

// A block sums `terms` terms from `term` on, for ROWS x COLUMNS outputs from `row` and `column`.
template <int ROWS, int COLUMNS>
struct Share {
  i64 row, column, term, terms;

  INLINE explicit Share(const Product& p) {
    // Blocks walk down bands of tiles, so that those that run together read the same operands.
    constexpr u32 BAND = 8;
    u32 down = (u64)(p.m + ROWS - 1) / ROWS;
    u32 across = (u64)(p.n + COLUMNS - 1) / COLUMNS;
    u32 top = blockIdx.x / BAND / across * BAND;
    u32 height = down - top < BAND ? down - top : BAND;
    u32 place = blockIdx.x - top * across;
    row = (i64)(top + place % height) * ROWS;
    column = (i64)(place / height) * COLUMNS;
    term = blockIdx.y * p.span;
    terms = p.k - term < p.span ? p.k - term : p.span;
  }
};

// A format says how sums and stored elements turn into each other. This one is for equal types.
template <class T>
struct Exact {
  using Stored = T;
  using Sum = T;
  static INLINE T widen(T x) { return x; }
  static INLINE T narrow(T x) { return x; }
};

template <DType TYPE>
struct Half {
  using Stored = u16;
  using Sum = float;
  static INLINE float widen(u16 x) { return TYPE == F16 ? from_f16(x) : from_bf16(x); }
  static INLINE u16 narrow(float x) { return TYPE == F16 ? to_f16(x) : to_bf16(x); }
};

template <class T>
INLINE T rectified(T x, bool relu) {
  return relu && x <= 0 ? 0 : x;
}

// Finishes a patch of the output, whose sums wait in shared memory as SLICES parts, each of ROWS
// rows that are PITCH apart. Going through there makes the stores wide and the code short.
template <class In, class Out, int TEAM, int SLICES, int ROWS, int COLUMNS, int PITCH>
INLINE void write_patch(const Product& p, const typename In::Sum* sums, i64 row, i64 column) {
  using Sums = Quad<typename In::Sum>;
  using Stored = Quad<typename Out::Stored>;
  constexpr int ACROSS = COLUMNS / 4, DOWN = TEAM / ACROSS;
  int x = threadIdx.x % ACROSS * 4, y = threadIdx.x / ACROSS;
  row += y;
  column += x;
  if (row >= p.m || column >= p.n) return;
  int height = at_most(p.m - row, ROWS - y), width = at_most(p.n - column, 4);
  sums += y * PITCH + x;
  i64 part = (p.first + blockIdx.z) * gridDim.y + blockIdx.y;
  auto* out = (typename Out::Stored*)p.out + (part * p.m + row) * p.n + column;
  bool wide = width == 4 && is_aligned<Stored>(out);
  static_assert(DOWN % 4 == 0, "a thread's rows are aligned alike");
  bool relu = p.relu && gridDim.y == 1;
  bool adds = p.addend.data != nullptr && blockIdx.y == 0;
  const typename In::Stored* addend = nullptr;
  if (adds) {
    addend = matrix<typename In::Stored>(p, p.addend);
    addend += row * p.addend.outer + column * p.addend.inner;
  }
#pragma unroll 1
  for (int down = 0; down < height; down += DOWN, out += DOWN * p.n) {
    Sums total = *(const Sums*)(sums + down * PITCH);
#pragma unroll
    for (int slice = 1; slice < SLICES; slice++) {
      Sums next = *(const Sums*)(sums + (slice * ROWS + down) * PITCH);
#pragma unroll
      for (int i = 0; i < 4; i++) total.at[i] += next.at[i];
    }
    if (adds) {
      // Past the edge the first column is read again, so that no load waits behind a branch.
#pragma unroll
      for (int i = 0; i < 4; i++) {
        total.at[i] += In::widen(addend[i < width ? i * p.addend.inner : 0]);
      }
      addend += DOWN * p.addend.outer;
    }
    Stored result;
#pragma unroll
    for (int i = 0; i < 4; i++) result.at[i] = Out::narrow(rectified(total.at[i], relu));
    if (wide) {
      *(Stored*)out = result;
    } else {
#pragma unroll
      for (int i = 0; i < 4; i++) {
        if (i < width) out[i] = result.at[i];
      }
    }
  }
}

// The same for a product of halves, whose sums stay in f32 if it widens or is split along k.
template <DType TYPE, int TEAM, int ROWS, int COLUMNS, int PITCH>
INLINE void write_halves(const Product& p, const float* sums, i64 row, i64 column) {
  if (p.widens) {
    write_patch<Exact<float>, Exact<float>, TEAM, 1, ROWS, COLUMNS, PITCH>(p, sums, row, column);
  } else if (gridDim.y == 1) {
    write_patch<Half<TYPE>, Half<TYPE>, TEAM, 1, ROWS, COLUMNS, PITCH>(p, sums, row, column);
  } else {
    write_patch<Half<TYPE>, Exact<float>, TEAM, 1, ROWS, COLUMNS, PITCH>(p, sums, row, column);
  }
}
