// Scaled dot-product attention in f32, a tile of SIDE queries by SIDE keys at a time, so that no
// matrix of all the weights is ever stored (Dao and others, 2022). A block's threads stand in a
// square of 8 x 8, and each has 4 x 4 weights of a tile. The grid counts each head's tiles on x.
#include "blocks.cuh"
#include "philox.cuh"

constexpr int SIDE = 32, TEAM = 64;

// A tensor [batch, heads, steps, width] by its strides. The last axis is dense.
struct Heads {
  float* data;
  i64 batch, head, step;
};

// The strides of something that has a value for each weight.
struct PerWeight {
  i64 batch, head, query, key;
};

struct Attention {
  i64 heads, tiles, queries, keys, width, value_width, causal;
  double scale;
  // If given, the sequences lie end to end, and number b has the steps from starts[b] to the next.
  const i64* starts;
  Heads q, k, v, out;
  // For each query, its largest logit and one over the sum of its powers.
  float2* moments;
  // Bytes that are true for a key that is seen, or else floats that are added to the logits.
  const void* mask;
  i64 mask_adds;
  PerWeight mask_strides;
  Dropout dropout;
  i64 first_position;
  PerWeight positions;
  // For the gradients. A query's delta is the product of its result and that result's gradient.
  Heads upstream, by_q, by_k, by_v;
  float* deltas;
};

using Weights = float[4][4];

INLINE int first_row() { return threadIdx.x / 8 * 4; }
INLINE int first_column() { return threadIdx.x % 8 * 4; }
INLINE float hidden() { return __uint_as_float(0xFF800000); }

// SIDE rows of WIDTH in shared memory, with zeros from beyond a tensor's edges.
template <int WIDTH>
struct Sheet {
  // A gap after each four rows puts the threads' rows in different banks.
  float values[SIDE * WIDTH + SIDE];

  INLINE float* row(int i) { return values + i * WIDTH + i / 4 * 4; }
  INLINE Quad<float>& quad(int first, int i, int column) {
    return *(Quad<float>*)(values + first * (WIDTH + 1) + i * WIDTH + column);
  }

  INLINE void load(const float* from, i64 step, int rows, int width) {
    constexpr int ACROSS = WIDTH / 4, DOWN = TEAM / ACROSS;
    if (is_aligned<Quad<float>>(from) && step % 4 == 0 && width % 4 == 0) {
      int top = threadIdx.x / ACROSS, column = threadIdx.x % ACROSS * 4;
      from += top * step + column;
#pragma unroll 1
      for (int first = top; first < SIDE; first += 4 * DOWN, from += 4 * DOWN * step) {
        Quad<float> quads[4] = {};
#pragma unroll
        for (int i = 0; i < 4; i++) {
          if (first + i * DOWN < rows && column < width) quads[i] = *(const Quad<float>*)(from + i * DOWN * step);
        }
#pragma unroll
        for (int i = 0; i < 4; i++) *(Quad<float>*)(row(first + i * DOWN) + column) = quads[i];
      }
      return;
    }
#pragma unroll 1
    for (int i = threadIdx.x; i < SIDE * WIDTH; i += TEAM) {
      int y = i / WIDTH, x = i % WIDTH;
      row(y)[x] = y < rows && x < width ? from[y * step + x] : 0;
    }
  }
};

// The products of this thread's rows of `a` with its rows of `b`, which are its columns.
template <int WIDTH>
INLINE void multiply_rows(Sheet<WIDTH>& a, Sheet<WIDTH>& b, Weights& sums) {
#pragma unroll 4
  for (int term = 0; term < WIDTH; term += 4) {
    Quad<float> left[4], right[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      left[i] = a.quad(first_row(), i, term);
      right[i] = b.quad(first_column(), i, term);
    }
#pragma unroll
    for (int n = 0; n < 64; n++) {
      int i = n / 4 % 4, j = n % 4;
      sums[i][j] = fmaf(left[i].at[n / 16], right[j].at[n / 16], sums[i][j]);
    }
  }
}

// This thread's part in SIDE rows of a result: of four rows, a quad in every SIDE columns.
template <int WIDTH>
struct Result {
  float sums[4][WIDTH / 8] = {};

  INLINE void add(Sheet<SIDE>& weights, Sheet<WIDTH>& rows) {
#pragma unroll 2
    for (int term = 0; term < SIDE; term += 4) {
      Quad<float> left[4];
#pragma unroll
      for (int i = 0; i < 4; i++) left[i] = weights.quad(first_row(), i, term);
#pragma unroll
      for (int n = 0; n < WIDTH / 8; n++) {
        int t = n / (WIDTH / SIDE), q = n % (WIDTH / SIDE);
        Quad<float> right = rows.quad(term, t, first_column() + q * SIDE);
#pragma unroll
        for (int m = 0; m < 16; m++) {
          float& sum = sums[m / 4][4 * q + m % 4];
          sum = fmaf(left[m / 4].at[t], right.at[m % 4], sum);
        }
      }
    }
  }

  INLINE void scale(int i, float factor) {
#pragma unroll
    for (int j = 0; j < WIDTH / 8; j++) sums[i][j] *= factor;
  }

  INLINE void store(float* to, i64 step, int rows, int width) const {
    bool wide = is_aligned<Quad<float>>(to) && step % 4 == 0 && width % 4 == 0;
#pragma unroll
    for (int n = 0; n < WIDTH / 8; n++) {
      int i = n % 4, column = first_column() + n / 4 * SIDE;
      if (first_row() + i >= rows || column >= width) continue;
      float* first = to + (first_row() + i) * step + column;
      const float* own = sums[i] + n / 4 * 4;
      if (wide) {
        *(Quad<float>*)first = {own[0], own[1], own[2], own[3]};
        continue;
      }
#pragma unroll
      for (int j = 0; j < 4; j++) {
        if (column + j < width) first[j] = own[j];
      }
    }
  }
};

// The head of one sequence that a block works on, and the step at which its own tile starts.
struct Head {
  const Attention& p;
  u32 number, batch, head;
  int own, queries, keys;
  i64 start = 0;

  INLINE explicit Head(const Attention& p) : p(p), queries(p.queries), keys(p.keys) {
    number = blockIdx.x / (u32)p.tiles;
    own = blockIdx.x % (u32)p.tiles * SIDE;
    batch = number / (u32)p.heads;
    head = number % (u32)p.heads;
    if (p.starts) {
      start = p.starts[batch];
      queries = keys = p.starts[batch + 1] - start;
    }
  }

  INLINE float* at(const Heads& x, int step) const {
    return x.data + batch * x.batch + head * x.head + (start + step) * x.step;
  }

  INLINE i64 query_number(int query) const { return number * p.queries + query; }
  INLINE int keys_seen(int query) const { return p.causal ? min(keys, query + SIDE) : keys; }

  template <int WIDTH>
  INLINE void load(Sheet<WIDTH>& sheet, const Heads& x, int step, int steps, int width) const {
    sheet.load(at(x, step), x.step, steps - step, width);
  }

  // Scales and masks this thread's scores of the tile that starts at `query` and `key`.
  INLINE void to_logits(Weights& scores, int query, int key) const {
    query += first_row();
    key += first_column();
    const PerWeight& m = p.mask_strides;
    i64 corner = batch * m.batch + head * m.head + query * m.query + key * m.key;
#pragma unroll
    for (int n = 0; n < 16; n++) {
      int i = n / 4, j = n % 4;
      bool seen = query + i < queries && key + j < keys && (!p.causal || key + j <= query + i);
      float logit = scores[i][j] * (float)p.scale;
      if (p.mask && seen) {
        i64 at = corner + i * m.query + j * m.key;
        if (p.mask_adds) {
          logit += ((const float*)p.mask)[at];
        } else {
          seen = ((const u8*)p.mask)[at] != 0;
        }
      }
      scores[i][j] = seen ? logit : hidden();
    }
  }

  // Dropout's factors for this thread's row i of that tile. A packed sequence's positions are dense.
  INLINE Quad<float> factors(int i, int query, int key) const {
    if (p.dropout.p == 0) return {1, 1, 1, 1};
    i64 line = p.starts ? keys : p.positions.query, sheet = p.starts ? line * line : p.positions.head;
    return p.dropout.factors(p.first_position + batch * p.positions.batch + head * sheet +
                             (query + first_row() + i) * line + key + first_column());
  }
};

template <int WIDTH>
struct ForwardSheets {
  Sheet<WIDTH> q, k, v;
  Sheet<SIDE> weights;
};

template <int WIDTH>
INLINE void attend(const Attention& p) {
  auto& sheets = *(ForwardSheets<WIDTH>*)dynamic_shared();
  Head head(p);
  int query = head.own;
  if (query >= head.queries) return;
  head.load(sheets.q, p.q, query, head.queries, p.width);
  Result<WIDTH> result;
  float largest[4] = {hidden(), hidden(), hidden(), hidden()}, total[4] = {};
#pragma unroll 1
  for (int key = 0; key < head.keys_seen(query); key += SIDE) {
    __syncthreads();
    head.load(sheets.k, p.k, key, head.keys, p.width);
    head.load(sheets.v, p.v, key, head.keys, p.value_width);
    __syncthreads();
    Weights logits = {};
    multiply_rows(sheets.q, sheets.k, logits);
    head.to_logits(logits, query, key);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      const float* x = logits[i];
      float next = fmaxf(largest[i], lanes_max<8>(fmaxf(fmaxf(x[0], x[1]), fmaxf(x[2], x[3]))));
      float base = next == hidden() ? 0 : next, shrink = expf(largest[i] - base);
      largest[i] = next;
      total[i] *= shrink;
      result.scale(i, shrink);
      Quad<float> kept = head.factors(i, query, key);
#pragma unroll
      for (int j = 0; j < 4; j++) {
        float power = expf(x[j] - base);
        total[i] += power;
        kept.at[j] *= power;
      }
      sheets.weights.quad(first_row(), i, first_column()) = kept;
    }
    // A row of weights is read by the warp that wrote it.
    __syncwarp();
    result.add(sheets.weights, sheets.v);
  }
#pragma unroll
  for (int i = 0; i < 4; i++) {
    float sum = lanes_sum<8>(total[i]), inverse = sum == 0 ? 0 : 1 / sum;
    result.scale(i, inverse);
    int row = query + first_row() + i;
    if (first_column() == 0 && row < head.queries) {
      p.moments[head.query_number(row)] = {largest[i] == hidden() ? 0 : largest[i], inverse};
    }
  }
  result.store(head.at(p.out, query), p.out.step, head.queries - query, p.value_width);
}

// Eight threads take a query.
KERNEL(attention_deltas, Attention, 8 * SIDE) {
  Head head(p);
  int query = head.own + threadIdx.x / 8;
  const float *out = head.at(p.out, query), *upstream = head.at(p.upstream, query);
  float sum = 0;
#pragma unroll 4
  for (int i = threadIdx.x % 8; i < (query < head.queries ? (int)p.value_width : 0); i += 8) {
    sum = fmaf(out[i], upstream[i], sum);
  }
  sum = lanes_sum<8>(sum);
  if (threadIdx.x % 8 == 0 && query < head.queries) p.deltas[head.query_number(query)] = sum;
}

template <int WIDTH>
struct BackwardSheets {
  Sheet<WIDTH> q, k, v, upstream;
  Sheet<SIDE> by_scores, kept;

  INLINE void load_queries(const Head& head, int query) {
    head.load(q, head.p.q, query, head.queries, head.p.width);
    head.load(upstream, head.p.upstream, query, head.queries, head.p.value_width);
  }

  INLINE void load_keys(const Head& head, int key) {
    head.load(k, head.p.k, key, head.keys, head.p.width);
    head.load(v, head.p.v, key, head.keys, head.p.value_width);
  }

  // Computes a tile's weights after dropout again, and the gradient by its scores.
  INLINE void differentiate(const Head& head, int query, int key, Weights& weights, Weights& slopes) {
    const Attention& p = head.p;
    float2 moments[4];
    float deltas[4];
#pragma unroll
    for (int i = 0; i < 4; i++) {
      i64 number = head.query_number(min(query + first_row() + i, head.queries - 1));
      moments[i] = p.moments[number];
      deltas[i] = p.deltas[number];
    }
    multiply_rows(q, k, weights);
    multiply_rows(upstream, v, slopes);
    head.to_logits(weights, query, key);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      Quad<float> factors = head.factors(i, query, key);
#pragma unroll
      for (int j = 0; j < 4; j++) {
        float weight = expf(weights[i][j] - moments[i].x) * moments[i].y;
        slopes[i][j] = weight * (slopes[i][j] * factors.at[j] - deltas[i]) * (float)p.scale;
        weights[i][j] = weight * factors.at[j];
      }
    }
  }
};

template <int WIDTH>
INLINE void query_gradient(const Attention& p, const Head& head, BackwardSheets<WIDTH>& sheets) {
  int query = head.own;
  sheets.load_queries(head, query);
  Result<WIDTH> by_q;
#pragma unroll 1
  for (int key = 0; key < head.keys_seen(query); key += SIDE) {
    __syncthreads();
    sheets.load_keys(head, key);
    __syncthreads();
    Weights weights = {}, slopes = {};
    sheets.differentiate(head, query, key, weights, slopes);
#pragma unroll
    for (int i = 0; i < 4; i++) {
      sheets.by_scores.quad(first_row(), i, first_column()) = {slopes[i][0], slopes[i][1], slopes[i][2],
                                                               slopes[i][3]};
    }
    __syncwarp();
    by_q.add(sheets.by_scores, sheets.k);
  }
  by_q.store(head.at(p.by_q, query), p.by_q.step, head.queries - query, p.width);
}

template <int WIDTH>
INLINE void key_gradients(const Attention& p, const Head& head, BackwardSheets<WIDTH>& sheets) {
  int key = head.own;
  sheets.load_keys(head, key);
  Result<WIDTH> by_k, by_v;
#pragma unroll 1
  for (int query = p.causal ? key : 0; query < head.queries; query += SIDE) {
    __syncthreads();
    sheets.load_queries(head, query);
    __syncthreads();
    Weights weights = {}, slopes = {};
    sheets.differentiate(head, query, key, weights, slopes);
    // Transposed, so that each key has a row.
#pragma unroll
    for (int j = 0; j < 4; j++) {
      sheets.by_scores.quad(first_column(), j, first_row()) = {slopes[0][j], slopes[1][j], slopes[2][j],
                                                               slopes[3][j]};
      sheets.kept.quad(first_column(), j, first_row()) = {weights[0][j], weights[1][j], weights[2][j],
                                                          weights[3][j]};
    }
    __syncthreads();
    by_k.add(sheets.by_scores, sheets.q);
    by_v.add(sheets.kept, sheets.upstream);
  }
  by_k.store(head.at(p.by_k, key), p.by_k.step, head.keys - key, p.width);
  by_v.store(head.at(p.by_v, key), p.by_v.step, head.keys - key, p.value_width);
}

// A block of the grid's first row sums over the queries for its keys, and one of the second row over
// the keys for its queries. So no two blocks add to one place.
template <int WIDTH>
INLINE void differentiate(const Attention& p) {
  auto& sheets = *(BackwardSheets<WIDTH>*)dynamic_shared();
  Head head(p);
  if (blockIdx.y == 0) {
    if (head.own < head.keys) key_gradients(p, head, sheets);
  } else if (head.own < head.queries) {
    query_gradient(p, head, sheets);
  }
}

#define ATTENTION_KERNELS(WIDTH)                                     \
  KERNEL(attention_##WIDTH, Attention, TEAM, 4) { attend<WIDTH>(p); } \
  KERNEL(attention_gradient_##WIDTH, Attention, TEAM, 4) { differentiate<WIDTH>(p); }

ATTENTION_KERNELS(32)
ATTENTION_KERNELS(64)
ATTENTION_KERNELS(128)
