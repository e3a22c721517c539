// The kernels over sliding windows, with a thread for each element that they write.
#include "formulas.cuh"

// A kindling.backend.Slide along an axis of `length` elements, where it has `positions`.
struct Slide {
  i64 size, stride, padding, dilation, length, positions;

  // The element that a tap reads, or -1 for padding.
  INLINE i64 reads(i64 position, i64 tap) const {
    i64 at = position * stride + tap * dilation - padding;
    return (u64)at < (u64)length ? at : -1;
  }

  // The position at which a tap reads an element, or -1 if it never does.
  INLINE i64 finds(i64 at, i64 tap) const {
    i64 distance = at + padding - tap * dilation;
    if (distance < 0) return -1;
    i64 position = stride == 1 ? distance : (u64)distance / stride;
    return position * stride == distance && position < positions ? position : -1;
  }
};

struct Sliding {
  i64 count;
  Slide down, across;
  View x, places, out;
};

// Takes the last coordinate off a row-major position.
INLINE i64 peel(i64& position, i64 size) {
  i64 outer = (u64)position / size;
  i64 coordinate = position - outer * size;
  position = outer;
  return coordinate;
}

template <class T>
INLINE void unfold(const Sliding& p) {
  FOR_EACH(i, p.count) {
    i64 plane = i;
    i64 x = peel(plane, p.across.positions), y = peel(plane, p.down.positions);
    i64 column = p.across.reads(x, peel(plane, p.across.size));
    i64 row = p.down.reads(y, peel(plane, p.down.size));
    write(p.out, i,
          row < 0 || column < 0
              ? 0
              : read<T>(p.x, (plane * p.down.length + row) * p.across.length + column));
  }
}
DOMAIN_KERNELS(unfold, Sliding)

// With `places`, x has a value for each window and not for each tap, which goes to its place.
template <class T>
INLINE void fold(const Sliding& p) {
  FOR_EACH(i, p.count) {
    i64 plane = i;
    i64 column = peel(plane, p.across.length), row = peel(plane, p.down.length);
    T sum = 0;
#pragma unroll 1
    for (i64 down = 0; down < p.down.size; down++) {
      i64 y = p.down.finds(row, down);
#pragma unroll 1
      for (i64 across = 0; y >= 0 && across < p.across.size; across++) {
        i64 x = p.across.finds(column, across);
        if (x < 0) continue;
        i64 sheet = p.places.data ? plane : (plane * p.down.size + down) * p.across.size + across;
        i64 at = (sheet * p.down.positions + y) * p.across.positions + x;
        if (!p.places.data || read<i64>(p.places, at) == row * p.across.length + column) {
          sum = join(ADD, sum, read<T>(p.x, at));
        }
      }
    }
    write(p.out, i, sum);
  }
}
DOMAIN_KERNELS(fold, Sliding)

template <class T>
INLINE void max_pool(const Sliding& p) {
  FOR_EACH(i, p.count) {
    i64 plane = i;
    i64 x = peel(plane, p.across.positions), y = peel(plane, p.down.positions);
    T best = 0;
    i64 place = -1;
#pragma unroll 1
    for (i64 down = 0; down < p.down.size; down++) {
      i64 row = p.down.reads(y, down);
#pragma unroll 1
      for (i64 across = 0; row >= 0 && across < p.across.size; across++) {
        i64 column = p.across.reads(x, across);
        if (column < 0) continue;
        T value = read<T>(p.x, (plane * p.down.length + row) * p.across.length + column);
        if (place < 0 || value > best || value != value) {
          best = value;
          place = row * p.across.length + column;
        }
      }
    }
    write(p.out, i, best);
    write(p.places, i, place);
  }
}
DOMAIN_KERNELS(max_pool, Sliding)

// Max pooling of contiguous f32 planes with fewer than 2^31 elements in all, in 32-bit arithmetic.
// `columns` and `rows` are the sizes of the planes that are written.
struct Pooling {
  i64 count;
  Slide down, across;
  Divisor columns, rows, down_stride, across_stride;
  const float* x;
  int* places;
  float* out;
};

KERNEL(max_pool_dense, Pooling, THREADS) {
  int height = p.down.length, width = p.across.length;
  FOR_EACH(i, p.count) {
    u32 plane = i;
    int left = p.columns.peel(plane) * (int)p.across.stride - (int)p.across.padding;
    int row = p.rows.peel(plane) * (int)p.down.stride - (int)p.down.padding;
    const float* image = p.x + plane * height * width;
    float best = 0;
    int place = -1;
#pragma unroll 1
    for (int down = 0; down < (int)p.down.size; down++, row += (int)p.down.dilation) {
      if ((u32)row >= (u32)height) continue;
#pragma unroll 3
      for (int across = 0; across < (int)p.across.size; across++) {
        int column = left + across * (int)p.across.dilation;
        bool inside = (u32)column < (u32)width;
        float value = inside ? image[row * width + column] : 0;
        if (inside && (place < 0 || value > best || value != value)) {
          best = value;
          place = row * width + column;
        }
      }
    }
    p.out[i] = best;
    p.places[i] = place;
  }
}

// The positions of the windows that reach over an element.
struct Covering {
  int first, last;

  INLINE Covering(const Slide& slide, const Divisor& stride, int at) {
    u32 latest = at + (int)slide.padding;
    int before = (int)latest - ((int)slide.size - 1) * (int)slide.dilation;
    u32 earliest = before > 0 ? before + (int)slide.stride - 1 : 0;
    stride.peel(earliest);
    stride.peel(latest);
    first = earliest;
    last = min((int)latest, (int)slide.positions - 1);
  }
};

KERNEL(unpool_dense, Pooling, THREADS) {
  FOR_EACH(i, p.count) {
    u32 plane = i;
    int column = p.columns.peel(plane), row = p.rows.peel(plane);
    int place = row * (int)p.across.length + column;
    Covering down(p.down, p.down_stride, row), across(p.across, p.across_stride, column);
    float sum = 0;
#pragma unroll 1
    for (int y = down.first; y <= down.last; y++) {
      int line = (plane * (int)p.down.positions + y) * (int)p.across.positions;
#pragma unroll 1
      for (int x = across.first; x <= across.last; x++) {
        float value = p.x[line + x];
        sum += p.places[line + x] == place ? value : 0;
      }
    }
    p.out[i] = sum;
  }
}

// An axis of `length` elements becomes one of `rows`, and `inner` elements lie behind each.
struct Resampling {
  i64 count, length, rows, inner;
  View x, starts, columns, weights, out;
};

template <class T>
INLINE void resample(const Resampling& p) {
  FOR_EACH(i, p.count) {
    i64 outer = i;
    i64 within = peel(outer, p.inner), row = peel(outer, p.rows);
    i64 first = element<int>(p.starts, row), end = element<int>(p.starts, row + 1);
    T sum = first == end ? 0 : (T)-0.0;
#pragma unroll 1
    for (i64 entry = first; entry < end; entry++) {
      i64 at = (outer * p.length + element<int>(p.columns, entry)) * p.inner + within;
      sum += read<T>(p.x, at) * element<T>(p.weights, entry);
    }
    write(p.out, i, sum);
  }
}
REAL_KERNELS(resample, Resampling)
