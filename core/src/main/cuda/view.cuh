// Operands of any dtype and layout. Nine dtypes compute in three domains (float, double and i64),
// and the dtype is chosen at run time, so that a kernel is compiled three times and not nine.
#pragma once
#include "kernel.cuh"

struct Axis {
  i64 size, stride;
};

constexpr int INLINE_AXES = 4;

// Axes are merged, and the innermost comes first. A view with more than INLINE_AXES has them in
// `table`. A CONSTANT keeps its integer in axes[0].size, and its double's bits in axes[0].stride.
struct View {
  char* data;
  i64 dtype, rank;
  const Axis* table;
  Axis axes[INLINE_AXES];
};

// Where a kernel reports a value that it refuses. It lies in the host's memory: see Faults.java.
struct Fault {
  i64 dtype, bits;
};

INLINE void refuse(Fault* fault, i64 value) { *fault = {I64, value}; }
INLINE void refuse(Fault* fault, double value) { *fault = {F64, __double_as_longlong(value)}; }

// One kernel for each domain, from a function template of the same name.
#define DOMAIN_KERNEL(name, suffix, T, Parameters) \
  KERNEL(name##suffix, Parameters, THREADS) { name<T>(p); }
#define REAL_KERNELS(name, Parameters)         \
  DOMAIN_KERNEL(name, _f32, float, Parameters) \
  DOMAIN_KERNEL(name, _f64, double, Parameters)
#define DOMAIN_KERNELS(name, Parameters) \
  REAL_KERNELS(name, Parameters)         \
  DOMAIN_KERNEL(name, _i64, i64, Parameters)

OUTLINE i64 table_offset(const Axis* axes, int rank, u64 position) {
  i64 offset = 0;
#pragma unroll 1
  for (int axis = 0; axis < rank - 1; axis++) {
    u64 outer = position / axes[axis].size;
    offset += (i64)(position - outer * axes[axis].size) * axes[axis].stride;
    position = outer;
  }
  return offset + (i64)position * axes[rank - 1].stride;
}

// The axes go by value. Given the address of a parameter, nvcc would read every field of that
// parameter from memory, again for each element.
OUTLINE i64 deep_offset(Axis first, Axis second, Axis third, i64 last_stride, u64 position) {
  u64 line = position / first.size, sheet = line / second.size, block = sheet / third.size;
  return (i64)(position - line * first.size) * first.stride +
         (i64)(line - sheet * second.size) * second.stride +
         (i64)(sheet - block * third.size) * third.stride + (i64)block * last_stride;
}

// How many elements from the first lies the one at a position in row-major order.
INLINE i64 offset_of(const View& view, i64 position) {
  if (view.rank == 1) return position * view.axes[0].stride;
  if (view.rank == 2) {
    i64 outer = (u64)position / view.axes[0].size;
    return (position - outer * view.axes[0].size) * view.axes[0].stride +
           outer * view.axes[1].stride;
  }
  if (view.rank > INLINE_AXES) return table_offset(view.table, view.rank, position);
  return deep_offset(view.axes[0], view.axes[1], view.axes[2], view.axes[3].stride, position);
}

template <class T>
INLINE T& element(const View& view, i64 offset) {
  return ((T*)view.data)[offset];
}

// The view's dtype must belong to the domain of the value.
INLINE void load(const View& view, i64 offset, float& value) {
  if (view.dtype == F32) {
    value = element<float>(view, offset);
  } else {
    u16 bits = element<u16>(view, offset);
    value = view.dtype == F16 ? from_f16(bits) : from_bf16(bits);
  }
}

INLINE void load(const View& view, i64 offset, double& value) {
  value = element<double>(view, offset);
}

INLINE void load(const View& view, i64 offset, i64& value) {
  value = view.dtype == I64   ? element<i64>(view, offset)
          : view.dtype == I32 ? (i64)element<int>(view, offset)
          : view.dtype == U32 ? (i64)element<u32>(view, offset)
                              : (i64)element<u8>(view, offset);
}

INLINE void store(const View& view, i64 offset, float value) {
  if (view.dtype == F32) {
    element<float>(view, offset) = value;
  } else {
    element<u16>(view, offset) = view.dtype == F16 ? to_f16(value) : to_bf16(value);
  }
}

INLINE void store(const View& view, i64 offset, double value) {
  element<double>(view, offset) = value;
}

INLINE void store(const View& view, i64 offset, i64 value) {
  if (view.dtype == I64) {
    element<i64>(view, offset) = value;
  } else if (view.dtype >= I32) {
    element<u32>(view, offset) = (u32)value;
  } else {
    element<u8>(view, offset) = view.dtype == BOOL ? value != 0 : (u8)value;
  }
}

template <class T>
INLINE T read(const View& view, i64 position) {
  T value;
  load(view, offset_of(view, position), value);
  return value;
}

template <class T>
INLINE void write(const View& view, i64 position, T value) {
  store(view, offset_of(view, position), value);
}

template <class T>
constexpr bool IS_REAL = (T)0.5 != 0;

template <class T>
INLINE T constant(const View& view) {
  return IS_REAL<T> ? (T)__longlong_as_double(view.axes[0].stride) : (T)view.axes[0].size;
}

// Reads a view that may be a CONSTANT.
template <class T>
INLINE T operand(const View& view, i64 position) {
  return view.dtype == CONSTANT ? constant<T>(view) : read<T>(view, position);
}

// Copies an element's bits between views of one dtype.
INLINE void move(const View& from, i64 source, const View& to, i64 target) {
  if (from.dtype == F32 || from.dtype == I32 || from.dtype == U32) {
    element<u32>(to, target) = element<u32>(from, source);
  } else if (from.dtype == F64 || from.dtype == I64) {
    element<u64>(to, target) = element<u64>(from, source);
  } else if (from.dtype >= F16) {
    element<u16>(to, target) = element<u16>(from, source);
  } else {
    element<u8>(to, target) = element<u8>(from, source);
  }
}
