// Reductions and scans. The order of a sum follows from the shape alone: there are no atomics.
#include "formulas.cuh"

// Reduces the middle axis of x, taken as [outer, length, inner], in parts of `part` elements, into
// [parts, outer * inner]. A block has `lanes` threads for each of its THREADS / lanes results.
struct Reduction {
  i64 function, results, length, inner, part, lanes;
  View x, out;
  // For arg_reduce: the positions that an earlier pass found, if any, and those that this one finds.
  View known, found;
};

// A thread's share of a reduction. Neighbouring threads read neighbouring elements.
struct Share {
  int lane, spacing;
  i64 result, origin, first, end;

  INLINE Share(const Reduction& p) {
    int lanes = p.lanes;
    int width = THREADS / lanes;
    spacing = p.inner == 1 ? 1 : width;
    lane = p.inner == 1 ? threadIdx.x % lanes : threadIdx.x / width;
    result = (i64)blockIdx.x * width + (p.inner == 1 ? threadIdx.x / lanes : threadIdx.x % width);
    origin = result + (i64)((u64)result / p.inner) * (p.length - 1) * p.inner;
    first = blockIdx.y * p.part + lane;
    end = (blockIdx.y + 1) * p.part;
    end = result >= p.results ? 0 : end < p.length ? end : p.length;
  }

  // Whether the lane that lies `distance` further on had anything to read.
  INLINE bool joins(int distance) const { return lane < distance && first + distance < end; }
};

template <class T, class Read>
INLINE void reduce_with(const Reduction& p, int f, Read x) {
  __shared__ T partial[THREADS];
  Share share(p);
  T total = 0;
  if (share.first < share.end) {
    i64 step = p.lanes * p.inner;
    i64 at = share.origin + share.first * p.inner;
    i64 next = share.first + p.lanes;
    total = x(at);
    // Four loads in flight hide most of the memory's latency.
    for (; next + 3 * p.lanes < share.end; next += 4 * p.lanes, at += 4 * step) {
      T a = x(at + step), b = x(at + 2 * step);
      T c = x(at + 3 * step), d = x(at + 4 * step);
      total = join(f, total, join(f, join(f, a, b), join(f, c, d)));
    }
#pragma unroll 1
    for (; next < share.end; next += p.lanes) total = join(f, total, x(at += step));
  }
  for (int distance = p.lanes / 2; distance > 0; distance /= 2) {
    if (share.lane >= distance && share.lane < 2 * distance) partial[threadIdx.x] = total;
    __syncthreads();
    if (share.joins(distance)) total = join(f, total, partial[threadIdx.x + distance * share.spacing]);
  }
  if (share.lane == 0 && share.first < share.end) {
    write(p.out, blockIdx.y * p.results + share.result, total);
  }
}

template <class T>
INLINE void reduce(const Reduction& p) {
  reduce_with<T>(p, p.function, [&](i64 at) { return read<T>(p.x, at); });
}
DOMAIN_KERNELS(reduce, Reduction)

// The same sum of a contiguous f32 tensor.
KERNEL(sum_dense, Reduction, THREADS) {
  reduce_with<float>(p, ADD, [&](i64 at) { return element<float>(p.x, at); });
}

template <class T>
struct Candidate {
  T value;
  i64 position;

  // NaN wins, and the earlier of two equals.
  INLINE void meet(int function, Candidate other) {
    bool tied = other.value == value || (other.value != other.value && value != value);
    bool better =
        other.value != other.value || (function == MAXIMUM ? other.value > value : other.value < value);
    if (tied ? other.position < position : better) *this = other;
  }
};

template <class T>
INLINE void arg_reduce(const Reduction& p) {
  __shared__ Candidate<T> partial[THREADS];
  Share share(p);
  Candidate<T> best = {0, 0};
  for (i64 next = share.first; next < share.end; next += p.lanes) {
    i64 at = share.origin + next * p.inner;
    Candidate<T> candidate = {read<T>(p.x, at), p.known.data ? read<i64>(p.known, at) : next};
    if (next == share.first) best = candidate;
    best.meet(p.function, candidate);
  }
  for (int distance = p.lanes / 2; distance > 0; distance /= 2) {
    if (share.lane >= distance && share.lane < 2 * distance) partial[threadIdx.x] = best;
    __syncthreads();
    if (share.joins(distance)) best.meet(p.function, partial[threadIdx.x + distance * share.spacing]);
  }
  if (share.lane == 0 && share.first < share.end) {
    i64 at = blockIdx.y * p.results + share.result;
    if (p.out.data) write(p.out, at, best.value);
    write(p.found, at, best.position);
  }
}
DOMAIN_KERNELS(arg_reduce, Reduction)

constexpr int SCAN_RUN = 8;

// Scans each row of x in `parts` of lanes * SCAN_RUN elements. Without `out`, it writes each part's
// total to `totals`; with it, it starts each part from the running `totals`, if there are any.
struct Scan {
  i64 function, rows, length, parts, lanes;
  View x, out, totals;
};

// Floats are totalled in f64, or a sum of ones would stall at 2^24.
template <class T, class Total>
INLINE void scan_into(const Scan& p) {
  __shared__ Total partial[THREADS];
  int f = p.function;
  int lanes = p.lanes;
  int lane = threadIdx.x % lanes;
  i64 part = (i64)blockIdx.x * (THREADS / lanes) + threadIdx.x / lanes;
  i64 row = part / p.parts;
  i64 first = ((part - row * p.parts) * lanes + lane) * SCAN_RUN;
  i64 end = row >= p.rows ? 0 : first + SCAN_RUN < p.length ? first + SCAN_RUN : p.length;

  Total total = f == MUL;
#pragma unroll 1
  for (i64 i = first; i < end; i++) total = join<Total>(f, total, read<T>(p.x, row * p.length + i));
  partial[threadIdx.x] = total;
  __syncthreads();
  for (int distance = 1; distance < lanes; distance *= 2) {
    if (lane >= distance) total = join(f, partial[threadIdx.x - distance], total);
    __syncthreads();
    partial[threadIdx.x] = total;
    __syncthreads();
  }
  if (row >= p.rows) return;
  if (!p.out.data) {
    if (lane == lanes - 1) write(p.totals, part, total);
    return;
  }
  total = lane == 0 ? (Total)(f == MUL) : partial[threadIdx.x - 1];
  if (part > row * p.parts) total = join(f, read<Total>(p.totals, part - 1), total);
#pragma unroll 1
  for (i64 i = first; i < end; i++) {
    total = join<Total>(f, total, read<T>(p.x, row * p.length + i));
    write(p.out, row * p.length + i, (T)total);
  }
}

KERNEL(scan_f32, Scan, THREADS) { scan_into<float, double>(p); }
KERNEL(scan_f64, Scan, THREADS) { scan_into<double, double>(p); }
KERNEL(scan_i64, Scan, THREADS) { scan_into<i64, i64>(p); }
