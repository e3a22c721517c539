// The kernels that follow indices. One that is out of range is reported, and never followed.
#include "blocks.cuh"
#include "formulas.cuh"

// `origins` has the shape of `index`, and leads to where each index counts from: there the indexed
// axis has `size` elements, `stride` apart.
struct Gather {
  i64 count, size, stride;
  View origins, index, out;
  Fault* fault;
};

KERNEL(gather, Gather, THREADS) {
  FOR_EACH(i, p.count) {
    i64 index = read<i64>(p.index, i);
    if ((u64)index >= (u64)p.size) {
      refuse(p.fault, index);
    } else {
      move(p.origins, offset_of(p.origins, i) + index * p.stride, p.out, offset_of(p.out, i));
    }
  }
}

// `index` is [outer, length, inner], and `order`, of the same shape, sorts it along the middle
// axis. The first of equal indices takes all of them in turn, which needs no atomics.
struct Scatter {
  i64 count, size, stride, length, inner, add;
  View source, index, order, origins;
  Fault* fault;
};

INLINE i64 in_order(const Scatter& p, i64 line, i64 rank) {
  return p.length == 1 ? line : line + read<i64>(p.order, line + rank * p.inner) * p.inner;
}

template <class T>
INLINE void scatter(const Scatter& p) {
  FOR_EACH(i, p.count) {
    i64 rank = i / p.inner % p.length;
    i64 line = i - rank * p.inner;
    i64 entry = in_order(p, line, rank);
    i64 index = read<i64>(p.index, entry);
    if (rank > 0 && read<i64>(p.index, in_order(p, line, rank - 1)) == index) continue;
    if ((u64)index >= (u64)p.size) {
      refuse(p.fault, index);
      continue;
    }
    i64 at = offset_of(p.origins, i) + index * p.stride;
    T value;
    load(p.origins, at, value);
    while (true) {
      T next = read<T>(p.source, entry);
      value = p.add ? join(ADD, value, next) : next;
      if (++rank == p.length) break;
      entry = in_order(p, line, rank);
      if (read<i64>(p.index, entry) != index) break;
    }
    store(p.origins, at, value);
  }
}
DOMAIN_KERNELS(scatter, Scatter)

// Copies whole rows of a contiguous tensor of `size` rows, in units of 16 bytes.
struct RowGather {
  i64 count, size;
  Divisor units;
  const Quad<u32>* x;
  View index;
  Quad<u32>* out;
  Fault* fault;
};

KERNEL(gather_rows, RowGather, THREADS) {
  FOR_EACH(i, p.count) {
    u32 row = i;
    int unit = p.units.peel(row);
    i64 index = read<i64>(p.index, row);
    if ((u64)index >= (u64)p.size) {
      refuse(p.fault, index);
    } else {
      p.out[i] = p.x[index * p.units.size + unit];
    }
  }
}

struct Ranking {
  i64 count;
  const i64* ids;
  i64* order;
};

// The stable order of a short list, in one launch: a warp counts the ids that come before its own.
KERNEL(order_ids, Ranking, THREADS) {
  int count = p.count, own = blockIdx.x * (THREADS / WARP) + threadIdx.x / WARP, before = 0;
  if (own >= count) return;
  i64 id = p.ids[own];
#pragma unroll 4
  for (int i = threadIdx.x % WARP; i < count; i += WARP) {
    before += p.ids[i] < id || (p.ids[i] == id && i < own);
  }
  before = lanes_sum(before);
  if (threadIdx.x % WARP == 0) p.order[before] = own;
}

// As in CudaIndexing.java.
constexpr int SECTION = 64, STRIP = 4 * WARP;

// Adds each row of `source` to the row of `out` that its id names, as an embedding's gradient does.
// `order` brings equal ids together, and is cut into sections, so that an id that fills half the
// batch keeps many warps busy. A run of one id that began in an earlier section is summed into
// `carried`, for the next launch to add. There an id of -1 stands for nothing.
struct RowScatter {
  i64 count, size, width, strips;
  const float* source;
  const i64 *ids, *order;
  float *out, *carried;
  i64* carried_ids;
  Fault* fault;
};

KERNEL(add_rows, RowScatter, THREADS) {
  auto row_at = [&](i64 rank) { return p.order ? p.order[rank] : rank; };
  FOR_EACH(i, p.count * p.strips * WARP) {
    i64 rank = (u64)(i / WARP) / p.strips, column = (i / WARP - rank * p.strips) * STRIP + i % WARP;
    i64 id = p.ids[row_at(rank)];
    bool continues = rank > 0 && p.ids[row_at(rank - 1)] == id, valid = (u64)id < (u64)p.size;
    if (rank % SECTION == 0 && column == 0 && p.carried_ids) {
      p.carried_ids[rank / SECTION] = continues && valid ? id : -1;
    }
    if (!valid && p.fault) refuse(p.fault, id);
    if (!valid || (continues && rank % SECTION != 0)) continue;

    i64 last = rank, end = rank - rank % SECTION + SECTION;
    end = end < p.count ? end : p.count;
    if (last + 1 < end && p.ids[row_at(last + 1)] != id) end = last + 1;
#pragma unroll 1
    while (end - last > 1) {
      i64 middle = (last + end) / 2;
      (p.ids[row_at(middle)] == id ? last : end) = middle;
    }
    int room = at_most(p.width - column, STRIP);
    float* to = (continues ? p.carried + rank / SECTION * p.width : p.out + id * p.width) + column;
    float sums[4];
#pragma unroll
    for (int j = 0; j < 4; j++) sums[j] = j * WARP < room && !continues ? to[j * WARP] : 0;
#pragma unroll 4
    for (; rank < end; rank++) {
      const float* from = p.source + row_at(rank) * p.width + column;
#pragma unroll
      for (int j = 0; j < 4; j++) sums[j] += j * WARP < room ? from[j * WARP] : 0;
    }
#pragma unroll
    for (int j = 0; j < 4; j++) {
      if (j * WARP < room) to[j * WARP] = sums[j];
    }
  }
}

struct Indices {
  i64 count, bound;
  View x, out;
  Fault* fault;
};

template <class T>
INLINE void indices(const Indices& p) {
  FOR_EACH(i, p.count) {
    T x = read<T>(p.x, i);
    bool valid = x >= 0 && (double)x < (double)p.bound && (T)(i64)x == x;
    if (!valid && IS_REAL<T>) refuse(p.fault, (double)x);
    if (!valid && !IS_REAL<T>) refuse(p.fault, (i64)x);
    write(p.out, i, valid ? (i64)x : 0);
  }
}
DOMAIN_KERNELS(indices, Indices)

// Writes one coordinate of each true element. `seen` is the running count of those.
struct Coordinates {
  i64 count, inner, size;
  const i64* seen;
  View out;
};

KERNEL(coordinates, Coordinates, THREADS) {
  FOR_EACH(i, p.count) {
    i64 before = i == 0 ? 0 : p.seen[i - 1];
    if (p.seen[i] != before) write(p.out, before, i / p.inner % p.size);
  }
}
