// The element-wise kernels: fill, copy and cast, maps and selection.
#include "formulas.cuh"

struct Fill {
  i64 count;
  View value, out;
};

template <class T>
INLINE void fill(const Fill& p) {
  FOR_EACH(i, p.count) write(p.out, i, constant<T>(p.value));
}
DOMAIN_KERNELS(fill, Fill)

struct Copy {
  i64 count;
  View x, out;
};

KERNEL(copy, Copy, THREADS) {
  FOR_EACH(i, p.count) move(p.x, offset_of(p.x, i), p.out, offset_of(p.out, i));
}

// As Java casts: toward zero, with zero for NaN, and the nearest i64 for what lies beyond them.
template <class T>
INLINE i64 whole(T x) {
  if (!IS_REAL<T>) return (i64)x;
  return x != x ? 0 : x >= 0x1p63 ? (i64)(~0ULL >> 1) : x <= -0x1p63 ? (i64)(1ULL << 63) : (i64)x;
}

template <class T>
INLINE void cast(const Copy& p) {
  FOR_EACH(i, p.count) {
    T x = read<T>(p.x, i);
    i64 at = offset_of(p.out, i);
    if (p.out.dtype == F64) {
      store(p.out, at, (double)x);
    } else if (p.out.dtype >= F16) {
      store(p.out, at, (float)x);
    } else {
      store(p.out, at, p.out.dtype == BOOL ? (i64)(x != 0) : whole(x));
    }
  }
}
DOMAIN_KERNELS(cast, Copy)

// The kernels called `_packed` take f32 four at a time, and count those fours. Each four is either
// an aligned run, or one element that is repeated.
INLINE float4 read_four(const View& view, i64 four) {
  if (view.dtype == CONSTANT) {
    float value = constant<float>(view);
    return {value, value, value, value};
  }
  float* first = &element<float>(view, offset_of(view, 4 * four));
  if (view.axes[0].stride != 0) return *(float4*)first;
  return {*first, *first, *first, *first};
}

INLINE void write_four(const View& view, i64 four, float4 values) {
  *(float4*)&element<float>(view, offset_of(view, 4 * four)) = values;
}

KERNEL(copy_packed, Copy, THREADS) {
  FOR_EACH(i, p.count) write_four(p.out, i, read_four(p.x, i));
}

// From f32 to a dense bf16.
KERNEL(round_packed, Copy, THREADS) {
  FOR_EACH(i, p.count) {
    float4 x = read_four(p.x, i);
    element<Quad<u16>>(p.out, i) = {to_bf16(x.x), to_bf16(x.y), to_bf16(x.z), to_bf16(x.w)};
  }
}

struct MapOne {
  i64 count, function;
  View x, out;
};

template <class T>
INLINE void unary(const MapOne& p) {
  FOR_EACH(i, p.count) write(p.out, i, apply(p.function, read<T>(p.x, i)));
}
DOMAIN_KERNELS(unary, MapOne)

KERNEL(unary_packed, MapOne, THREADS) {
  int f = p.function;
  FOR_EACH(i, p.count) {
    float4 x = read_four(p.x, i);
    write_four(p.out, i, {apply(f, x.x), apply(f, x.y), apply(f, x.z), apply(f, x.w)});
  }
}

struct MapTwo {
  i64 count, function;
  View a, b, out;
  Fault* fault;
};

template <class T>
INLINE void binary(const MapTwo& p) {
  FOR_EACH(i, p.count) {
    T a = operand<T>(p.a, i);
    T b = operand<T>(p.b, i);
    i64 at = offset_of(p.out, i);
    if (p.out.dtype == BOOL && p.function >= EQ && p.function <= LE) {
      element<u8>(p.out, at) = compare(p.function, a, b);
    } else {
      store(p.out, at, apply(p.function, a, b, p.fault));
    }
  }
}
DOMAIN_KERNELS(binary, MapTwo)

KERNEL(binary_packed, MapTwo, THREADS) {
  int f = p.function;
  FOR_EACH(i, p.count) {
    float4 a = read_four(p.a, i);
    float4 b = read_four(p.b, i);
    write_four(p.out, i,
               {apply(f, a.x, b.x, p.fault), apply(f, a.y, b.y, p.fault),
                apply(f, a.z, b.z, p.fault), apply(f, a.w, b.w, p.fault)});
  }
}

struct Choice {
  i64 count;
  View condition, a, b, out;
};

template <class T>
INLINE void where(const Choice& p) {
  FOR_EACH(i, p.count) {
    write(p.out, i, read<i64>(p.condition, i) != 0 ? operand<T>(p.a, i) : operand<T>(p.b, i));
  }
}
DOMAIN_KERNELS(where, Choice)
