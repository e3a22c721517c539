// The fused kernels over the last axis of contiguous f32 tensors. A row is given to a warp, or a
// long one to a block.
#include "blocks.cuh"
#include "view.cuh"

struct Rows {
  i64 count, length, lanes;
};

// One thread's part in a row. All of a row's threads must call `sum` and `max` together.
struct Row {
  i64 index, start;
  int length, lane, lanes;

  // `term` takes a column.
  template <class Term>
  INLINE void each(Term term) const {
#pragma unroll 4
    for (int i = lane; i < length; i += lanes) term(i);
  }

  // Writes each column's value. A few are computed before any is stored, so that their loads overlap.
  template <class Value>
  INLINE void write(float* tensor, Value value) const {
#pragma unroll 1
    for (int first = lane; first < length; first += 4 * lanes) {
      float values[4];
#pragma unroll
      for (int i = 0; i < 4; i++) values[i] = value(first + i * lanes < length ? first + i * lanes : first);
#pragma unroll
      for (int i = 0; i < 4; i++) {
        if (first + i * lanes < length) tensor[start + first + i * lanes] = values[i];
      }
    }
  }

  template <class Term>
  INLINE float sum(Term term) const {
    float total = 0;
    each([&](int i) { total += term(i); });
    return lanes == WARP ? lanes_sum(total) : block_sum(total);
  }

  // It passes over NaN, which then spoils the sum that follows.
  template <class Term>
  INLINE float max(Term term) const {
    float largest = __uint_as_float(0xFF800000);
    each([&](int i) { largest = fmaxf(largest, term(i)); });
    largest = lanes_max(largest);
    return lanes == WARP ? largest : join_warps(largest, [](float a, float b) { return fmaxf(a, b); });
  }
};

template <class Work>
INLINE void each_row(const Rows& rows, Work work) {
  int lanes = rows.lanes;
  i64 at_once = THREADS / lanes;
  for (i64 row = blockIdx.x * at_once + threadIdx.x / lanes; row < rows.count;
       row += gridDim.x * at_once) {
    work(Row{row, row * rows.length, (int)rows.length, (int)(threadIdx.x % lanes), lanes});
  }
}

// A row's largest value, and the sum of the powers of the values less that.
struct Powers {
  float largest, total;

  INLINE Powers(Row row, const float* x) {
    largest = row.max([&](int i) { return x[i]; });
    total = row.sum([&](int i) { return expf(x[i] - largest); });
  }
};

struct Softmax {
  Rows rows;
  i64 log;
  const float *x, *upstream;
  float* out;
};

KERNEL(softmax, Softmax, THREADS) {
  each_row(p.rows, [&](Row row) {
    const float* x = p.x + row.start;
    Powers powers(row, x);
    float factor = p.log ? logf(powers.total) : 1 / powers.total;
    row.write(p.out, [&](int i) {
      float shifted = x[i] - powers.largest;
      return p.log ? shifted - factor : expf(shifted) * factor;
    });
  });
}

// Here x is the result of softmax.
KERNEL(softmax_gradient, Softmax, THREADS) {
  each_row(p.rows, [&](Row row) {
    const float *y = p.x + row.start, *upstream = p.upstream + row.start;
    float total = row.sum([&](int i) { return upstream[i] * (p.log ? 1 : y[i]); });
    row.write(p.out, [&](int i) {
      return p.log ? upstream[i] - expf(y[i]) * total : (upstream[i] - total) * y[i];
    });
  });
}

// Gives a row's loss, and writes its derivative by the logits if there is a place for that.
INLINE float cross_entropy_of(Row row, const float* logits, int label, float* slopes) {
  const float* x = logits + row.start;
  Powers powers(row, x);
  if (slopes) {
    row.write(slopes, [&](int i) { return expf(x[i] - powers.largest) / powers.total - (i == label); });
  }
  return logf(powers.total) - (x[label] - powers.largest);
}

struct CrossEntropy {
  Rows rows;
  const float* logits;
  View labels;
  float *losses, *slopes;
};

KERNEL(cross_entropy, CrossEntropy, THREADS) {
  each_row(p.rows, [&](Row row) {
    float loss = cross_entropy_of(row, p.logits, read<i64>(p.labels, row.index), p.slopes);
    if (row.lane == 0) p.losses[row.index] = loss;
  });
}

// The labels have any dtype, and are not yet checked. `totals` gets the summed loss and the number
// of labels that count.
struct SummedCrossEntropy {
  Rows rows;
  const float* logits;
  View labels;
  i64 ignored;
  float *slopes, *loss;
  double* totals;
  SumPair* parts;
  u32* ticket;
  Fault* fault;
};

KERNEL(summed_cross_entropy, SummedCrossEntropy, THREADS) {
  SumPair sums = {0, 0};
  each_row(p.rows, [&](Row row) {
    double label = p.labels.dtype == F64   ? read<double>(p.labels, row.index)
                   : p.labels.dtype >= F16 ? (double)read<float>(p.labels, row.index)
                                           : (double)read<i64>(p.labels, row.index);
    if (label >= 0 && label < row.length && (int)label == label && label != (double)p.ignored) {
      float loss = cross_entropy_of(row, p.logits, (int)label, p.slopes);
      if (row.lane == 0) sums = {sums.first + loss, sums.second + 1};
      return;
    }
    if (label != (double)p.ignored) refuse(p.fault, label);
    row.write(p.slopes, [](int) { return 0.0f; });
  });
  if (grid_sums(sums, p.parts, p.ticket, blockIdx.x, gridDim.x)) {
    p.totals[0] = *p.loss = (float)sums.first;
    p.totals[1] = sums.second;
  }
}

// The gradient also keeps each row's mean and scale in `moments`, for the sums of columns.cu.
struct LayerNorm {
  Rows rows;
  double epsilon;
  const float *x, *weight, *bias, *upstream;
  float* out;
  float2* moments;
};

struct Normalized {
  const float* x;
  float mean, scale;

  INLINE Normalized(const LayerNorm& p, Row row) : x(p.x + row.start) {
    mean = row.sum([&](int i) { return x[i]; }) / row.length;
    float squares = row.sum([&](int i) { return (x[i] - mean) * (x[i] - mean); });
    scale = 1 / sqrtf(squares / row.length + (float)p.epsilon);
  }

  INLINE float operator[](int i) const { return (x[i] - mean) * scale; }
};

KERNEL(layer_norm, LayerNorm, THREADS) {
  each_row(p.rows, [&](Row row) {
    Normalized normalized(p, row);
    row.write(p.out, [&](int i) {
      float y = normalized[i] * (p.weight ? p.weight[i] : 1);
      return y + (p.bias ? p.bias[i] : -0.0f);
    });
  });
}

KERNEL(layer_norm_gradient, LayerNorm, THREADS) {
  each_row(p.rows, [&](Row row) {
    Normalized normalized(p, row);
    if (p.moments && row.lane == 0) p.moments[row.index] = {normalized.mean, normalized.scale};
    const float* upstream = p.upstream + row.start;
    auto slope = [&](int i) { return upstream[i] * (p.weight ? p.weight[i] : 1); };
    float mean = row.sum(slope) / row.length;
    float along = row.sum([&](int i) { return slope(i) * normalized[i]; }) / row.length;
    row.write(p.out, [&](int i) { return (slope(i) - mean - normalized[i] * along) * normalized.scale; });
  });
}

// For attention that attention.cu does not take.
struct AttentionSoftmax {
  Rows rows;
  double scale;
  i64 causal, queries;
  View mask;
  float* scores;
};

KERNEL(attention_softmax, AttentionSoftmax, THREADS) {
  each_row(p.rows, [&](Row row) {
    const float hidden = __uint_as_float(0xFF800000);
    float* scores = p.scores + row.start;
    i64 last = p.causal ? row.index % p.queries : row.length;
    bool adds = p.mask.data && p.mask.dtype != BOOL;
#pragma unroll 1
    for (int i = row.lane; i < row.length; i += row.lanes) {
      if (i > last || (p.mask.data && !adds && read<i64>(p.mask, row.start + i) == 0)) {
        scores[i] = hidden;
      } else if (adds) {
        scores[i] = scores[i] * (float)p.scale + read<float>(p.mask, row.start + i);
      }
    }
    float largest = row.max([&](int i) { return scores[i]; }), scale = adds ? 1 : p.scale;
    auto power = [&](int i) { return scores[i] == hidden ? 0 : expf((scores[i] - largest) * scale); };
    float total = row.sum(power);
    row.write(p.scores, [&](int i) { return total == 0 || i > last ? 0 : power(i) / total; });
  });
}
